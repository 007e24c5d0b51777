package placement

import (
	"cmp"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/taintctl/taintctl/internal/cluster"
)

// Hint says where a pod should go, if it can.
type Hint struct {
	// Node is its place in a packing that was found earlier, and To a label selector of nodes.
	Node, To string
}

// item is a pod that needs a node.
type item struct {
	info *podInfo
	// within has the nodes that it may be given, and preferred the one to try first.
	within    nodeSet
	preferred int
	// reach has the nodes that could take it before any other item has a node, whatever its affinity and spread say.
	reach   nodeSet
	choices int
	// size is the sum of its shares of the largest node.
	size float64
}

func (it *item) bound() bool { return it.info.node != noNode }

func (m *Model) newItem(pod *cluster.Pod, hint Hint) *item {
	it := &item{info: m.info(pod), within: m.selected(hint.To), preferred: noNode}
	if node, ok := m.nodes.byName[hint.Node]; ok {
		it.preferred = node
	}
	for _, d := range it.info.requests {
		it.size += d.resource.share(d.amount)
	}
	return it
}

// selected returns the nodes that match a label selector. The set must not be changed.
func (m *Model) selected(selector string) nodeSet {
	if selector == "" {
		return m.nodes.all
	}
	return m.nodes.allBut(m.rules.refused(Refusal{Subject: selector}, func() rule {
		parsed, err := labels.Parse(selector)
		if err != nil {
			parsed = labels.Nothing()
		}
		return labelRule(parsed)
	}))
}

// measure sets the reach of each item, in the model as it is.
func (m *Model) measure(items []*item) {
	for _, it := range items {
		it.reach = m.reach(it.info.pod).keep(it.within)
		it.choices = it.reach.size()
	}
}

func (m *Model) reach(pod *cluster.Pod) nodeSet {
	return feasibleNodes(m.nodes, slices.DeleteFunc(m.filter(pod), func(o filterFailure) bool { return o.Cause == PodAffinity || o.Cause == Spread }))
}

// open returns the nodes that would take the item now.
func (m *Model) open(it *item) nodeSet { return m.feasible(it.info.pod).keep(it.within) }

// dependent reports whether another pod's arrival could open a node to the item.
func (it *item) dependent() bool {
	return len(it.info.pod.Spec.RequiredPodAffinity()) > 0 || spreads(it.info.pod.Spec)
}

// harder orders items by how easily others leave them no node: those with the fewest nodes first, and then the largest.
func harder(a, b *item) int {
	return cmp.Or(cmp.Compare(a.choices, b.choices), cmp.Compare(b.size, a.size))
}

// byPriority is the order of the scheduler's queue. A pod that comes late can preempt.
func byPriority(a, b *item) int {
	return cmp.Compare(b.info.pod.Spec.Priority, a.info.pod.Spec.Priority)
}

func sorted(items []*item, order func(a, b *item) int) []*item {
	return slices.SortedStableFunc(slices.Values(items), order)
}

// PlaceAll finds a packing of the pods and binds them, and returns the fit of each in the order given. It takes a hint for each, or none.
// Where there is no packing it binds those that fit, and a refusal describes the cluster once they are bound.
func (m *Model) PlaceAll(pods []*cluster.Pod, hints ...Hint) []Fit {
	items := make([]*item, len(pods))
	for i, pod := range pods {
		var hint Hint
		if len(hints) > 0 {
			hint = hints[i]
		}
		m.Remove(pod)
		items[i] = m.newItem(pod, hint)
	}
	cutShort := m.place(items)
	for _, it := range items {
		it.within = m.nodes.all
	}
	m.scheduleInOrder(unplaced(items))
	fits := make([]Fit, len(pods))
	for i, it := range items {
		if it.bound() {
			fits[i].Node = m.nodes.list[it.info.node].Name
		} else {
			fits[i] = m.explain(it.info.pod, m.nodes.all)
			fits[i].CutShort = cutShort[it]
		}
	}
	return fits
}

func unplaced(items []*item) []*item {
	return slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return it.bound() })
}

// place binds the items as the scheduler would if they came hardest first. Where that leaves one over, it searches for a packing.
// It returns the items for which that search was cut short.
func (m *Model) place(items []*item) (cutShort map[*item]bool) {
	m.measure(items)
	order := sorted(items, func(a, b *item) int { return cmp.Or(byPriority(a, b), harder(a, b)) })
	// Only an item that has a node to begin with, or gets one, can be helped by another packing.
	placeable := map[*item]bool{}
	arriving := sync.OnceValue(func() map[*matchCounts]int { return m.interPod.arriving(items) })
	for _, it := range items {
		followsPartner := func() bool {
			affinity := m.interPod.termsOf(it.info.pod).affinity
			return affinity != nil && !m.Clings(it.info.pod) && arriving()[affinity] > 0
		}
		placeable[it] = it.choices > 0 && (!it.dependent() || !m.open(it).empty() || followsPartner())
	}
	m.scheduleInOrder(order)
	order = slices.DeleteFunc(order, func(it *item) bool { return !it.bound() && !placeable[it] })
	if len(unplaced(order)) == 0 {
		return nil
	}

	cutShort = map[*item]bool{}
	for _, group := range m.rivalGroups(order) {
		if len(unplaced(group)) == 0 {
			continue
		}
		before := nodesOf(group)
		m.unbind(group)
		found, cut := m.pack(group, nil, thorough)
		if found == nil {
			found = before
		}
		for _, it := range group {
			cutShort[it] = cut
			it.preferred = found[it]
			m.move(it.info, it.preferred)
		}
	}
	return cutShort
}

// packing has a node for each item.
type packing map[*item]int

func nodesOf(items []*item) packing {
	nodes := make(packing, len(items))
	for _, it := range items {
		nodes[it] = it.info.node
	}
	return nodes
}

func (m *Model) unbind(items []*item) {
	for _, it := range items {
		m.move(it.info, noNode)
	}
}

// rivalGroups splits the items so that no node is within the reach of two groups.
func (m *Model) rivalGroups(items []*item) [][]*item {
	var groups [][]*item
	var reaches []nodeSet
	covered := m.nodes.none()
	for _, it := range items {
		home := -1
		for i := 0; i < len(groups) && it.reach.meets(covered); i++ {
			switch {
			case !reaches[i].meets(it.reach):
			case home < 0:
				home = i
			default:
				// The item joins two groups into one.
				groups[home] = append(groups[home], groups[i]...)
				reaches[home].add(reaches[i])
				groups = slices.Delete(groups, i, i+1)
				reaches = slices.Delete(reaches, i, i+1)
				i--
			}
		}
		if home < 0 {
			home = len(groups)
			groups = append(groups, nil)
			reaches = append(reaches, m.nodes.none())
		}
		groups[home] = append(groups[home], it)
		reaches[home].add(it.reach)
		covered.add(it.reach)
	}
	return groups
}

// AtRisk says which of the pods find no node in the order that packs worst, and changes nothing.
// It is for pods that come as they will: one that is at risk may stay Pending though PlaceAll finds it a node.
func (m *Model) AtRisk(pods []*cluster.Pod) []bool {
	nextNode := m.nextNode
	defer func() { m.nextNode = nextNode }()
	items := make([]*item, len(pods))
	for i, pod := range pods {
		putBack := m.removeTemporarily(pod)
		defer putBack()
		items[i] = m.newItem(pod, Hint{})
	}
	m.measure(items)
	m.scheduleInOrder(sorted(items, func(a, b *item) int { return cmp.Or(byPriority(a, b), harder(b, a)) }))
	atRisk := make([]bool, len(pods))
	for i, it := range items {
		atRisk[i] = !it.bound()
	}
	m.unbind(items)
	return atRisk
}

// scheduleInOrder binds the items that fit. As the scheduler does, it tries again
// while any is bound: one may be what another's affinity or spread was waiting for.
func (m *Model) scheduleInOrder(items []*item) {
	waiting := items
	for progress := true; progress; {
		progress = false
		var again []*item
		for _, it := range waiting {
			open := m.open(it)
			if open.empty() {
				if it.dependent() {
					again = append(again, it)
				}
				continue
			}
			node := it.preferred
			if node == noNode || !open.has(node) {
				node, m.nextNode = m.choose(it.info.pod, open)
			}
			m.move(it.info, node)
			progress = true
		}
		waiting = again
	}
}
