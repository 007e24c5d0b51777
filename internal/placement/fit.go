package placement

import (
	"slices"

	"github.com/taintctl/taintctl/internal/cluster"
)

// obstacle is one constraint of a pod with the nodes that it rules out.
// The set may belong to the model: it is only read, and only until the model next changes.
type obstacle struct {
	Refusal
	nodes nodeSet
	// culprits, if set, counts the pods whose presence decides it.
	culprits *tally
	// held marks a volume that is refused because another pod has it.
	held bool
}

// lasting reports whether it would stand even if every other pod left.
func (o obstacle) lasting() bool {
	switch o.Cause {
	case NodeName, Selector, NodeAffinity, Volume, Taint, Cordon, TooSmall:
		return !o.held
	default:
		return false
	}
}

// obstacles lists all that stands in the pod's way, in the order of the causes.
func (m *Model) obstacles(pod *cluster.Pod) []obstacle {
	spec := pod.Spec
	demands := m.room.demands(spec)
	list := append(make([]obstacle, 0, 12), m.rules.obstacles(spec)...)
	list = m.storage.obstacles(list, pod)
	list = m.taints.obstacles(list, spec)
	list = tooSmall(list, demands)
	list = m.ports.obstacles(list, spec)
	// A pod with nodeName answers only to the kubelet, which knows nothing of these.
	if spec.NodeName == "" {
		list = m.company.affinity(list, pod)
		list = m.company.antiAffinity(list, pod)
		list = m.company.spread(list, pod)
		list = m.storage.attachLimits(list, pod)
	}
	return noRoom(list, demands)
}

// clearOf returns the nodes that none of the obstacles rules out.
func clearOf(nodes *nodeTable, list []obstacle) nodeSet {
	open := nodes.all.clone()
	for i := range list {
		open.drop(list[i].nodes)
	}
	return open
}

// Fit says whether some node would take the pod, and changes nothing. Pod.Node is ignored,
// and a pod that the model has on a node is judged as if it had left.
func (m *Model) Fit(pod *cluster.Pod) Verdict {
	defer m.lift(pod)()
	if node, _ := m.choose(pod); node != nowhere {
		return Verdict{Node: m.nodes.list[node].Name}
	}
	return m.explain(pod)
}

// settle binds the pod and names its node, if there is one for it. Like the
// scheduler it avoids PreferNoSchedule taints and prefers the emptier node.
func (m *Model) settle(pod *cluster.Pod) string {
	node, next := m.choose(pod)
	if node == nowhere {
		return ""
	}
	m.nextNode = next
	name := m.nodes.list[node].Name
	m.Bind(pod, name)
	return name
}

func (m *Model) choose(pod *cluster.Pod) (node, next int) {
	open := m.taints.leastDiscouraged(clearOf(m.nodes, m.obstacles(pod)), pod.Spec)
	return m.room.emptiest(open, m.nextNode, m.room.demands(pod.Spec))
}

// explain gives the verdict on a pod that no node takes.
func (m *Model) explain(pod *cluster.Pod) Verdict {
	var v Verdict
	list := m.obstacles(pod)
	open, refused := m.nodes.all.clone(), m.nodes.none()
	for i, o := range list {
		refused.add(o.nodes)
		// Obstacles that read alike, such as anti-affinity in each direction, make one group.
		if i+1 < len(list) && list[i+1].Refusal == o.Refusal {
			continue
		}
		if !refused.keep(open).empty() {
			v.Groups = append(v.Groups, Group{Refusal: o.Refusal, Nodes: m.nodes.names(refused)})
			v.LacksRoom = v.LacksRoom || o.Cause == NoRoom
			open.drop(refused)
			clear(refused)
		}
	}
	slices.Reverse(v.Groups)
	v.Preempts = m.preempts(pod, list)
	return v
}

// Refusals lists every reason why the node would not take the pod. Like Fit, it never holds the pod against itself.
func (m *Model) Refusals(pod *cluster.Pod, node string) []Refusal {
	i, ok := m.nodes.byName[node]
	if !ok {
		return []Refusal{{Cause: NodeName, Subject: node}}
	}
	defer m.lift(pod)()
	var refusals []Refusal
	for _, o := range m.obstacles(pod) {
		saidAlready := slices.Contains(refusals, o.Refusal) ||
			o.Cause == NoRoom && slices.Contains(refusals, Refusal{Cause: TooSmall, Subject: o.Subject})
		if o.nodes.has(i) && !saidAlready {
			refusals = append(refusals, o.Refusal)
		}
	}
	return refusals
}
