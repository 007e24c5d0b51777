package cluster

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
)

// quota is a ResourceQuota's spec. Its status is not kept: quotas are not watched, so their use is counted from the pods.
type quota struct {
	namespace, name string
	hard            corev1.ResourceList
	scopes          []corev1.ScopedResourceSelectorRequirement
}

func trimQuota(q *corev1.ResourceQuota) *quota {
	out := &quota{namespace: q.Namespace, name: q.Name, hard: q.Spec.Hard}
	for _, scope := range q.Spec.Scopes {
		out.scopes = append(out.scopes, corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists})
	}
	if q.Spec.ScopeSelector != nil {
		out.scopes = append(out.scopes, q.Spec.ScopeSelector.MatchExpressions...)
	}
	return out
}

func (s *Snapshot) reindexQuota(before, after *quota) {
	if before != nil {
		s.quotasIn.drop(before.namespace, before)
	}
	if after != nil {
		s.quotasIn.add(after.namespace, after)
	}
	s.quotaUse = nil
}

func (s *Snapshot) forgetQuotaUse(namespace string) {
	if len(s.quotasIn[namespace]) > 0 {
		s.quotaUse = nil
	}
}

// limits are a pod's own, summed over its containers: CPU in millicores, and memory in bytes.
type limits struct{ cpu, memory int64 }

func limitsOf(spec *corev1.PodSpec) limits {
	hasLimits := func(c corev1.Container) bool { return len(c.Resources.Limits) > 0 }
	if spec.Resources == nil && !slices.ContainsFunc(spec.Containers, hasLimits) {
		return limits{}
	}
	total := resourcehelper.PodLimits(&corev1.Pod{Spec: *spec}, resourcehelper.PodResourcesOptions{})
	return limits{cpu: total.Cpu().MilliValue(), memory: total.Memory().Value()}
}

// covers reports whether the pod counts against the quota. A scope that the snapshot cannot judge is taken not to match.
func (q *quota) covers(pod *Pod) bool {
	bestEffort := pod.Spec.Requests.Cpu().IsZero() && pod.Spec.Requests.Memory().IsZero()
	for _, scope := range q.scopes {
		matches := scope.ScopeName == corev1.ResourceQuotaScopeNotTerminating ||
			scope.ScopeName == corev1.ResourceQuotaScopeBestEffort && bestEffort ||
			scope.ScopeName == corev1.ResourceQuotaScopeNotBestEffort && !bestEffort ||
			scope.ScopeName == corev1.ResourceQuotaScopePriorityClass && selectsClass(scope, pod.Spec.PriorityClass)
		if !matches {
			return false
		}
	}
	return true
}

func selectsClass(scope corev1.ScopedResourceSelectorRequirement, class string) bool {
	switch scope.Operator {
	case corev1.ScopeSelectorOpIn:
		return slices.Contains(scope.Values, class)
	case corev1.ScopeSelectorOpNotIn:
		return !slices.Contains(scope.Values, class)
	case corev1.ScopeSelectorOpDoesNotExist:
		return class == ""
	default:
		return class != ""
	}
}

// charge is what the pod takes of one of a quota's resources.
func charge(pod *Pod, name corev1.ResourceName) resource.Quantity {
	switch {
	case name == "count/pods", name == corev1.ResourcePods && !pod.Finished():
		return *resource.NewQuantity(1, resource.DecimalSI)
	case pod.Finished():
		return resource.Quantity{}
	case name == corev1.ResourceLimitsCPU:
		return *resource.NewMilliQuantity(pod.limits.cpu, resource.DecimalSI)
	case name == corev1.ResourceLimitsMemory:
		return *resource.NewQuantity(pod.limits.memory, resource.BinarySI)
	}
	return pod.Spec.Requests[requestOf(name)]
}

// requestOf is a pod's name for one of a quota's resources.
func requestOf(name corev1.ResourceName) corev1.ResourceName {
	return corev1.ResourceName(strings.TrimPrefix(string(name), corev1.DefaultResourceRequestsPrefix))
}

// quotaUse is what the pods take of one quota.
type quotaUse struct {
	// running is of all but the terminating pods, and settled of those that will be left once the moves under way are over.
	running, settled corev1.ResourceList
	terminating      []*Pod
}

func (q *quota) add(to corev1.ResourceList, pod *Pod) {
	if !q.covers(pod) {
		return
	}
	for name := range q.hard {
		sum := to[name].DeepCopy()
		sum.Add(charge(pod, name))
		to[name] = sum
	}
}

func (s *Snapshot) useOf(q *quota) *quotaUse {
	s.quotaUseMu.Lock()
	defer s.quotaUseMu.Unlock()
	if s.quotaUse != nil {
		return s.quotaUse[q]
	}
	s.quotaUse = map[*quota]*quotaUse{}
	for _, each := range s.quotas.items {
		s.quotaUse[each] = &quotaUse{running: corev1.ResourceList{}, settled: corev1.ResourceList{}}
	}
	for pod := range s.Pods() {
		// A ReplicaSet has replaced these already.
		passing := pod.Release != nil || pod.Terminating && pod.Owner.Kind == KindReplicaSet
		for each := range s.quotasIn[pod.Namespace] {
			use := s.quotaUse[each]
			if pod.Terminating {
				use.terminating = append(use.terminating, pod)
			} else {
				each.add(use.running, pod)
			}
			if !passing {
				each.add(use.settled, pod)
			}
		}
	}
	s.chargePodsToCome()
	return s.quotaUse[q]
}

// chargePodsToCome adds to the settled use the pods that ReplicaSets have yet to make, as far as the quota would admit them.
func (s *Snapshot) chargePodsToCome() {
	var limited []*controller
	for _, set := range s.controllers[KindReplicaSet].items {
		if set.desiredReplicas > 0 && len(s.quotasIn[set.ref.Namespace]) > 0 {
			limited = append(limited, set)
		}
	}
	slices.SortFunc(limited, func(a, b *controller) int { return compareRefs(a.ref, b.ref) })
	for _, set := range limited {
		for _, pod := range s.podsToCome(set) {
			if s.exceededQuota(pod, nil, func(q *quota) corev1.ResourceList { return s.quotaUse[q].settled.DeepCopy() }) != "" {
				break
			}
			for each := range s.quotasIn[pod.Namespace] {
				each.add(s.quotaUse[each].settled, pod)
			}
		}
	}
}

// ExceedsQuota recognises a ResourceQuota's refusal of a pod that it has no room for. The refusal has no reason of its own.
func ExceedsQuota(refusal string) bool { return strings.Contains(refusal, "exceeded quota") }

// podsToCome has a pod like each that the ReplicaSet has yet to make.
func (s *Snapshot) podsToCome(set *controller) []*Pod {
	live := slices.DeleteFunc(s.podsByOwner.list(set.ref), func(pod *Pod) bool { return pod.Terminating || pod.Finished() })
	missing := min(set.desiredReplicas-len(live), MaxDeclared)
	switch {
	case missing <= 0, set.deleting, set.createFailure != "" && !ExceedsQuota(set.createFailure):
		return nil
	case len(live) > 0:
		return slices.Repeat(live[:1], missing)
	}
	return slices.Repeat([]*Pod{s.templatePod(set)}, missing)
}

// QuotaShortOf names a ResourceQuota that has no room for another pod like this one, even once the moves under way are over. It is empty if all have.
func (s *Snapshot) QuotaShortOf(pod *Pod) string {
	return s.exceededQuota(pod, nil, func(q *quota) corev1.ResourceList { return s.useOf(q).settled.DeepCopy() })
}

// QuotaShortWithout names a ResourceQuota that has no room for the pod's replacement, even once the pod has gone.
// charged has what admission is known to charge for that replacement.
func (s *Snapshot) QuotaShortWithout(pod *Pod, charged corev1.ResourceList) string {
	if len(s.quotasIn[pod.Namespace]) == 0 {
		return ""
	}
	next := s.Replacement(pod)
	if next == nil {
		return ""
	}
	if owner := s.ownerOf(pod); owner != nil {
		next.limits = limits{cpu: max(pod.limits.cpu, owner.template.limits.cpu), memory: max(pod.limits.memory, owner.template.limits.memory)}
	}
	requests := corev1.ResourceList{}
	for name, amount := range charged {
		requests[requestOf(name)] = amount
	}
	if amount, known := charged[corev1.ResourceLimitsCPU]; known {
		next.limits.cpu = amount.MilliValue()
	}
	if amount, known := charged[corev1.ResourceLimitsMemory]; known {
		next.limits.memory = amount.Value()
	}
	next.Spec = next.Spec.With(Additions{Requests: requests})
	return s.exceededQuota(next, nil, func(q *quota) corev1.ResourceList {
		used, freed := s.useOf(q).settled.DeepCopy(), corev1.ResourceList{}
		q.add(freed, pod)
		for name, amount := range used {
			amount.Sub(freed[name])
			used[name] = amount
		}
		return used
	})
}

// QuotaShortNow names a ResourceQuota that has no room for another pod like this one now, beside those that are about to be made.
// The time is by the API server's clock.
func (s *Snapshot) QuotaShortNow(pod *Pod, coming []*Pod, now time.Time) string {
	return s.exceededQuota(pod, coming, func(q *quota) corev1.ResourceList {
		use := s.useOf(q)
		used := use.running.DeepCopy()
		for _, other := range use.terminating {
			// Kubernetes stops charging for a pod that is overdue by a further grace period.
			if now.Sub(other.Deletion.Due) <= time.Duration(other.GraceSeconds)*time.Second {
				q.add(used, other)
			}
		}
		return used
	})
}

func (s *Snapshot) exceededQuota(pod *Pod, coming []*Pod, usedOf func(*quota) corev1.ResourceList) string {
	var exceeded []string
	for q := range s.quotasIn[pod.Namespace] {
		if !q.covers(pod) {
			continue
		}
		used := usedOf(q)
		q.add(used, pod)
		for _, other := range coming {
			if other.Namespace == pod.Namespace {
				q.add(used, other)
			}
		}
		for name, hard := range q.hard {
			own := charge(pod, name)
			if !own.IsZero() && hard.Cmp(used[name]) < 0 {
				exceeded = append(exceeded, q.name)
			}
		}
	}
	if len(exceeded) == 0 {
		return ""
	}
	return slices.Min(exceeded)
}
