package placement

import (
	"slices"
)

// contention is what the other items could do to one, in the worst order and with the worst choice of nodes.
type contention struct {
	// mayFindNoNode says that they might leave it no node. It errs on that side.
	mayFindNoNode bool
	// sharedTerms are those that it shares with its siblings over zones or the like. Where one of them lands decides where the next may.
	sharedTerms []*matchCounts
}

// demand is what a group of items requests together.
type demand struct {
	pods int
	// requested has the sums, and largest the most that one of them requests.
	requested, largest map[*resourceState]int64
	// weight sums each item's largest share of a node.
	weight float64
	ports  map[int32]int
	// takeDevices counts the items that need any.
	takeDevices int
}

func (it *item) weight() (largest float64) {
	for _, d := range it.info.requests {
		largest = max(largest, d.resource.share(d.amount))
	}
	return largest
}

func demandOf(m *Model, items []*item) demand {
	c := demand{pods: len(items), requested: map[*resourceState]int64{}, largest: map[*resourceState]int64{}, ports: map[int32]int{}}
	for _, it := range items {
		c.weight += it.weight()
		if m.devices.wanted(it.info.pod) {
			c.takeDevices++
		}
		for _, d := range it.info.requests {
			c.requested[d.resource] += d.amount
			c.largest[d.resource] = max(c.largest[d.resource], d.amount)
		}
		for _, port := range it.info.pod.Spec.HostPorts {
			c.ports[port.HostPort]++
		}
	}
	return c
}

// cannotFill reports whether the rest of the group is too small to make all these nodes infeasible for the item. Each rival
// rules one out just by landing on it. For any other node, the group must spend more weight than the node could spare.
func (c demand) cannotFill(nodes nodeSet, it *item, rivals int) bool {
	if nodes.size() >= c.pods || c.tooFew(nodes, it, rivals) {
		return true
	}
	var total, highestCost float64
	for node := range nodes.members() {
		cost := c.weight
		for _, d := range it.info.requests {
			if free := d.resource.free.values[node]; c.requested[d.resource] > free {
				cost = min(cost, d.resource.share(free-d.amount+1))
			}
		}
		total += cost
		highestCost = max(highestCost, cost)
		if total-float64(rivals)*highestCost > c.weight-it.weight() {
			return true
		}
	}
	return false
}

// tooFew reports the same by counting how many pods it takes to fill each node, even if all were as large as the largest. That is exact for pods of one size.
func (c demand) tooFew(nodes nodeSet, it *item, rivals int) bool {
	var total, most int
	for node := range nodes.members() {
		takes := c.pods
		for _, d := range it.info.requests {
			takes = min(takes, int((d.resource.free.values[node]-d.amount)/c.largest[d.resource])+1)
		}
		total += takes
		most = max(most, takes)
		if total-rivals*(most-1) >= c.pods {
			return true
		}
	}
	return false
}

// contentions judges items that have been measured and have no node.
func contentions(m *Model, items []*item) map[*item]contention {
	arriving := m.interPod.arriving(items)
	all := make(map[*item]contention, len(items))
	for _, group := range m.rivalGroups(items) {
		total := demandOf(m, group)
		for i, it := range group {
			if i > 0 && interchangeable(group[i-1], it) {
				all[it] = all[group[i-1]]
				continue
			}
			r := m.interPod.rivalsOf(it, arriving)
			all[it] = contention{mayFindNoNode: mayFindNoNode(m, it, total, r), sharedTerms: r.sharedTerms}
		}
	}
	return all
}

// mayFindNoNode reports whether the group and the rivals in it could take every node that the item can use.
func mayFindNoNode(m *Model, it *item, group demand, r rivals) bool {
	for _, port := range it.info.pod.Spec.HostPorts {
		r.perNode += group.ports[port.HostPort] - 1
	}
	// Any other item that takes devices may take the last on its node, or on all.
	if m.devices.wanted(it.info.pod) && group.takeDevices > 1 {
		r.perNode += group.takeDevices - 1
		r.unbounded = r.unbounded || m.devices.shared
	}
	if r.unbounded {
		return true
	}
	open := it.reach
	if it.dependent() {
		open = m.open(it)
	}
	if len(r.keys) == 0 || open.empty() {
		return !group.cannotFill(open, it, r.perNode)
	}
	// Its siblings may leave it any one domain.
	for _, key := range r.keys {
		top := m.nodes.topology(key)
		for _, domain := range top.shared {
			nodes := it.reach.clone().keep(domain.nodes)
			if !nodes.empty() && !group.cannotFill(nodes, it, r.perNode) {
				return true
			}
		}
		for node := range it.reach.clone().keep(top.singleNode).members() {
			one := m.nodes.none()
			one.put(node, true)
			if !group.cannotFill(one, it, r.perNode) {
				return true
			}
		}
	}
	return false
}

// rivals is how the other items bear on one through affinity, anti-affinity and spread.
type rivals struct {
	// perNode counts those that would rule out the node that they land on.
	perNode int
	// keys are the wider topologies in which its siblings compete with it, through the shared terms.
	keys        []string
	sharedTerms []*matchCounts
	// unbounded says that one of them could rule out any number of nodes.
	unbounded bool
}

// arriving says by how much each count of pods would grow if all the items were bound.
func (c *interPodState) arriving(items []*item) map[*matchCounts]int {
	counts := map[*matchCounts]int{}
	for _, it := range items {
		c.termsOf(it.info.pod)
		for _, t := range c.antiAffinityOf(it.info.pod) {
			counts[t]++
		}
	}
	for _, it := range items {
		for t := range c.matchingIndex.candidates(it.info.pod) {
			if t.counts(c.snapshot, it.info.pod) {
				counts[t]++
			}
		}
	}
	return counts
}

func (c *interPodState) rivalsOf(it *item, arriving map[*matchCounts]int) (r rivals) {
	pod := it.info.pod
	terms := c.termsOf(pod)
	others := func(t *matchCounts) (n int, siblings bool) {
		if t.topologyKey == "" && t.counts(c.snapshot, pod) {
			return arriving[t] - 1, true
		}
		return arriving[t], false
	}
	add := func(t *matchCounts, key string) {
		n, siblings := others(t)
		switch {
		case n == 0:
		case len(c.nodes.topology(key).shared) == 0:
			r.perNode += n
		case siblings:
			r.keys = append(r.keys, key)
			r.sharedTerms = append(r.sharedTerms, t)
		default:
			r.unbounded = true
		}
	}
	for i, t := range terms.antiAffinity {
		add(t, pod.Spec.RequiredPodAntiAffinity()[i].TopologyKey)
	}
	for i, t := range terms.topologySpread {
		if t != nil {
			add(t, pod.Spec.Spread[i].TopologyKey)
		}
	}
	for t := range c.existingIndex.candidates(pod) {
		if t.matches(c.snapshot, pod) && !slices.Contains(c.antiAffinityOf(pod), t) {
			add(t, t.topologyKey)
		}
	}
	if terms.affinity != nil {
		n, _ := others(terms.affinity)
		r.unbounded = r.unbounded || n > 0
	}
	return r
}
