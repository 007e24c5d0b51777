package cluster

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
)

// KindService is the kind in a Service's Ref.
const KindService = "Service"

// Service is one that sends traffic to the pods that it selects.
type Service struct {
	Ref
	Selector labels.Set
	// ignoresReadiness is its publishNotReadyAddresses.
	ignoresReadiness bool
}

func trimService(s *corev1.Service) *Service {
	if len(s.Spec.Selector) == 0 || s.Spec.Type == corev1.ServiceTypeExternalName {
		return nil
	}
	return &Service{Ref: Ref{KindService, s.Namespace, s.Name}, Selector: s.Spec.Selector, ignoresReadiness: s.Spec.PublishNotReadyAddresses}
}

// selects is false for a nil Service, which is one that has been deleted.
func (svc *Service) selects(podLabels map[string]string) bool {
	return svc != nil && labels.ValidatedSetSelector(svc.Selector).Matches(labels.Set(podLabels))
}

// serviceTable has the Services, and finds those of a pod and the pods of one.
type serviceTable struct {
	table[Service]
	byLabel index[label, *Service]

	// owners has, for each Service, at least the direct owners of its pods. That takes far less memory than the pods would.
	// The first reader fills it, and each pod adds to it. unfilled has the Services that have come since, until they are asked for.
	ownersMu sync.Mutex
	owners   index[*Service, Ref]
	unfilled sets.Set[*Service]
}

// reindexService indexes each Service under the label of its selector that the fewest others use.
func (t *serviceTable) reindexService(before, after *Service) {
	if t.owners != nil {
		delete(t.owners, before)
		t.unfilled.Insert(after).Delete(before, nil)
	}
	if before != nil {
		for key, value := range before.Selector {
			t.byLabel.drop(label{before.Namespace, key, value}, before)
		}
	}
	if after != nil {
		labelled := func(key string) label { return label{after.Namespace, key, after.Selector[key]} }
		rarest := slices.MinFunc(slices.Collect(maps.Keys(after.Selector)), func(a, b string) int {
			return len(t.byLabel[labelled(a)]) - len(t.byLabel[labelled(b)])
		})
		t.byLabel.add(labelled(rarest), after)
	}
}

// notePod keeps owners up to date, if it has been filled.
func (t *serviceTable) notePod(pod *Pod) {
	if t.owners == nil {
		return
	}
	for _, svc := range t.of(pod) {
		t.owners.add(svc, pod.ownerOrSelf())
	}
}

func (t *serviceTable) of(pod *Pod) []*Service {
	var found []*Service
	for key, value := range pod.Labels {
		for svc := range t.byLabel[label{pod.Namespace, key, value}] {
			if svc.selects(pod.Labels) {
				found = append(found, svc)
			}
		}
	}
	return found
}

// ownersBehind lists at least the direct owners of the Service's pods.
func (s *Snapshot) ownersBehind(svc *Service) []Ref {
	t := &s.services
	t.ownersMu.Lock()
	defer t.ownersMu.Unlock()
	if t.owners == nil {
		t.owners, t.unfilled = index[*Service, Ref]{}, sets.New[*Service]()
		for pod := range s.Pods() {
			t.notePod(pod)
		}
	}
	if t.unfilled.Has(svc) {
		t.unfilled.Delete(svc)
		for pod := range s.Pods() {
			if pod.Namespace == svc.Namespace && svc.selects(pod.Labels) {
				t.owners.add(svc, pod.ownerOrSelf())
			}
		}
	}
	return slices.SortedFunc(maps.Keys(t.owners[svc]), compareRefs)
}

// ServicesOf lists the Services that select the pod.
func (s *Snapshot) ServicesOf(pod *Pod) []*Service {
	return slices.SortedFunc(slices.Values(s.services.of(pod)), func(a, b *Service) int { return compareRefs(a.Ref, b.Ref) })
}

// BehindService reports whether a Service selects the pod.
func (s *Snapshot) BehindService(pod *Pod) bool { return len(s.services.of(pod)) > 0 }

// CanHandOver reports whether a Service would send to the other pod in place of this one, if this one were not Ready.
func (s *Snapshot) CanHandOver(pod, other *Pod) bool {
	return slices.ContainsFunc(s.services.of(pod), func(svc *Service) bool { return !svc.ignoresReadiness && svc.selects(other.Labels) })
}

// ReplicasBehind lists the unfinished replicas that the Service selects. It leaves out the members of groups, which count only as a whole.
func (s *Snapshot) ReplicasBehind(svc *Service) []*Pod {
	var pods []*Pod
	for _, owner := range s.ownersBehind(svc) {
		for _, pod := range s.podsByOwner.list(owner) {
			if svc.selects(pod.Labels) && !pod.Finished() && s.RoleOf(pod) == Replica && !s.WorkloadOf(pod).Grouped {
				pods = append(pods, pod)
			}
		}
	}
	return pods
}

// SelectsNext reports whether the Service selects every pod that the workload makes from now on, as far as its templates show.
func (s *Snapshot) SelectsNext(svc *Service, w *Workload) bool {
	if w.Template == nil || !svc.selects(w.Template.Labels) {
		return false
	}
	return !slices.ContainsFunc(s.members(w.Ref)[1:], func(ref Ref) bool {
		set := s.controller(ref)
		return set != nil && set.desiredReplicas > 0 && !svc.selects(set.template.labels)
	})
}

// Mirrors reports whether the Service has all the workload's pods and no other replica. Whatever keeps the one available then keeps the other.
func (s *Snapshot) Mirrors(svc *Service, w *Workload) bool {
	// An operator may take a label off a pod that its template gave it.
	unselected := func(pod *Pod) bool { return !pod.Finished() && !svc.selects(pod.Labels) }
	return s.SelectsNext(svc, w) && !slices.ContainsFunc(s.PodsOf(w.Ref), unselected) && !slices.ContainsFunc(s.ownersBehind(svc), func(owner Ref) bool {
		return s.podsByOwner[owner] != nil && s.WorkloadRef(owner) != w.Ref && s.workload(s.WorkloadRef(owner)).Replicated()
	})
}

func hasPreStop(spec *corev1.PodSpec) bool {
	return slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool { return c.Lifecycle != nil && c.Lifecycle.PreStop != nil })
}

func hasPorts(spec *corev1.PodSpec) bool {
	return slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool { return len(c.Ports) > 0 })
}
