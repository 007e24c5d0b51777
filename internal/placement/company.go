package placement

import (
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
)

// company keeps the counts behind the constraints that pods put on one another: affinity, anti-affinity and spread.
type company struct {
	snapshot *cluster.Snapshot
	nodes    *nodeTable
	everyone iter.Seq[*resident]
	// pods is nil until the first tally needs it.
	pods podIndex

	// tallies count the pods that match, and carriers the pods that carry a term of anti-affinity.
	tallies, carriers        map[string]*tally
	tallyIndex, carrierIndex queryIndex
	carried                  map[stance][]*tally
	wishes                   map[stance]*wishes
}

func newCompany(s *cluster.Snapshot, nodes *nodeTable, everyone iter.Seq[*resident]) *company {
	return &company{
		snapshot: s, nodes: nodes, everyone: everyone,
		tallies: map[string]*tally{}, carriers: map[string]*tally{},
		tallyIndex: newQueryIndex(), carrierIndex: newQueryIndex(),
		carried: map[stance][]*tally{}, wishes: map[stance]*wishes{},
	}
}

// stance is all that gives a pod's terms their meaning, so that pods which share it share the work.
// The pod's labels are no part of it: a Spec has its matchLabelKeys already folded into its selectors.
type stance struct {
	spec      *cluster.Spec
	namespace string
}

// termQuery reads a term of affinity or anti-affinity.
func termQuery(term corev1.PodAffinityTerm, pod *cluster.Pod) query {
	q := query{namespaces: slices.Compact(slices.Sorted(slices.Values(term.Namespaces))), selector: parse(term.LabelSelector)}
	if term.NamespaceSelector != nil {
		q.alsoIn = parse(term.NamespaceSelector)
	} else if len(q.namespaces) == 0 {
		q.namespaces = []string{pod.Namespace}
	}
	return q
}

// wishes is a pod's own terms, each with the tally that answers it.
type wishes struct {
	// friends are the pods that match every term of affinity: the scheduler counts no others.
	friends *tally
	// foes goes with the terms of anti-affinity, and peers with the spread constraints.
	foes, peers []*tally
}

func (c *company) wishesOf(pod *cluster.Pod) *wishes {
	st := stance{pod.Spec, pod.Namespace}
	w := c.wishes[st]
	if w != nil {
		return w
	}
	w = &wishes{}
	var wanted []query
	for _, term := range affinityTerms(pod.Spec) {
		wanted = append(wanted, termQuery(term, pod))
	}
	if len(wanted) > 0 {
		w.friends = c.tally(false, wanted...)
	}
	for _, term := range antiAffinityTerms(pod.Spec) {
		w.foes = append(w.foes, c.tally(false, termQuery(term, pod)))
	}
	w.peers = make([]*tally, len(pod.Spec.Spread))
	for i, constraint := range pod.Spec.Spread {
		if isHard(constraint) {
			w.peers[i] = c.tally(true, spreadQuery(constraint, pod))
		}
	}
	c.wishes[st] = w
	return w
}

func (c *company) tally(living bool, queries ...query) *tally {
	var key strings.Builder
	if living {
		key.WriteString("living ")
	}
	for _, q := range queries {
		key.WriteString(q.key())
	}
	t := c.tallies[key.String()]
	if t != nil {
		return t
	}
	if c.pods == nil {
		c.pods = podIndex{}
		for r := range c.everyone {
			c.pods.add(r)
		}
	}
	t = &tally{queries: queries, living: living, on: map[int]int{}}
	for _, r := range c.pods.near(c.snapshot, queries[0]) {
		if r.node != nowhere && t.counts(c.snapshot, r.pod) {
			t.on[r.node]++
		}
	}
	c.tallies[key.String()] = t
	c.tallyIndex.add(queries[0], t)
	return t
}

func (c *company) carriedBy(pod *cluster.Pod) []*tally {
	terms := antiAffinityTerms(pod.Spec)
	if len(terms) == 0 {
		return nil
	}
	st := stance{pod.Spec, pod.Namespace}
	list, ok := c.carried[st]
	if ok {
		return list
	}
	for _, term := range terms {
		q := termQuery(term, pod)
		key := q.key() + term.TopologyKey
		t := c.carriers[key]
		if t == nil {
			t = &tally{queries: []query{q}, topologyKey: term.TopologyKey, on: map[int]int{}}
			c.carriers[key] = t
			c.carrierIndex.add(q, t)
		}
		list = append(list, t)
	}
	c.carried[st] = list
	return list
}

func (c *company) count(r *resident, delta int) {
	for _, t := range c.carriedBy(r.pod) {
		t.count(r.node, delta)
	}
	if c.pods == nil {
		return
	}
	if !r.indexed {
		c.pods.add(r)
	}
	for t := range c.tallyIndex.near(r.pod) {
		if t.counts(c.snapshot, r.pod) {
			t.count(r.node, delta)
		}
	}
}
