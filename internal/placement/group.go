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
	// Outside would take one of the pods, and do not match the selector.
	Outside []string
}

// FitGroup seeks nodes, among those that match the selector, for a leader and the workers that follow it. With a topology key
// all must be in one domain. The pods must have no node in the model, which is left as it was.
func (m *Model) FitGroup(pods []*cluster.Pod, topologyKey, selector string) GroupFit {
	m.load()
	nextNode := m.nextNode
	defer func() { m.nextNode = nextNode }()
	selected, reach := m.selected(selector), m.nodes.none()
	for _, pod := range pods {
		reach.add(m.reach(pod))
	}
	var fit GroupFit
	if topologyKey == "" {
		fit = m.fitAllWithin(pods, selected)
	} else {
		fit = m.fitInOneDomain(pods, topologyKey, selected)
	}
	fit.Outside = m.nodes.names(reach.drop(selected))
	return fit
}

func (m *Model) fitInOneDomain(pods []*cluster.Pod, topologyKey string, selected nodeSet) GroupFit {
	leads := m.feasible(pods[0]).keep(selected)
	if leads.empty() {
		return GroupFit{Refused: pods[0], Fit: m.explain(pods[0], selected)}
	}
	domains := map[string]nodeSet{}
	for node := range selected.members() {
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
		fit := m.fitAllWithin(pods, domains[value])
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

func (m *Model) fitAllWithin(pods []*cluster.Pod, nodes nodeSet) (fit GroupFit) {
	items := make([]*item, len(pods))
	for i, pod := range pods {
		items[i] = m.newItem(pod, Hint{})
		items[i].within = nodes
	}
	defer m.unbind(items)
	m.place(items)
	for _, it := range items {
		if !it.bound() {
			return GroupFit{Refused: it.info.pod, Fit: m.explain(it.info.pod, nodes)}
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
