package cluster

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// service is a Service that sends traffic to the pods that it selects.
type service struct {
	selector labels.Set
	// indexed is one label of the selector.
	indexed label
}

func trimService(s *corev1.Service) *service {
	if len(s.Spec.Selector) == 0 || s.Spec.Type == corev1.ServiceTypeExternalName {
		return nil
	}
	key := slices.Min(slices.Collect(maps.Keys(s.Spec.Selector)))
	return &service{selector: s.Spec.Selector, indexed: label{s.Namespace, key, s.Spec.Selector[key]}}
}

func (s *Snapshot) reindexService(before, after *service) {
	if before != nil {
		s.servicesByLabel.drop(before.indexed, before)
	}
	if after != nil {
		s.servicesByLabel.add(after.indexed, after)
	}
}

// BehindService reports whether a Service selects the pod.
func (s *Snapshot) BehindService(pod *Pod) bool {
	for key, value := range pod.Labels {
		for svc := range s.servicesByLabel[label{pod.Namespace, key, value}] {
			if labels.ValidatedSetSelector(svc.selector).Matches(labels.Set(pod.Labels)) {
				return true
			}
		}
	}
	return false
}

func hasPreStop(spec *corev1.PodSpec) bool {
	return slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool { return c.Lifecycle != nil && c.Lifecycle.PreStop != nil })
}

func hasPorts(spec *corev1.PodSpec) bool {
	return slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool { return len(c.Ports) > 0 })
}
