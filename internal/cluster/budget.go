package cluster

import (
	"cmp"
	"maps"
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Budget is a PodDisruptionBudget.
type Budget struct {
	Namespace, Name string
	// Rule reads like "minAvailable 1".
	Rule string
	// MinAvailable and MaxUnavailable are its spec; at most one is set.
	MinAvailable, MaxUnavailable *intstr.IntOrString
	// Allowed, Healthy, Desired and Expected are its status.
	Allowed, Healthy, Desired, Expected int
	// Observed is false until its controller has seen the current spec.
	Observed bool
	// SyncFailure is why its controller cannot work out its status, or empty. Until it can, the budget allows nothing and keeps its old counts.
	SyncFailure string
	// AlwaysAllowUnready is unhealthyPodEvictionPolicy: AlwaysAllow.
	AlwaysAllowUnready bool
	// Disrupted names the pods whose eviction the status already accounts for.
	Disrupted       []string
	ResourceVersion string
}

// Ref names the budget.
func (b *Budget) Ref() Ref { return Ref{KindBudget, b.Namespace, b.Name} }

// NeedsScale reports whether its rule depends on how many replicas the owners of its pods want.
func (b *Budget) NeedsScale() bool {
	return b.MaxUnavailable != nil || b.MinAvailable != nil && b.MinAvailable.Type == intstr.String
}

// ForbidsEvictions recognises a budget that is written to allow none, however many pods there are.
func (b *Budget) ForbidsEvictions() bool {
	const all = 100
	if b.MaxUnavailable != nil {
		return scaled(b.MaxUnavailable, all, true) == 0
	}
	return b.MinAvailable == nil || b.MinAvailable.Type == intstr.String && scaled(b.MinAvailable, all, true) >= all
}

type budget struct {
	Budget
	selector labels.Selector
	// required has the labels that every selected pod carries, in a fixed order.
	required []label
}

// label is one pod label within a namespace. With no key it stands for the whole namespace.
type label struct{ namespace, key, value string }

func trimBudget(p *policyv1.PodDisruptionBudget) *budget {
	policy := p.Spec.UnhealthyPodEvictionPolicy
	b := &budget{Budget: Budget{
		Namespace: p.Namespace, Name: p.Name, ResourceVersion: p.ResourceVersion,
		Rule: "no minAvailable or maxUnavailable", MinAvailable: p.Spec.MinAvailable, MaxUnavailable: p.Spec.MaxUnavailable,
		Allowed: int(p.Status.DisruptionsAllowed), Healthy: int(p.Status.CurrentHealthy),
		Desired: int(p.Status.DesiredHealthy), Expected: int(p.Status.ExpectedPods),
		Observed:           p.Status.ObservedGeneration >= p.Generation,
		AlwaysAllowUnready: policy != nil && *policy == policyv1.AlwaysAllow,
		Disrupted:          slices.Sorted(maps.Keys(p.Status.DisruptedPods)),
	}}
	if c := meta.FindStatusCondition(p.Status.Conditions, policyv1.DisruptionAllowedCondition); c != nil && c.Reason == policyv1.SyncFailedReason {
		b.SyncFailure = cmp.Or(c.Message, c.Reason)
	}
	switch {
	case b.MaxUnavailable != nil:
		b.Rule = "maxUnavailable " + b.MaxUnavailable.String()
	case b.MinAvailable != nil:
		b.Rule = "minAvailable " + b.MinAvailable.String()
	}

	// As for the eviction API, a missing or invalid selector takes no pod, and an empty one takes all.
	var err error
	b.selector, err = metav1.LabelSelectorAsSelector(p.Spec.Selector)
	if err != nil {
		b.selector = labels.Nothing()
	}
	requirements, _ := b.selector.Requirements()
	for _, r := range requirements {
		if value, ok := b.selector.RequiresExactMatch(r.Key()); ok {
			b.required = append(b.required, label{p.Namespace, r.Key(), value})
		}
	}
	if len(b.required) == 0 {
		b.required = []label{{namespace: p.Namespace}}
	}
	return b
}
