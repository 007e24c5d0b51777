package placement

import (
	"math"
	"slices"

	"github.com/taintctl/taintctl/internal/cluster"
)

// matchCounts counts some kind of pod on each node: those that match all its queries or, for the
// anti-affinity of existing pods, those that have the term.
type matchCounts struct {
	queries []query
	// skipTerminating leaves out terminating pods, as topology spread does and affinity does not.
	skipTerminating bool
	// topologyKey is set when it counts the pods that have a term.
	topologyKey   string
	on            map[int]int
	byTopologyKey []*domainCounts
}

func (t *matchCounts) matches(s *cluster.Snapshot, pod *cluster.Pod) bool {
	for _, q := range t.queries {
		if !q.matches(s, pod) {
			return false
		}
	}
	return true
}

func (t *matchCounts) counts(s *cluster.Snapshot, pod *cluster.Pod) bool {
	return (!t.skipTerminating || !pod.Terminating) && t.matches(s, pod)
}

func (t *matchCounts) count(node, delta int) {
	bump(t.on, node, delta)
	for _, c := range t.byTopologyKey {
		if c.within.has(node) {
			c.count(node, delta)
		}
	}
}

// byDomain returns the counts summed by the domains of a label, over the nodes given.
// Asked again with other nodes, it corrects for the difference alone.
func (t *matchCounts) byDomain(nodes *nodeTable, key string, within nodeSet) *domainCounts {
	top := nodes.topology(key)
	at := slices.IndexFunc(t.byTopologyKey, func(c *domainCounts) bool { return c.key == key })
	if at < 0 {
		at, t.byTopologyKey = len(t.byTopologyKey), append(t.byTopologyKey, &domainCounts{key: key})
	}
	c := t.byTopologyKey[at]
	switch {
	case c.topology != top:
		*c = domainCounts{key: key, topology: top, within: within, pods: map[*domain]int{}}
		for node, pods := range t.on {
			if d := top.domainOf[node]; d != nil && within.has(node) {
				c.pods[d] += pods
			}
		}
		for d, pods := range c.pods {
			c.enter(d, pods)
		}
	case !slices.Equal(c.within, within):
		gained, lost := within.clone().drop(c.within), c.within.clone().drop(within)
		c.correct(t, gained, +1)
		c.correct(t, lost, -1)
		c.within, c.domains = within, 0
	}
	return c
}

// domainCounts is a matchCounts summed by topology domain.
type domainCounts struct {
	key      string
	topology *topology
	within   nodeSet
	// domains is how many have a node within, or 0 until that is needed.
	domains int
	pods    map[*domain]int
	// levels groups the occupied domains by their number of pods. There are few, however many domains there are.
	levels []level
}

type level struct {
	pods, domains int
	nodes         nodeSet
}

func (c *domainCounts) correct(t *matchCounts, nodes nodeSet, sign int) {
	if nodes.size() < len(t.on) {
		for node := range nodes.members() {
			c.count(node, sign*t.on[node])
		}
		return
	}
	for node, pods := range t.on {
		if nodes.has(node) {
			c.count(node, sign*pods)
		}
	}
}

func (c *domainCounts) count(node, delta int) {
	d := c.topology.domainOf[node]
	if d == nil || delta == 0 {
		return
	}
	now := bump(c.pods, d, delta)
	if was := now - delta; was > 0 {
		l := &c.levels[slices.IndexFunc(c.levels, func(l level) bool { return l.pods == was })]
		l.domains--
		d.putIn(l.nodes, false)
	}
	if now > 0 {
		c.enter(d, now)
	}
}

func (c *domainCounts) enter(d *domain, pods int) {
	at := slices.IndexFunc(c.levels, func(l level) bool { return l.pods == pods })
	if at < 0 {
		at = slices.IndexFunc(c.levels, func(l level) bool { return l.domains == 0 })
	}
	if at < 0 {
		at, c.levels = len(c.levels), append(c.levels, level{nodes: make(nodeSet, len(c.within))})
	}
	l := &c.levels[at]
	l.pods = pods
	l.domains++
	d.putIn(l.nodes, true)
}

// over returns the nodes whose domain has more than so many pods.
func (c *domainCounts) over(pods int) nodeSet {
	nodes := make(nodeSet, len(c.within))
	for _, l := range c.levels {
		if l.pods > pods {
			nodes.add(l.nodes)
		}
	}
	return nodes
}

// fewest is the number of pods in the emptiest domain. While there are fewer domains than wanted, the missing ones count as empty.
func (c *domainCounts) fewest(minDomains int) int {
	if len(c.pods) < minDomains {
		return 0
	}
	if c.domains == 0 {
		c.domains = c.topology.domainsAmong(c.within)
	}
	if len(c.pods) < c.domains {
		return 0
	}
	fewest := math.MaxInt
	for _, l := range c.levels {
		if l.domains > 0 {
			fewest = min(fewest, l.pods)
		}
	}
	return fewest
}
