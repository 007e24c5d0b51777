package placement

import (
	"math"

	"github.com/taintctl/taintctl/internal/cluster"
)

// idleTable has the pods on nodes that are there to be preempted. Their room counts as free, but for a pod that could not preempt them.
type idleTable struct {
	pods map[*podInfo]struct{}
	// highest is the greatest priority that any of them has had.
	highest int32
}

func newIdleTable() *idleTable {
	return &idleTable{pods: map[*podInfo]struct{}{}, highest: math.MinInt32}
}

func (t *idleTable) count(r *podInfo, delta int) {
	if delta < 0 {
		delete(t.pods, r)
		return
	}
	t.pods[r] = struct{}{}
	t.highest = max(t.highest, r.pod.Spec.Priority)
}

// filter adds the nodes that have room for the spec only without idle pods that it cannot preempt. The scheduler takes the victims
// of the lowest priority, on whichever node, so no idle pod counts while one that works could be taken in its place.
func (t *idleTable) filter(list []filterFailure, nodes *nodeTable, working *priorityTable, spec *cluster.Spec, requests []podRequest) []filterFailure {
	if len(t.pods) == 0 {
		return list
	}
	preempts := !spec.NeverPreempts && spec.NodeName == "" && !working.hasAtMost(min(t.highest, spec.Priority-1))
	if preempts && spec.Priority > t.highest {
		return list
	}
	for _, d := range requests {
		held := map[int]int64{}
		for r := range t.pods {
			if !preempts || r.pod.Spec.Priority >= spec.Priority {
				held[r.node] += r.amountOf(d.resource)
			}
		}
		short := nodes.none()
		for node, amount := range held {
			short.put(node, d.resource.free.values[node]-amount < d.amount)
		}
		short.drop(d.resource.free.below(d.amount))
		list = append(list, filterFailure{Refusal: Refusal{Cause: NoRoom, Subject: string(d.resource.name)}, nodes: short})
	}
	return list
}

func (r *podInfo) amountOf(resource *resourceState) int64 {
	for _, d := range r.requests {
		if d.resource == resource {
			return d.amount
		}
	}
	return 0
}
