package placement

import (
	"slices"

	"github.com/taintctl/taintctl/internal/cluster"
)

// priorityTable knows which nodes have pods of each priority, and what they hold there.
type priorityTable struct {
	nodes int
	list  []*priorityLevel
}

type priorityLevel struct {
	priority int32
	pods     []int32
	nodes    nodeSet
	held     map[*resourceState][]int64
}

func (ts *priorityTable) count(r *podInfo, delta int) {
	priority := r.pod.Spec.Priority
	at := slices.IndexFunc(ts.list, func(t *priorityLevel) bool { return t.priority == priority })
	if at < 0 {
		at = len(ts.list)
		ts.list = append(ts.list, &priorityLevel{priority: priority, pods: make([]int32, ts.nodes), nodes: newNodeSet(ts.nodes), held: map[*resourceState][]int64{}})
	}
	t := ts.list[at]
	t.pods[r.node] += int32(delta)
	t.nodes.put(r.node, t.pods[r.node] > 0)
	for _, d := range r.requests {
		held := t.held[d.resource]
		if held == nil {
			held = make([]int64, ts.nodes)
			t.held[d.resource] = held
		}
		held[r.node] += int64(delta) * d.amount
	}
}

// hasAtMost reports whether some node has a pod of this priority, or of a lower one.
func (ts *priorityTable) hasAtMost(priority int32) bool {
	return slices.ContainsFunc(ts.list, func(t *priorityLevel) bool { return t.priority <= priority && !t.nodes.empty() })
}

// preemptible narrows the nodes to those that have pods below the priority, and would have room without them.
func (ts *priorityTable) preemptible(nodes nodeSet, priority int32, requests []podRequest) nodeSet {
	lower := slices.DeleteFunc(slices.Clone(ts.list), func(t *priorityLevel) bool { return t.priority >= priority })
	occupied := newNodeSet(ts.nodes)
	for _, t := range lower {
		occupied.add(t.nodes)
	}
	nodes.keep(occupied)
	for _, d := range requests {
		var held [][]int64
		for _, t := range lower {
			if amounts := t.held[d.resource]; amounts != nil {
				held = append(held, amounts)
			}
		}
		for node := range nodes.clone().keep(d.resource.free.below(d.amount)).members() {
			free := d.resource.free.values[node]
			for _, amounts := range held {
				free += amounts[node]
			}
			nodes.put(node, free >= d.amount)
		}
	}
	return nodes
}

// preempts applies the scheduler's test: some one node would take the pod if all its pods of
// lower priority were gone. Budgets only steer the choice among such nodes.
func (m *Model) preempts(pod *cluster.Pod, list []filterFailure) bool {
	spec := pod.Spec
	// The kubelet makes room only for a critical pod.
	if spec.NeverPreempts || spec.NodeName != "" && !spec.Critical() {
		return false
	}
	candidates := m.nodes.all.clone()
	for _, o := range list {
		switch {
		case o.unresolvable() || o.Cause == PodAffinity:
			candidates.drop(o.nodes)
		case o.causedBy != nil:
			// Only a node's own pods are preempted, so it must have one of the pods that cause the failure.
			unhelped := o.nodes.clone()
			for node := range o.causedBy.on {
				unhelped.put(node, false)
			}
			candidates.drop(unhelped)
		}
	}
	for node := range m.priorities.preemptible(candidates, spec.Priority, m.room.requests(spec)).members() {
		if m.fitsWithoutLower(pod, node, list) {
			return true
		}
	}
	return false
}

func (m *Model) fitsWithoutLower(pod *cluster.Pod, node int, list []filterFailure) bool {
	var victims []*podInfo
	for _, r := range m.podsByNode[node] {
		if r.pod.Spec.Priority < pod.Spec.Priority {
			victims = append(victims, r)
		}
	}
	// The trial is expensive, so first check that some victim could be the cause of each failure on this node.
	for _, o := range list {
		if o.nodes.has(node) && !slices.ContainsFunc(victims, func(r *podInfo) bool { return m.couldCause(r.pod, o) }) {
			return false
		}
	}
	for _, r := range victims {
		m.count(r, -1)
	}
	fits := feasibleNodes(m.nodes, m.filter(pod)).has(node)
	for _, r := range victims {
		m.count(r, +1)
	}
	return fits
}

func (m *Model) couldCause(pod *cluster.Pod, o filterFailure) bool {
	switch {
	case o.Cause == HostPort:
		return len(pod.Spec.HostPorts) > 0
	case o.Cause == Volume || o.Cause == AttachLimit:
		return len(pod.PVCs) > 0
	case o.causedBy == nil:
		return true
	case o.causedBy.topologyKey != "":
		return slices.Contains(m.interPod.antiAffinityOf(pod), o.causedBy)
	default:
		return o.causedBy.counts(m.snapshot, pod)
	}
}
