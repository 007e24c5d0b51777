package precheck

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/words"
)

// LeftReleased has a warning for each plan that has released some of these pods.
func LeftReleased(pods []*cluster.Pod) []checks.Finding {
	byPlan := map[string][]*cluster.Pod{}
	for _, pod := range pods {
		name := pod.Release.KnownPlan()
		byPlan[name] = append(byPlan[name], pod)
	}
	var findings []checks.Finding
	for _, name := range slices.Sorted(maps.Keys(byPlan)) {
		findings = append(findings, leftBy(name, byPlan[name]))
	}
	return findings
}

// leftBy takes an empty name for pods that do not say which plan released them.
func leftBy(name string, pods []*cluster.Pod) checks.Finding {
	var ids []string
	nodes := sets.New[string]()
	for _, pod := range pods {
		ids = append(ids, pod.ID())
		nodes.Insert(pod.Node)
	}
	run := "A run of " + name
	fix := remedy.New("unless it is still running, run that plan again, restore its nodes, or undo it. Each finishes the move or gives the pod back.", remedy.Taintctl("rollback", name))
	if name == "" {
		run = "An unknown run"
		fix = remedy.New("finish the move by a drain.", remedy.Taintctl(append([]string{"drain"}, sets.List(nodes)...)...))
	}
	return checks.Finding{
		Code: checks.LeftReleased, Severity: checks.Warning, Nodes: sets.List(nodes), Fix: fix.String(), Remedy: fix,
		Message: words.Lines(run+" has left "+words.Count(len(pods), "released pod")+", which no ReplicaSet scales or updates", words.Some(ids)),
	}
}

// checkReleased reports the released pods that this run will neither settle nor move, but for those of plans that are running.
func checkReleased(in Input, moves []checks.Move, found *findingSet) {
	restored := in.Plan.Restores()
	left := slices.DeleteFunc(in.Snapshot.ReleasedPods(), func(pod *cluster.Pod) bool {
		by := pod.Release.Plan
		settled := by == in.Plan.Name || slices.Contains(restored, by) && slices.Contains(in.Targets, pod.Node)
		moved := slices.ContainsFunc(moves, func(m checks.Move) bool { return m.Pod == pod.ID() })
		return settled || moved || slices.Contains(in.Running, by)
	})
	found.general = append(found.general, LeftReleased(left)...)
}
