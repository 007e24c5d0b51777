package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/taintctl/taintctl/internal/cluster"
)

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
func (c *company) spread(list []obstacle, pod *cluster.Pod) []obstacle {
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
	for i, peers := range c.wishesOf(pod).peers {
		if peers == nil {
			continue
		}
		constraint := pod.Spec.Spread[i]
		census := peers.census(c.nodes, constraint.TopologyKey, included(labelled.clone(), constraint, list))
		minDomains := 1
		if constraint.MinDomains != nil {
			minDomains = max(1, int(*constraint.MinDomains))
		}
		most := census.fewest(minDomains) + int(constraint.MaxSkew)
		if peers.matches(c.snapshot, pod) {
			most--
		}
		nodes := census.over(most).add(census.topology.unlabelled)
		list = append(list, obstacle{Refusal: Refusal{Cause: Spread, Subject: constraint.TopologyKey}, nodes: nodes, culprits: peers})
	}
	return list
}

// included applies the constraint's two policies. By default a tainted node still counts,
// so an emptied zone holds the skew of the others down.
func included(nodes nodeSet, constraint corev1.TopologySpreadConstraint, list []obstacle) nodeSet {
	bySelector := constraint.NodeAffinityPolicy == nil || *constraint.NodeAffinityPolicy == corev1.NodeInclusionPolicyHonor
	byTaint := constraint.NodeTaintsPolicy != nil && *constraint.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor
	for _, o := range list {
		if bySelector && (o.Cause == Selector || o.Cause == NodeAffinity) || byTaint && (o.Cause == Taint || o.Cause == Cordon) {
			nodes.drop(o.nodes)
		}
	}
	return nodes
}
