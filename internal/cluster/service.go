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
	// ignoresReadiness is its publishNotReadyAddresses.
	ignoresReadiness bool
}

func trimService(s *corev1.Service) *service {
	if len(s.Spec.Selector) == 0 || s.Spec.Type == corev1.ServiceTypeExternalName {
		return nil
	}
	key := slices.Min(slices.Collect(maps.Keys(s.Spec.Selector)))
	return &service{selector: s.Spec.Selector, indexed: label{s.Namespace, key, s.Spec.Selector[key]}, ignoresReadiness: s.Spec.PublishNotReadyAddresses}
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
func (s *Snapshot) BehindService(pod *Pod) bool { return len(s.servicesOf(pod)) > 0 }

// CanHandOver reports whether a Service would send to the other pod in place of this one, if this one were not Ready.
func (s *Snapshot) CanHandOver(pod, other *Pod) bool {
	return slices.ContainsFunc(s.servicesOf(pod), func(svc *service) bool { return !svc.ignoresReadiness && svc.selects(other) })
}

func (s *Snapshot) servicesOf(pod *Pod) []*service {
	var found []*service
	for key, value := range pod.Labels {
		for svc := range s.servicesByLabel[label{pod.Namespace, key, value}] {
			if svc.selects(pod) {
				found = append(found, svc)
			}
		}
	}
	return found
}

func (svc *service) selects(pod *Pod) bool {
	return labels.ValidatedSetSelector(svc.selector).Matches(labels.Set(pod.Labels))
}

func hasPreStop(spec *corev1.PodSpec) bool {
	return slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool { return c.Lifecycle != nil && c.Lifecycle.PreStop != nil })
}

func hasPorts(spec *corev1.PodSpec) bool {
	return slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool { return len(c.Ports) > 0 })
}
