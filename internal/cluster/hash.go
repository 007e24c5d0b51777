package cluster

import (
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// NeedsHash reports whether a Service, a budget or a NetworkPolicy may select the pod by its pod-template-hash.
func (s *Snapshot) NeedsHash(pod *Pod) bool {
	if s.Lacks(Services) || s.Lacks(NetworkPolicies) {
		return true
	}
	for key, policy := range s.hashPolicies.items {
		if key.Namespace == pod.Namespace || policy.acrossNamespaces {
			return true
		}
	}
	if slices.ContainsFunc(s.services.of(pod), func(svc *Service) bool { return svc.Selector.Has(hashLabel) }) {
		return true
	}
	return !slices.Equal(s.BudgetsOf(pod), s.BudgetsOf(&Pod{Namespace: pod.Namespace, Labels: withoutHash(pod.Labels)}))
}

// LabelsOnceReleased returns those that the pod keeps when it is released.
func (s *Snapshot) LabelsOnceReleased(pod *Pod) labels.Set {
	if s.NeedsHash(pod) {
		return pod.Labels
	}
	return withoutHash(pod.Labels)
}

func withoutHash(podLabels map[string]string) labels.Set {
	kept := labels.Merge(podLabels, nil)
	delete(kept, hashLabel)
	return kept
}

// hashPolicy is a NetworkPolicy that selects pods by their pod-template-hash. No other is kept.
type hashPolicy struct{ acrossNamespaces bool }

func trimNetworkPolicy(p *networkingv1.NetworkPolicy) *hashPolicy {
	var peers []networkingv1.NetworkPolicyPeer
	for _, rule := range p.Spec.Ingress {
		peers = append(peers, rule.From...)
	}
	for _, rule := range p.Spec.Egress {
		peers = append(peers, rule.To...)
	}
	peers = slices.DeleteFunc(peers, func(peer networkingv1.NetworkPolicyPeer) bool { return !selectsOnHash(peer.PodSelector) })
	if len(peers) == 0 && !selectsOnHash(&p.Spec.PodSelector) {
		return nil
	}
	return &hashPolicy{acrossNamespaces: slices.ContainsFunc(peers, func(peer networkingv1.NetworkPolicyPeer) bool { return peer.NamespaceSelector != nil })}
}

func selectsOnHash(selector *metav1.LabelSelector) bool {
	if selector == nil {
		return false
	}
	return labels.Set(selector.MatchLabels).Has(hashLabel) ||
		slices.ContainsFunc(selector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool { return r.Key == hashLabel })
}
