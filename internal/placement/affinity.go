package placement

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
)

func affinityTerms(spec *cluster.Spec) []corev1.PodAffinityTerm {
	if spec.Affinity == nil || spec.Affinity.PodAffinity == nil {
		return nil
	}
	return spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

func antiAffinityTerms(spec *cluster.Spec) []corev1.PodAffinityTerm {
	if spec.Affinity == nil || spec.Affinity.PodAntiAffinity == nil {
		return nil
	}
	return spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// affinity adds, for each term, the nodes whose domain has none of the pods that this one must be near.
func (c *company) affinity(list []obstacle, pod *cluster.Pod) []obstacle {
	terms := affinityTerms(pod.Spec)
	if len(terms) == 0 {
		return list
	}
	friends := c.wishesOf(pod).friends
	// The first of a set of pods that want one another may go anywhere, or none could ever start.
	first := friends.matches(c.snapshot, pod)
	for _, term := range terms {
		first = first && len(friends.census(c.nodes, term.TopologyKey, c.nodes.all).pods) == 0
	}
	for _, term := range terms {
		census := friends.census(c.nodes, term.TopologyKey, c.nodes.all)
		nodes := census.topology.unlabelled
		if !first {
			nodes = c.nodes.allBut(census.over(0))
		}
		list = append(list, obstacle{Refusal: Refusal{Cause: PodAffinity, Subject: term.TopologyKey}, nodes: nodes, culprits: friends})
	}
	return list
}

// antiAffinity adds the nodes whose domain has a pod that this one shuns, or that shuns this one.
func (c *company) antiAffinity(list []obstacle, pod *cluster.Pod) []obstacle {
	start := len(list)
	add := func(t *tally, key string) {
		if len(t.on) > 0 {
			nodes := t.census(c.nodes, key, c.nodes.all).over(0)
			list = append(list, obstacle{Refusal: Refusal{Cause: AntiAffinity, Subject: key}, nodes: nodes, culprits: t})
		}
	}
	if terms := antiAffinityTerms(pod.Spec); len(terms) > 0 {
		for i, foes := range c.wishesOf(pod).foes {
			add(foes, terms[i].TopologyKey)
		}
	}
	for t := range c.carrierIndex.near(pod) {
		if t.matches(c.snapshot, pod) {
			add(t, t.topologyKey)
		}
	}
	slices.SortFunc(list[start:], func(a, b obstacle) int { return cmp.Compare(a.Subject, b.Subject) })
	return list
}

// Clings reports whether the pod's required affinity is to pods like itself. While one of them is left, no other can leave its domain.
func (m *Model) Clings(pod *cluster.Pod) bool {
	if len(affinityTerms(pod.Spec)) == 0 {
		return false
	}
	m.load()
	return m.company.wishesOf(pod).friends.matches(m.snapshot, pod)
}
