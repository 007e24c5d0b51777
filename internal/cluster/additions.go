package cluster

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"
)

// Additions are what admission adds to a pod that bears on where it can run.
type Additions struct {
	// Requests has the totals that it raises.
	Requests     corev1.ResourceList
	NodeSelector map[string]string
	Tolerations  []corev1.Toleration
}

// AdditionsOf compares a pod before and after admission.
func AdditionsOf(sent, admitted *corev1.Pod) Additions {
	requests := func(pod *corev1.Pod) corev1.ResourceList {
		return resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	}
	all := Additions{Requests: requests(admitted), NodeSelector: admitted.Spec.NodeSelector, Tolerations: admitted.Spec.Tolerations}
	return all.beyond(&Spec{Requests: requests(sent), NodeSelector: sent.Spec.NodeSelector, Tolerations: sent.Spec.Tolerations})
}

// beyond leaves out what the spec has already.
func (a Additions) beyond(s *Spec) Additions {
	out := Additions{Requests: maps.Clone(a.Requests), NodeSelector: maps.Clone(a.NodeSelector)}
	maps.DeleteFunc(out.Requests, func(name corev1.ResourceName, amount resource.Quantity) bool {
		return amount.Cmp(s.Requests[name]) <= 0
	})
	maps.DeleteFunc(out.NodeSelector, func(key, value string) bool { return s.NodeSelector[key] == value })
	for _, toleration := range a.Tolerations {
		if !slices.ContainsFunc(s.Tolerations, func(has corev1.Toleration) bool { return has.MatchToleration(&toleration) }) {
			out.Tolerations = append(out.Tolerations, toleration)
		}
	}
	return out
}

// With returns the spec with the additions. It is the same one if it has them all.
func (s *Spec) With(additions Additions) *Spec {
	added := additions.beyond(s)
	if len(added.Requests)+len(added.NodeSelector)+len(added.Tolerations) == 0 {
		return s
	}
	out := *s
	out.NodeSelector = labels.Merge(s.NodeSelector, added.NodeSelector)
	out.Tolerations = slices.Concat(s.Tolerations, added.Tolerations)
	out.Requests = corev1.ResourceList{}
	maps.Copy(out.Requests, s.Requests)
	maps.Copy(out.Requests, added.Requests)
	return &out
}

// ContainersAdded names the containers, init containers too, that only the second spec has.
func ContainersAdded(before, after *corev1.PodSpec) []string {
	var names []string
	for _, c := range slices.Concat(after.InitContainers, after.Containers) {
		if containerNamed(before.InitContainers, c.Name) == nil && containerNamed(before.Containers, c.Name) == nil {
			names = append(names, c.Name)
		}
	}
	return names
}
