package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// nodeTable numbers the nodes, and indexes them by label on demand.
type nodeTable struct {
	list       []*corev1.Node
	byName     map[string]int
	all        nodeSet
	topologies map[string]*topology
	// named lets the fits of many pods share one list of thousands of names.
	named   map[string][]string
	nameKey []byte
}

func newNodeTable(nodes []*corev1.Node) *nodeTable {
	t := &nodeTable{
		list:       slices.Clone(nodes),
		byName:     make(map[string]int, len(nodes)),
		all:        newNodeSet(len(nodes)),
		topologies: map[string]*topology{},
		named:      map[string][]string{},
	}
	for i, node := range nodes {
		t.byName[node.Name] = i
		t.all.put(i, true)
	}
	return t
}

func (t *nodeTable) none() nodeSet { return newNodeSet(len(t.list)) }

func (t *nodeTable) allBut(set nodeSet) nodeSet { return t.all.clone().drop(set) }

// replace returns the label keys that differ between the old node and the new.
func (t *nodeTable) replace(i int, node *corev1.Node) []string {
	old := t.list[i].Labels
	t.list[i] = node
	var changed []string
	for key, value := range node.Labels {
		if was, ok := old[key]; !ok || was != value {
			changed = append(changed, key)
		}
	}
	for key := range old {
		if _, ok := node.Labels[key]; !ok {
			changed = append(changed, key)
		}
	}
	for _, key := range changed {
		delete(t.topologies, key)
	}
	return changed
}

// maxNameLists bounds what the table keeps alive for fits that may never come.
const maxNameLists = 256

func (t *nodeTable) names(set nodeSet) []string {
	t.nameKey = set.appendKey(t.nameKey[:0])
	if names, ok := t.named[string(t.nameKey)]; ok {
		return names
	}
	names := make([]string, 0, set.size())
	for i := range set.members() {
		names = append(names, t.list[i].Name)
	}
	if len(t.named) == maxNameLists {
		clear(t.named)
	}
	t.named[string(t.nameKey)] = names
	return names
}

// topology divides the nodes into domains by the value of one label. It never
// changes: when a node's label does, the table builds another.
type topology struct {
	byValue map[string]*domain
	// domainOf is nil for a node that lacks the label.
	domainOf []*domain
	// unlabelled nodes are in no domain, and singleNode has those that are alone in theirs. shared has the other domains.
	unlabelled, singleNode nodeSet
	shared                 []*domain
}

// domain is one node, or a set if there are more: a set for each host name would take quadratic space.
type domain struct {
	first int
	nodes nodeSet
}

func (t *nodeTable) topology(key string) *topology {
	if known, ok := t.topologies[key]; ok {
		return known
	}
	top := &topology{
		byValue:    map[string]*domain{},
		domainOf:   make([]*domain, len(t.list)),
		unlabelled: t.none(),
		singleNode: t.none(),
	}
	for i, node := range t.list {
		value, ok := node.Labels[key]
		if !ok {
			top.unlabelled.put(i, true)
			continue
		}
		d := top.byValue[value]
		if d == nil {
			d = &domain{first: i}
			top.byValue[value] = d
			top.singleNode.put(i, true)
		} else {
			if d.nodes == nil {
				d.nodes = t.none()
				d.nodes.put(d.first, true)
				top.singleNode.put(d.first, false)
				top.shared = append(top.shared, d)
			}
			d.nodes.put(i, true)
		}
		top.domainOf[i] = d
	}
	t.topologies[key] = top
	return top
}

// domainsAmong counts the domains that have one of these nodes.
func (top *topology) domainsAmong(nodes nodeSet) int {
	domains := nodes.clone().keep(top.singleNode).size()
	for _, d := range top.shared {
		if d.nodes.meets(nodes) {
			domains++
		}
	}
	return domains
}

// putIn adds the domain's nodes to a set, or takes them out of it.
func (d *domain) putIn(set nodeSet, member bool) {
	switch {
	case d.nodes == nil:
		set.put(d.first, member)
	case member:
		set.add(d.nodes)
	default:
		set.drop(d.nodes)
	}
}
