package drain

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/owned"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/autoscaler"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/placement"
)

// mostAsked is how many placeholders one pod gets. If the scheduler keeps giving them room that the pod cannot use, the pod waits as it would without them.
const mostAsked = 3

// scaling is what a drain knows of the room that it has asked an autoscaler for.
type scaling struct {
	asked map[types.UID]int
	// protected has the nodes whose placeholder has made way for a pod.
	protected []string
}

// placeholders has, for one decision, the placeholder of each candidate that has one.
type placeholders map[*task]*cluster.Pod

// placeholdersOf also returns the placeholders that keep room for no candidate, or have failed.
func placeholdersOf(p *Pods, snapshot *cluster.Snapshot, candidates []candidate) (taken placeholders, stale []*cluster.Pod) {
	if !p.rules.Wave.Action.ScaleUp {
		return nil, nil
	}
	taken = placeholders{}
	for _, pod := range owned.PlaceholdersOf(snapshot, p.rules.Plan.Name) {
		t := p.all[types.UID(pod.Labels[cluster.PlaceholderFor])]
		if !pod.Finished() && slices.ContainsFunc(candidates, func(c candidate) bool { return c.task == t }) {
			taken[t] = pod
		} else {
			stale = append(stale, pod)
		}
	}
	return taken, stale
}

// waits has one for each placeholder that has no node yet, with the latest that an autoscaler has said of it.
func (s placeholders) waits(snapshot *cluster.Snapshot) (waits []event.Wait) {
	for t, pod := range s {
		if pod.Placed() {
			continue
		}
		answer := "no autoscaler has answered yet"
		for _, said := range snapshot.EventsAbout(cluster.Ref{Kind: cluster.KindPod, Namespace: pod.Namespace, Name: pod.Name}) {
			if said.Autoscaler && said.AboutUID == pod.UID {
				answer = "the autoscaler says " + said.Reason + ": " + said.Message
			}
		}
		waits = append(waits, wait.For(event.ReasonNode, "a new node for pod %s: %s", t.pod().ID(), answer))
	}
	return waits
}

// missing returns a placeholder for each of the moves that has no room.
func (s scaling) missing(p *Pods, snapshot *cluster.Snapshot, planner placement.Planner, moves []placement.Move) (ask []*corev1.Pod) {
	priority := sync.OnceValue(func() autoscaler.Priority { return autoscaler.LowestPriority(snapshot) })
	for _, i := range planner.Missing(moves) {
		old := moves[i].Old
		if need, ok := move.NewNodeFor(snapshot, moves[i].New, old.Node, p.rules.Wave.Action.To); ok && s.asked[old.UID] < mostAsked {
			ask = append(ask, need.Placeholder(p.rules.Plan.Name, p.rules.Wave.Action, old.UID, priority()))
		}
	}
	return ask
}

// after returns the state once these placeholders have been made, and those have made way.
func (s scaling) after(ask []*corev1.Pod, released []*cluster.Pod) scaling {
	if len(ask) > 0 {
		asked := map[types.UID]int{}
		maps.Copy(asked, s.asked)
		for _, pod := range ask {
			asked[types.UID(pod.Labels[cluster.PlaceholderFor])]++
		}
		s.asked = asked
	}
	for _, pod := range released {
		if !slices.Contains(s.protected, pod.Node) {
			s.protected = append(slices.Clip(s.protected), pod.Node)
		}
	}
	return s
}
