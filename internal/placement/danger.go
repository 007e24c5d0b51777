package placement

import (
	"slices"
)

// danger is what the other items could do to one, in the worst order and with the worst choice of nodes.
type danger struct {
	// shutOut says that they might leave it no node. It errs on that side.
	shutOut bool
	// ties are the terms that it shares with its siblings over zones or the like. Where one of them lands decides where the next may.
	ties []*matchCounts
}

// crowd is what a group of items asks for together.
type crowd struct {
	pods int
	// requested has the sums, and largest the most that one of them requests.
	requested, largest map[*resourceState]int64
	// weight sums each item's largest share of a node.
	weight float64
	ports  map[int32]int
}

func (it *item) weight() (largest float64) {
	for _, d := range it.requests {
		largest = max(largest, d.share(d.amount))
	}
	return largest
}

func newCrowd(items []*item) crowd {
	c := crowd{pods: len(items), requested: map[*resourceState]int64{}, largest: map[*resourceState]int64{}, ports: map[int32]int{}}
	for _, it := range items {
		c.weight += it.weight()
		for _, d := range it.requests {
			c.requested[d.resourceState] += d.amount
			c.largest[d.resourceState] = max(c.largest[d.resourceState], d.amount)
		}
		for _, port := range it.pod.Spec.HostPorts {
			c.ports[port.HostPort]++
		}
	}
	return c
}

// cannotFill reports whether the rest of the crowd is too small to close all these nodes to the item. Each rival closes one
// just by landing on it. Any other node takes pods that outweigh what it could spare.
func (c crowd) cannotFill(nodes nodeSet, it *item, rivals int) bool {
	if nodes.size() >= c.pods || c.tooFew(nodes, it, rivals) {
		return true
	}
	var total, dearest float64
	for node := range nodes.members() {
		cost := c.weight
		for _, d := range it.requests {
			if free := d.free.values[node]; c.requested[d.resourceState] > free {
				cost = min(cost, d.share(free-d.amount+1))
			}
		}
		total, dearest = total+cost, max(dearest, cost)
		if total-float64(rivals)*dearest > c.weight-it.weight() {
			return true
		}
	}
	return false
}

// tooFew counts how many pods it takes to close each node, even if all were as large as the largest. That is exact for pods of one size.
func (c crowd) tooFew(nodes nodeSet, it *item, rivals int) bool {
	var total, most int
	for node := range nodes.members() {
		takes := c.pods
		for _, d := range it.requests {
			takes = min(takes, int((d.free.values[node]-d.amount)/c.largest[d.resourceState])+1)
		}
		total, most = total+takes, max(most, takes)
		if total-rivals*(most-1) >= c.pods {
			return true
		}
	}
	return false
}

// dangers judges items that have been measured and have no node.
func dangers(m *Model, items []*item) map[*item]danger {
	arriving, all := m.interPod.arriving(items), make(map[*item]danger, len(items))
	for _, group := range m.rivalGroups(items) {
		c := newCrowd(group)
		for i, it := range group {
			if i > 0 && twins(group[i-1], it) {
				all[it] = all[group[i-1]]
			} else {
				all[it] = dangerTo(m, it, c, m.interPod.rivalsOf(it, arriving))
			}
		}
	}
	return all
}

func dangerTo(m *Model, it *item, c crowd, r rivals) danger {
	d := danger{ties: r.ties, shutOut: r.unbounded}
	for _, port := range it.pod.Spec.HostPorts {
		r.perNode += c.ports[port.HostPort] - 1
	}
	open := it.reach
	if it.dependent() {
		open = m.open(it)
	}
	if len(r.keys) == 0 || open.empty() {
		d.shutOut = d.shutOut || !c.cannotFill(open, it, r.perNode)
		return d
	}
	// Its siblings may leave it any one domain.
	for _, key := range r.keys {
		top := m.nodes.topology(key)
		for _, domain := range top.shared {
			nodes := it.reach.clone().keep(domain.nodes)
			d.shutOut = d.shutOut || !nodes.empty() && !c.cannotFill(nodes, it, r.perNode)
		}
		for node := range it.reach.clone().keep(top.singleNode).members() {
			one := m.nodes.none()
			one.put(node, true)
			d.shutOut = d.shutOut || !c.cannotFill(one, it, r.perNode)
		}
	}
	return d
}

// rivals is how the other items bear on one through affinity, anti-affinity and spread.
type rivals struct {
	// perNode counts those that would close the node that they land on.
	perNode int
	// keys are the wider topologies in which its siblings compete with it, through the ties.
	keys []string
	ties []*matchCounts
	// unbounded says that one of them could close any number of nodes.
	unbounded bool
}

// arriving says by how much each count of pods would grow if all the items were bound.
func (c *interPodState) arriving(items []*item) map[*matchCounts]int {
	counts := map[*matchCounts]int{}
	for _, it := range items {
		c.termsOf(it.pod)
		for _, t := range c.antiAffinityOf(it.pod) {
			counts[t]++
		}
	}
	for _, it := range items {
		for t := range c.matchingIndex.candidates(it.pod) {
			if t.counts(c.snapshot, it.pod) {
				counts[t]++
			}
		}
	}
	return counts
}

func (c *interPodState) rivalsOf(it *item, arriving map[*matchCounts]int) (r rivals) {
	pod, terms := it.pod, c.termsOf(it.pod)
	others := func(t *matchCounts) (n int, siblings bool) {
		if t.topologyKey == "" && t.counts(c.snapshot, pod) {
			return arriving[t] - 1, true
		}
		return arriving[t], false
	}
	add := func(t *matchCounts, key string) {
		switch n, siblings := others(t); {
		case n == 0:
		case len(c.nodes.topology(key).shared) == 0:
			r.perNode += n
		case siblings:
			r.keys, r.ties = append(r.keys, key), append(r.ties, t)
		default:
			r.unbounded = true
		}
	}
	for i, t := range terms.antiAffinity {
		add(t, antiAffinityTerms(pod.Spec)[i].TopologyKey)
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
