package placement

import (
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
)

// interPodState keeps the pod counts that inter-pod affinity, anti-affinity and topology spread need.
type interPodState struct {
	snapshot *cluster.Snapshot
	nodes    *nodeTable
	allPods  iter.Seq[*podInfo]
	// pods is nil until the first count needs it.
	pods podIndex

	// matching counts the pods that a term selects, and existingAntiAffinity the pods that have an anti-affinity term.
	matching, existingAntiAffinity map[string]*matchCounts
	matchingIndex, existingIndex   queryIndex
	existingByKey                  map[termKey][]*matchCounts
	podTerms                       map[termKey]*podTerms
}

func newInterPodState(s *cluster.Snapshot, nodes *nodeTable, allPods iter.Seq[*podInfo]) *interPodState {
	return &interPodState{
		snapshot: s, nodes: nodes, allPods: allPods,
		matching: map[string]*matchCounts{}, existingAntiAffinity: map[string]*matchCounts{},
		matchingIndex: newQueryIndex(), existingIndex: newQueryIndex(),
		existingByKey: map[termKey][]*matchCounts{}, podTerms: map[termKey]*podTerms{},
	}
}

// termKey identifies a pod's terms, so that pods with the same spec and namespace share the work.
// The pod's labels are no part of it: a Spec has its matchLabelKeys already folded into its selectors.
type termKey struct {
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

// podTerms has, for each of a pod's own terms, the count of the pods that it selects.
type podTerms struct {
	// affinity counts the pods that match every term of affinity: the scheduler counts no others.
	affinity *matchCounts
	// antiAffinity has one entry for each term, and topologySpread one for each constraint.
	antiAffinity, topologySpread []*matchCounts
}

func (c *interPodState) termsOf(pod *cluster.Pod) *podTerms {
	id := termKey{pod.Spec, pod.Namespace}
	terms := c.podTerms[id]
	if terms != nil {
		return terms
	}
	terms = &podTerms{}
	var wanted []query
	for _, term := range pod.Spec.RequiredPodAffinity() {
		wanted = append(wanted, termQuery(term, pod))
	}
	if len(wanted) > 0 {
		terms.affinity = c.matchCounts(false, wanted...)
	}
	for _, term := range pod.Spec.RequiredPodAntiAffinity() {
		terms.antiAffinity = append(terms.antiAffinity, c.matchCounts(false, termQuery(term, pod)))
	}
	terms.topologySpread = make([]*matchCounts, len(pod.Spec.Spread))
	for i, constraint := range pod.Spec.Spread {
		if isHard(constraint) {
			terms.topologySpread[i] = c.matchCounts(true, spreadQuery(constraint, pod))
		}
	}
	c.podTerms[id] = terms
	return terms
}

func (c *interPodState) matchCounts(skipTerminating bool, queries ...query) *matchCounts {
	var key strings.Builder
	if skipTerminating {
		key.WriteString("skipTerminating ")
	}
	for _, q := range queries {
		key.WriteString(q.key())
	}
	t := c.matching[key.String()]
	if t != nil {
		return t
	}
	if c.pods == nil {
		c.pods = podIndex{}
		for r := range c.allPods {
			c.pods.add(r)
		}
	}
	t = &matchCounts{queries: queries, skipTerminating: skipTerminating, on: map[int]int{}}
	for _, r := range c.pods.candidates(c.snapshot, queries[0]) {
		if r.node != noNode && t.counts(c.snapshot, r.pod) {
			t.on[r.node]++
		}
	}
	c.matching[key.String()] = t
	c.matchingIndex.add(queries[0], t)
	return t
}

func (c *interPodState) antiAffinityOf(pod *cluster.Pod) []*matchCounts {
	terms := pod.Spec.RequiredPodAntiAffinity()
	if len(terms) == 0 {
		return nil
	}
	id := termKey{pod.Spec, pod.Namespace}
	list, ok := c.existingByKey[id]
	if ok {
		return list
	}
	for _, term := range terms {
		q := termQuery(term, pod)
		key := q.key() + term.TopologyKey
		t := c.existingAntiAffinity[key]
		if t == nil {
			t = &matchCounts{queries: []query{q}, topologyKey: term.TopologyKey, on: map[int]int{}}
			c.existingAntiAffinity[key] = t
			c.existingIndex.add(q, t)
		}
		list = append(list, t)
	}
	c.existingByKey[id] = list
	return list
}

func (c *interPodState) count(r *podInfo, delta int) {
	for _, t := range c.antiAffinityOf(r.pod) {
		t.count(r.node, delta)
	}
	if c.pods == nil {
		return
	}
	if !r.indexed {
		c.pods.add(r)
	}
	for t := range c.matchingIndex.candidates(r.pod) {
		if t.counts(c.snapshot, r.pod) {
			t.count(r.node, delta)
		}
	}
}
