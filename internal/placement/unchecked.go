package placement

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
)

// Unchecked names, as phrases such as "a resource claim", the pod's constraints that are not modelled.
func (m *Model) Unchecked(pod *cluster.Pod) []string {
	var phrases []string
	spec := pod.Spec
	if spec.NodeName == "" && spec.SchedulerName != "" && spec.SchedulerName != corev1.DefaultSchedulerName {
		phrases = append(phrases, "the scheduler "+spec.SchedulerName)
	}
	if spec.ResourceClaims {
		phrases = append(phrases, "a resource claim")
	}
	for _, name := range pod.Claims {
		m.load()
		switch c := m.storage.judgedClaim(pod.Namespace, name); {
		case c.doubt != "":
			phrases = append(phrases, c.doubt)
		case c.fault != "" && !admitted(m.snapshot, pod):
			phrases = append(phrases, fmt.Sprintf("the claim %s, which %s", name, c.fault))
		}
	}
	byLabel := func(term corev1.PodAffinityTerm) bool {
		s := term.NamespaceSelector
		return s != nil && len(s.MatchLabels)+len(s.MatchExpressions) > 0
	}
	selectsNamespaces := slices.ContainsFunc(affinityTerms(spec), byLabel) || slices.ContainsFunc(antiAffinityTerms(spec), byLabel)
	if selectsNamespaces && m.snapshot.Lacks(cluster.Namespaces) {
		phrases = append(phrases, "a namespace selector, for want of namespaces")
	}
	return phrases
}
