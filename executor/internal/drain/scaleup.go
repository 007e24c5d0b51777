package drain

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/placeholder"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/autoscaler"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/podfilter"
)

// mostAsked is how many placeholders one pod gets. If the scheduler keeps giving them room that the pod cannot use, the pod waits as it would without them.
const mostAsked = 3

// scaling is what a drain knows of the room that it has asked an autoscaler for.
type scaling struct {
	asked map[types.UID]int
	// protected has the nodes whose placeholder has made way for a pod.
	protected []string
}

// seats has, for one decision, the placeholder of each candidate that has one.
type seats map[*eviction]*cluster.Pod

// seatsOf also returns the placeholders that keep room for no candidate, or have failed.
func seatsOf(p *Pods, snapshot *cluster.Snapshot, candidates []candidate) (taken seats, stale []*cluster.Pod) {
	if !p.wave.Action.ScaleUp {
		return nil, nil
	}
	taken = seats{}
	for _, pod := range placeholder.Of(snapshot, p.plan.Name) {
		e := p.all[types.UID(pod.Labels[cluster.PlaceholderFor])]
		if !pod.Finished() && slices.ContainsFunc(candidates, func(c candidate) bool { return c.eviction == e }) {
			taken[e] = pod
		} else {
			stale = append(stale, pod)
		}
	}
	return taken, stale
}

// waits has one for each placeholder that has no node yet, with the latest that an autoscaler has said of it.
func (s seats) waits(snapshot *cluster.Snapshot) (waits []event.Wait) {
	for e, pod := range s {
		if pod.Placed() {
			continue
		}
		answer := "no autoscaler has answered yet"
		for _, said := range snapshot.EventsAbout(cluster.Ref{Kind: cluster.KindPod, Namespace: pod.Namespace, Name: pod.Name}) {
			if said.Autoscaler && said.AboutUID == pod.UID {
				answer = "the autoscaler says " + said.Reason + ": " + said.Message
			}
		}
		waits = append(waits, wait.For(event.ReasonNode, "a new node for pod %s: %s", e.pod.ID(), answer))
	}
	return waits
}

// missing returns a placeholder for each of the moves that has no room.
func (s scaling) missing(p *Pods, snapshot *cluster.Snapshot, planner placement.Planner, moves []placement.Move) (ask []*corev1.Pod) {
	priority := sync.OnceValue(func() autoscaler.Priority { return autoscaler.LowestPriority(snapshot) })
	for _, i := range planner.Missing(moves) {
		old := moves[i].Old
		if need, ok := podfilter.NeedOf(snapshot, p.wave.Action, old.Node, moves[i].New); ok && s.asked[old.UID] < mostAsked {
			ask = append(ask, need.Placeholder(p.plan.Name, p.wave.Action, old.UID, priority()))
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
