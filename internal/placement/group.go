package placement

import (
	"maps"
	"slices"

	"github.com/taintctl/taintctl/internal/cluster"
)

// GroupFit is the answer for pods that are of no use unless all have a node.
type GroupFit struct {
	// Nodes has a place for each pod, or is nil if there is none for all.
	Nodes []string
	// Refused is a pod that finds no node in that case, and Fit says why.
	Refused *cluster.Pod
	Fit     Fit
	// DeadEnds would take the leader, but lie in a domain that cannot hold the others. The scheduler does not look that far ahead.
	DeadEnds []string
	// Outside would take one of the pods, and are not among those that it is meant for.
	Outside []string
}

// Member is one pod of a group, and a label selector of the nodes that it is meant for.
type Member struct {
	Pod *cluster.Pod
	To  string
}

// FitGroup seeks nodes for a leader and the workers that follow it. With a topology key all must be in one domain.
// The pods must have no node in the model, which is left as it was.
func (m *Model) FitGroup(members []Member, topologyKey string) GroupFit {
	m.load()
	nextNode := m.nextNode
	defer func() { m.nextNode = nextNode }()
	outside := m.nodes.none()
	for _, member := range members {
		outside.add(m.reach(member.Pod).drop(m.selected(member.To)))
	}
	var fit GroupFit
	if topologyKey == "" {
		fit = m.fitAllWithin(members, m.nodes.all)
	} else {
		fit = m.fitInOneDomain(members, topologyKey)
	}
	fit.Outside = m.nodes.names(outside)
	return fit
}

func (m *Model) fitInOneDomain(members []Member, topologyKey string) GroupFit {
	leader := members[0]
	leads := m.feasible(leader.Pod).keep(m.selected(leader.To))
	if leads.empty() {
		return GroupFit{Refused: leader.Pod, Fit: m.explain(leader.Pod, m.selected(leader.To))}
	}
	domains := map[string]nodeSet{}
	for node := range m.nodes.all.members() {
		value := m.nodes.list[node].Labels[topologyKey]
		if _, known := domains[value]; !known {
			domains[value] = m.nodes.none()
		}
		domains[value].put(node, true)
	}
	var best GroupFit
	deadEnds := m.nodes.none()
	for _, value := range slices.Sorted(maps.Keys(domains)) {
		if !domains[value].meets(leads) {
			continue
		}
		fit := m.fitAllWithin(members, domains[value])
		if fit.Nodes == nil {
			deadEnds.add(domains[value])
		}
		if best.Nodes == nil {
			best = fit
		}
	}
	best.DeadEnds = m.nodes.names(deadEnds.keep(leads))
	return best
}

func (m *Model) fitAllWithin(members []Member, nodes nodeSet) (fit GroupFit) {
	items := make([]*item, len(members))
	for i, member := range members {
		items[i] = m.newItem(member.Pod, Hint{})
		items[i].within = nodes.clone().keep(m.selected(member.To))
	}
	defer m.unbind(items)
	m.place(items)
	for _, it := range items {
		if !it.bound() {
			return GroupFit{Refused: it.info.pod, Fit: m.explain(it.info.pod, it.within)}
		}
		fit.Nodes = append(fit.Nodes, m.nodes.list[it.info.node].Name)
	}
	return fit
}

// NodeOf returns the node that the model has the pod on, or "".
func (m *Model) NodeOf(pod *cluster.Pod) string {
	if r := m.find(pod); r != nil && r.node != noNode {
		return m.nodes.list[r.node].Name
	}
	return ""
}
