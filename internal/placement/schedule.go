package placement

import (
	"cmp"
	"slices"

	"github.com/taintctl/taintctl/internal/cluster"
)

// PlaceAll places pods together, in the order that packs best, and returns their verdicts in the order given.
// A refusal describes the cluster once all that fit are bound.
func (m *Model) PlaceAll(pods []*cluster.Pod) []Verdict {
	for _, pod := range pods {
		m.Remove(pod)
	}
	order := m.packingOrder(pods)
	nodes := m.scheduleInOrder(pods, order)
	verdicts := make([]Verdict, len(pods))
	for _, i := range order {
		if verdicts[i].Node = nodes[i]; nodes[i] == "" {
			verdicts[i] = m.explain(pods[i])
		}
	}
	return verdicts
}

// AtRisk says which of the pods find no node in the order that packs worst, and changes nothing.
// The scheduler takes pods as they come, so one that is at risk may stay Pending though PlaceAll finds it a node.
func (m *Model) AtRisk(pods []*cluster.Pod) []bool {
	nextNode := m.nextNode
	for _, pod := range pods {
		defer m.removeTemporarily(pod)()
	}
	order := m.packingOrder(pods)
	slices.Reverse(order)
	// Priority still wins, for a pod that comes late can preempt.
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(pods[j].Spec.Priority, pods[i].Spec.Priority) })

	atRisk := make([]bool, len(pods))
	for i, node := range m.scheduleInOrder(pods, order) {
		atRisk[i] = node == ""
		m.Remove(pods[i])
	}
	m.nextNode = nextNode
	return atRisk
}

// scheduleInOrder binds the pods that fit, and returns the node of each. As the scheduler does, it
// tries again while any pod is bound: one may be what another's affinity or spread was waiting for.
func (m *Model) scheduleInOrder(pods []*cluster.Pod, order []int) []string {
	nodes := make([]string, len(pods))
	for waiting, bound := slices.Clone(order), true; bound; {
		bound = false
		waiting = slices.DeleteFunc(waiting, func(i int) bool {
			if nodes[i] = m.schedule(pods[i]); nodes[i] != "" {
				bound = true
				return true
			}
			return len(affinityTerms(pods[i].Spec)) == 0 && !spreads(pods[i].Spec)
		})
	}
	return nodes
}

// packingOrder follows the scheduler's queue in putting priority first. Then come the pods
// with the fewest nodes to choose from, and the largest of those.
func (m *Model) packingOrder(pods []*cluster.Pod) []int {
	type rank struct {
		priority int32
		choices  int
		size     float64
	}
	ranks := make([]rank, len(pods))
	order := make([]int, len(pods))
	var list []filterFailure
	for i, pod := range pods {
		requests := m.room.requests(pod.Spec)
		list = append(list[:0], m.rules.filter(pod.Spec)...)
		list = tooSmall(m.taints.filter(m.storage.filter(list, pod), pod.Spec), requests)
		order[i], ranks[i] = i, rank{priority: pod.Spec.Priority, choices: feasibleNodes(m.nodes, list).size()}
		for _, d := range requests {
			ranks[i].size += float64(d.amount) / float64(max(d.largest, 1))
		}
	}
	slices.SortFunc(order, func(i, j int) int {
		a, b := ranks[i], ranks[j]
		return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.choices, b.choices), cmp.Compare(b.size, a.size), cmp.Compare(i, j))
	})
	return order
}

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
		held := t.held[d.resourceState]
		if held == nil {
			held = make([]int64, ts.nodes)
			t.held[d.resourceState] = held
		}
		held[r.node] += int64(delta) * d.amount
	}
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
			if amounts := t.held[d.resourceState]; amounts != nil {
				held = append(held, amounts)
			}
		}
		for node := range nodes.clone().keep(d.free.below(d.amount)).members() {
			free := d.free.values[node]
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
		return len(pod.Claims) > 0
	case o.causedBy == nil:
		return true
	case o.causedBy.topologyKey != "":
		return slices.Contains(m.interPod.antiAffinityOf(pod), o.causedBy)
	default:
		return o.causedBy.counts(m.snapshot, pod)
	}
}
