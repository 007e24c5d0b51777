package placement

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/taintctl/taintctl/internal/cluster"
)

// affinity adds, for each term, the nodes whose domain has none of the pods that this one must run beside.
func (c *interPodState) affinity(list []filterFailure, pod *cluster.Pod) []filterFailure {
	terms := pod.Spec.RequiredPodAffinity()
	if len(terms) == 0 {
		return list
	}
	affinity := c.termsOf(pod).affinity
	// The first of a set of pods with affinity to one another may go anywhere, or none could ever start.
	first := affinity.matches(c.snapshot, pod)
	for _, term := range terms {
		first = first && len(affinity.byDomain(c.nodes, term.TopologyKey, c.nodes.all).pods) == 0
	}
	for _, term := range terms {
		counts := affinity.byDomain(c.nodes, term.TopologyKey, c.nodes.all)
		nodes := counts.topology.unlabelled
		if !first {
			nodes = c.nodes.allBut(counts.over(0))
		}
		list = append(list, filterFailure{Refusal: Refusal{Cause: PodAffinity, Subject: term.TopologyKey}, nodes: nodes, causedBy: affinity})
	}
	return list
}

// antiAffinity adds the nodes whose domain has a pod that this one's anti-affinity selects, or whose own anti-affinity selects this one.
func (c *interPodState) antiAffinity(list []filterFailure, pod *cluster.Pod) []filterFailure {
	start := len(list)
	add := func(t *matchCounts, key string) {
		if len(t.on) > 0 {
			nodes := t.byDomain(c.nodes, key, c.nodes.all).over(0)
			list = append(list, filterFailure{Refusal: Refusal{Cause: AntiAffinity, Subject: key}, nodes: nodes, causedBy: t})
		}
	}
	if terms := pod.Spec.RequiredPodAntiAffinity(); len(terms) > 0 {
		for i, counts := range c.termsOf(pod).antiAffinity {
			add(counts, terms[i].TopologyKey)
		}
	}
	for t := range c.existingIndex.candidates(pod) {
		if t.matches(c.snapshot, pod) {
			add(t, t.topologyKey)
		}
	}
	slices.SortFunc(list[start:], func(a, b filterFailure) int { return cmp.Compare(a.Subject, b.Subject) })
	return list
}

func isHard(constraint corev1.TopologySpreadConstraint) bool {
	return constraint.WhenUnsatisfiable == corev1.DoNotSchedule
}

func spreads(spec *cluster.Spec) bool { return slices.ContainsFunc(spec.Spread, isHard) }

func spreadQuery(constraint corev1.TopologySpreadConstraint, pod *cluster.Pod) query {
	selector := parse(constraint.LabelSelector)
	if selector.Empty() {
		// Here alone, an empty selector counts no pod.
		selector = labels.Nothing()
	}
	return query{namespaces: []string{pod.Namespace}, selector: selector}
}

// spread adds, for each hard constraint, the nodes that lack its label or where the pod would exceed its skew.
// The list so far must hold the pod's selectors and taints, which decide the nodes that count.
func (c *interPodState) spread(list []filterFailure, pod *cluster.Pod) []filterFailure {
	if !spreads(pod.Spec) {
		return list
	}
	// A node counts for none of the constraints unless it has the labels of them all.
	labelled := c.nodes.all.clone()
	for _, constraint := range pod.Spec.Spread {
		if isHard(constraint) {
			labelled.drop(c.nodes.topology(constraint.TopologyKey).unlabelled)
		}
	}
	for i, matching := range c.termsOf(pod).topologySpread {
		if matching == nil {
			continue
		}
		constraint := pod.Spec.Spread[i]
		counts := matching.byDomain(c.nodes, constraint.TopologyKey, included(labelled.clone(), constraint, list))
		minDomains := 1
		if constraint.MinDomains != nil {
			minDomains = max(1, int(*constraint.MinDomains))
		}
		most := counts.fewest(minDomains) + int(constraint.MaxSkew)
		if matching.matches(c.snapshot, pod) {
			most--
		}
		nodes := counts.over(most).add(counts.topology.unlabelled)
		list = append(list, filterFailure{Refusal: Refusal{Cause: Spread, Subject: constraint.TopologyKey}, nodes: nodes, causedBy: matching})
	}
	return list
}

// included applies the constraint's two policies. By default a tainted node still counts,
// so an emptied zone holds the skew of the others down.
func included(nodes nodeSet, constraint corev1.TopologySpreadConstraint, list []filterFailure) nodeSet {
	bySelector := constraint.NodeAffinityPolicy == nil || *constraint.NodeAffinityPolicy == corev1.NodeInclusionPolicyHonor
	byTaint := constraint.NodeTaintsPolicy != nil && *constraint.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor
	for _, o := range list {
		if bySelector && (o.Cause == Selector || o.Cause == NodeAffinity) || byTaint && (o.Cause == Taint || o.Cause == Cordon) {
			nodes.drop(o.nodes)
		}
	}
	return nodes
}
