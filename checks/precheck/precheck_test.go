package precheck

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/plan"
)

// TestMain fixes the seed of the property tests; -rapid.seed=0 picks a random one.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func TestMovesAvoidTheNodesThatAreYetToBeDrained(t *testing.T) {
	report := Run(fixture{
		nodes: []string{"n1 pool=batch", "n2 pool=batch cpu:64", "n3"},
		steps: "[precheck, drain]",
		apps:  []clustertest.App{{On: "n1 n2"}, {Kind: "DaemonSet", Name: "agent", On: "n1", Spec: toleratesAll}, {Name: "batch", On: "n2", Spec: toleratesTaint}},
	}.build(t))
	moves := []checks.Move{
		{Pod: "shop/web-0", Workload: "shop/web", Kind: "Deployment", From: "n1", To: "n3", Wave: 1, Method: "surge"},
		{Pod: "shop/web-1", Workload: "shop/web", Kind: "Deployment", From: "n2", To: "n3", Wave: 2, Method: "surge"},
	}
	if diff := cmp.Diff(moves, report.Moves); diff != "" {
		t.Errorf("moves (-want +got):\n%s", diff)
	}
	stays := []checks.Stay{{Pod: "shop/agent-0", Node: "n1", Why: "belongs to a DaemonSet"}, {Pod: "shop/batch-0", Node: "n2", Why: "tolerates the taint"}}
	if diff := cmp.Diff(stays, report.Stays); diff != "" {
		t.Errorf("stays (-want +got):\n%s", diff)
	}
}

func TestATaintAloneMovesNothing(t *testing.T) {
	report := Run(fixture{steps: hardSteps, apps: []clustertest.App{{On: "n1"}}}.build(t))
	if want := []checks.Stay{{Pod: "shop/web-0", Node: "n1", Why: "moves at its next restart"}}; len(report.Moves) > 0 || !slices.Equal(report.Stays, want) {
		t.Errorf("moves %v and stays %v, want only %v", report.Moves, report.Stays, want)
	}
}

func TestAReportHasNoNullList(t *testing.T) {
	text, err := json.Marshal(Run(fixture{nodes: []string{}}.build(t)))
	if err != nil || strings.Contains(string(text), "null") {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestKnownFindingsAreMerged(t *testing.T) {
	runFixtures(t, []fixture{{
		name: "in order of severity", apps: []clustertest.App{{On: "n1"}}, steps: evictSteps,
		input: func(in *Input) {
			in.Known = []checks.Finding{{Code: checks.Forbidden, Severity: checks.Warning, Fix: "ask"}, {Code: checks.NodeClaimed, Severity: checks.Blocker, Fix: "wait"}}
		},
		want: []string{"blocker node-claimed", "warning forbidden", "warning downtime web"},
	}})
}

func TestAPlanOfOneDrainOnATaintedPoolIsCheckedInFull(t *testing.T) {
	runFixtures(t, []fixture{{
		name: "the last Ready replica, and a pod on the other target", steps: "[drain: {nodes: 1, surge: false}]",
		nodes: []string{"n1 pool=batch +dedicated=batch:NoSchedule", "n2 pool=batch +dedicated=batch:NoSchedule", "n3"},
		apps:  []clustertest.App{{On: "n1 n3?"}, {Name: "pinned", On: "n2", Spec: inPool}},
		want:  []string{"blocker stranded pinned", "blocker last-replica web"},
	}})
}

func drawFixture(t *rapid.T) fixture {
	f := fixture{
		nodes: []string{"n1 pool=batch", "n2 pool=batch", "n3 pool=batch", "n4", "n5"}[:rapid.IntRange(3, 5).Draw(t, "nodes")],
		steps: rapid.SampledFrom([]string{
			"[drain]", noExecuteSteps, rollingSteps, pairwiseSteps, "[drain: {surge: false, batch: 2}]", "[each: {steps: [drain: {effect: NoExecute}, untaint]}]",
		}).Draw(t, "steps"),
	}
	for i := range rapid.IntRange(1, 4).Draw(t, "apps") {
		app := clustertest.App{
			Name:    []string{"web", "a", "b", "c"}[i],
			Kind:    rapid.SampledFrom([]string{"Deployment", "StatefulSet", "DaemonSet", "Job", "Cache"}).Draw(t, "kind"),
			Spec:    rapid.SampledFrom([]string{"", "", inPool, toleratesAll, toleratesTaint, toleratesSchedule, toleratesMinute, onePerNode}).Draw(t, "spec"),
			CPU:     rapid.SampledFrom([]string{"100m", "1"}).Draw(t, "cpu"),
			Budgets: rapid.SampledFrom([][]string{nil, nil, {"max 1"}, {"min 1"}}).Draw(t, "budgets"),
		}
		app.LocalVolumes = app.Kind == "StatefulSet" && rapid.Bool().Draw(t, "local")
		for _, node := range rapid.SliceOfNDistinct(rapid.IntRange(1, len(f.nodes)), 1, 3, rapid.ID).Draw(t, "on") {
			app.On += fmt.Sprintf("n%d ", node)
		}
		f.apps = append(f.apps, app)
	}
	return f
}

func TestTheReportDependsOnlyOnThePlanAndTheCluster(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := drawFixture(t)
		in := f.build(t)
		want := Run(in)
		if diff := cmp.Diff(want, Run(in)); diff != "" {
			t.Fatalf("a second check of one snapshot differs:\n%s", diff)
		}
		in.Snapshot = cluster.FromObjects(rapid.Permutation(f.objects(t)).Draw(t, "order")...)
		if diff := cmp.Diff(want, Run(in)); diff != "" {
			t.Fatalf("the order of objects matters:\n%s", diff)
		}
	})
}

func TestTheCheckBeforeEvictingAddsNoBlocker(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := drawFixture(t)
		in := f.build(t)
		foreseen := findingNames(Run(in).Findings)

		wave := in.Waves[0]
		leaves := func(pod *cluster.Pod) bool {
			return move.RulesOf(in.Plan, wave, in.Refusals).Of(in.Snapshot, in.Snapshot.WorkloadOf(pod), pod).Method.Leaves
		}
		evicted := rapid.IntRange(0, 2).Draw(t, "evicted")
		f.edit = func(objects []runtime.Object) {
			editEach(func(node *corev1.Node) { beginDrain(node, wave) })(objects)
			editEach(func(pod *corev1.Pod) {
				// A StatefulSet's or a Job's pod has no replacement while it terminates, so this state is complete.
				if kind := pod.OwnerReferences[0].Kind; evicted > 0 && slices.Contains(wave.Nodes, pod.Spec.NodeName) &&
					(kind == "StatefulSet" || kind == "Job") && leaves(in.Snapshot.Pod("shop", pod.Name)) {
					pod.DeletionTimestamp = &pod.CreationTimestamp
					evicted--
				}
			})(objects)
		}
		midRun := f.build(t)
		for _, name := range findingNames(Drain(underWay(midRun, wave))) {
			if strings.HasPrefix(name, "blocker") && !slices.Contains(foreseen, name) {
				t.Fatalf("%s was not among %v", name, foreseen)
			}
		}
	})
}

// beginDrain writes on the node what a run has written by the time that it checks the wave again.
func beginDrain(node *corev1.Node, wave plan.Wave) {
	taint := corev1.Taint{Key: "dedicated", Value: "batch", Effect: corev1.TaintEffectPreferNoSchedule}
	switch {
	case slices.Contains(wave.Nodes, node.Name):
		taint.Effect, node.Spec.Unschedulable = corev1.TaintEffectNoSchedule, wave.Action.Cordon
	case !slices.Contains(wave.Upcoming, node.Name):
		return
	}
	node.Spec.Taints = append(node.Spec.Taints, taint)
	node.Annotations = map[string]string{"taintctl/test": clustertest.Mark(node)}
}

func TestOutsideWindow(t *testing.T) {
	const nights = `window: {days: [Wed], from: "22:00", to: "04:00", timeZone: UTC}`
	runFixtures(t, []fixture{
		{name: "closed", more: nights, want: []string{"blocker outside-window"}, says: []string{"22:00", "--wait"}},
		{name: "open", more: nights, input: func(in *Input) { in.Now = in.Now.Add(13 * time.Hour) }},
		{name: "closed, for a check", more: nights, input: func(in *Input) { in.WindowWarns = true }, want: []string{"warning outside-window"}, says: []string{"next opens Wed 3 Mar 22:00"}},
	})
}
