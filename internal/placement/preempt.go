package placement

import (
	"slices"

	"github.com/taintctl/taintctl/internal/cluster"
)

// tiers knows which nodes have pods of each priority, and what they hold there.
type tiers struct {
	nodes int
	list  []*tier
}

type tier struct {
	priority int32
	pods     []int32
	nodes    nodeSet
	held     map[*gauge][]int64
}

func newTiers(nodes int) *tiers { return &tiers{nodes: nodes} }

func (ts *tiers) count(r *resident, delta int) {
	priority := r.pod.Spec.Priority
	at := slices.IndexFunc(ts.list, func(t *tier) bool { return t.priority == priority })
	if at < 0 {
		at = len(ts.list)
		ts.list = append(ts.list, &tier{priority: priority, pods: make([]int32, ts.nodes), nodes: newNodeSet(ts.nodes), held: map[*gauge][]int64{}})
	}
	t := ts.list[at]
	t.pods[r.node] += int32(delta)
	t.nodes.put(r.node, t.pods[r.node] > 0)
	for _, d := range r.demands {
		held := t.held[d.gauge]
		if held == nil {
			held = make([]int64, ts.nodes)
			t.held[d.gauge] = held
		}
		held[r.node] += int64(delta) * d.amount
	}
}

// yielding narrows the nodes to those that have pods below the priority, and would have room without them.
func (ts *tiers) yielding(nodes nodeSet, priority int32, demands []demand) nodeSet {
	lower := slices.DeleteFunc(slices.Clone(ts.list), func(t *tier) bool { return t.priority >= priority })
	occupied := newNodeSet(ts.nodes)
	for _, t := range lower {
		occupied.add(t.nodes)
	}
	nodes.keep(occupied)
	for _, d := range demands {
		var held [][]int64
		for _, t := range lower {
			if amounts := t.held[d.gauge]; amounts != nil {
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
func (m *Model) preempts(pod *cluster.Pod, list []obstacle) bool {
	spec := pod.Spec
	// The kubelet makes room only for a critical pod.
	if spec.NeverPreempts || spec.NodeName != "" && !spec.Critical() {
		return false
	}
	candidates := m.nodes.all.clone()
	for _, o := range list {
		switch {
		case o.lasting() || o.Cause == PodAffinity:
			candidates.drop(o.nodes)
		case o.culprits != nil:
			// Only a node's own pods are preempted, so it must have one of the culprits.
			hopeless := o.nodes.clone()
			for node := range o.culprits.on {
				hopeless.put(node, false)
			}
			candidates.drop(hopeless)
		}
	}
	for node := range m.tiers.yielding(candidates, spec.Priority, m.room.demands(spec)).members() {
		if m.fitsWithoutLower(pod, node, list) {
			return true
		}
	}
	return false
}

func (m *Model) fitsWithoutLower(pod *cluster.Pod, node int, list []obstacle) bool {
	var victims []*resident
	for _, r := range m.residents[node] {
		if r.pod.Spec.Priority < pod.Spec.Priority {
			victims = append(victims, r)
		}
	}
	// The trial is dear, so first see that each obstacle here has a victim who could be behind it.
	for _, o := range list {
		if o.nodes.has(node) && !slices.ContainsFunc(victims, func(r *resident) bool { return m.couldCause(r.pod, o) }) {
			return false
		}
	}
	for _, r := range victims {
		m.count(r, -1)
	}
	fits := clearOf(m.nodes, m.obstacles(pod)).has(node)
	for _, r := range victims {
		m.count(r, +1)
	}
	return fits
}

func (m *Model) couldCause(pod *cluster.Pod, o obstacle) bool {
	switch {
	case o.Cause == HostPort:
		return len(pod.Spec.HostPorts) > 0
	case o.Cause == Volume || o.Cause == AttachLimit:
		return len(pod.Claims) > 0
	case o.culprits == nil:
		return true
	case o.culprits.topologyKey != "":
		return slices.Contains(m.company.carriedBy(pod), o.culprits)
	default:
		return o.culprits.counts(m.snapshot, pod)
	}
}
