// Package podfilter says which pods a drain takes off a node, and at what pace. The pre-check predicts by these rules, and a run obeys them.
package podfilter

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// DrainLabel is how a pod tells Cluster API's drain, and this one, to skip it or to wait for it.
const DrainLabel = "cluster.x-k8s.io/drain"

// NotSelected is the Why of a pod that the drain's podSelector leaves out.
const NotSelected = "does not match the drain's podSelector"

// Fate is what a drain does with one pod.
type Fate struct {
	// Leaves says that the drain waits until the pod is off the node, or has finished.
	Leaves bool
	// After is how long the pod is left alone first: its tolerationSeconds, or waitForJobs.
	After time.Duration
	// Completes says that it is never evicted, only waited for.
	Completes bool
	// Follows says that it leaves only after the pod that owns it.
	Follows bool
	// Deleted says that Kubernetes deletes it, since its node is declared out of service.
	Deleted bool
	// Surge says that it moves by a rollout restart of its Deployment.
	Surge bool
	// GracePeriod replaces the pod's own, unless it is nil.
	GracePeriod *time.Duration
	// Why is a phrase for the operator.
	Why string
}

// StopsWithin is the longest that the pod may take to stop.
func (f Fate) StopsWithin(pod *cluster.Pod) time.Duration {
	if f.GracePeriod != nil {
		return *f.GracePeriod
	}
	return seconds(pod.GraceSeconds)
}

// FateOf decides what a drain does with a pod of the workload. The snapshot need not hold the pod: it may be a predicted replacement.
func FateOf(p *plan.Plan, drain plan.Step, s *cluster.Snapshot, w *cluster.Workload, pod *cluster.Pod) Fate {
	taints := p.Taints
	if len(taints) == 0 {
		taints = []plan.Taint{{Key: corev1.TaintNodeUnschedulable}}
	}
	tolerance := ToleranceOf(pod.Spec, taints, drain.Effect)
	switch {
	case pod.Finished():
		return Fate{Why: "has finished"}
	case pod.Mirror:
		return Fate{Why: "is a static pod"}
	case pod.Daemon():
		return Fate{Why: "belongs to a DaemonSet"}
	case pod.Placeholder():
		return Fate{Why: "is a placeholder"}
	case pod.Helper():
		return Fate{Why: "runs a plan's command"}
	case drain.OutOfService && pod.Spec.Toleration(nodeedit.OutOfServiceTaint()) == nil:
		return Fate{Leaves: true, Deleted: true, Why: "is on a node that is out of service"}
	case drain.PodSelector != "" && !Matches(drain.PodSelector, pod.Labels):
		return Fate{Why: NotSelected}
	case pod.Labels[DrainLabel] == "skip":
		return Fate{Why: "is labelled " + DrainLabel + "=skip"}
	case tolerance.Forever && !drain.EvictAll:
		return Fate{Why: "tolerates the taint"}
	case pod.Terminating:
		return Fate{Leaves: true, GracePeriod: drain.GracePeriod, Why: "is terminating"}
	case pod.Labels[DrainLabel] == "wait-completed" && (!RunsForever(pod) || waiver.For(p, checks.DoNotEvict, w) == nil):
		return Fate{Leaves: true, Completes: true, Why: "is labelled " + DrainLabel + "=wait-completed"}
	}

	fate := Fate{Leaves: true, Why: "does not tolerate the taint", Surge: drain.Surge && CanSurge(s, w, pod)}
	if !fate.Surge {
		fate.GracePeriod = drain.GracePeriod
	}
	if drain.EvictAll {
		fate.Why = "leaves with every other pod"
	}
	if tolerance.Lasts > 0 {
		fate.After, fate.Why = tolerance.Lasts, "tolerates the taint for "+words.Duration(tolerance.Lasts)
	}
	switch role := s.RoleOf(pod); {
	case role == cluster.Dependent && ownerLeaves(p, drain, s, pod):
		fate.Follows, fate.Why = true, "leaves after the pod that owns it"
	case (role == cluster.RunOnce || role == cluster.Dependent && pod.RunsOnce) && drain.WaitForJobs > fate.After:
		fate.After, fate.Why = drain.WaitForJobs, "has "+words.Duration(drain.WaitForJobs)+" to finish"
		// Nothing would run a bare pod again, so it takes a waiver to end it.
		fate.Completes = pod.Owner == cluster.Ref{} && waiver.For(p, checks.UnmanagedPod, w) == nil
	}
	return fate
}

// Matches reports whether one of a drain's selectors matches the labels. An empty one matches all.
func Matches(selector string, set labels.Set) bool {
	parsed, err := labels.Parse(selector)
	return err == nil && parsed.Matches(set)
}

// ownerLeaves reports whether the drain takes the pod's owner, or the first of its owners that is no dependent itself.
func ownerLeaves(p *plan.Plan, drain plan.Step, s *cluster.Snapshot, pod *cluster.Pod) bool {
	const deepest = 8 // owner references can form a cycle
	for range deepest {
		if pod = s.OwnerPod(pod); s.RoleOf(pod) != cluster.Dependent {
			return FateOf(p, drain, s, s.WorkloadOf(pod), pod).Leaves
		}
	}
	return false
}

// CanSurge reports whether a rollout restart would move the pod with no gap. A volume
// that attaches to one node at a time would keep the new pod waiting for the old one, and a pod that is not Ready has no gap to avoid.
func CanSurge(s *cluster.Snapshot, w *cluster.Workload, pod *cluster.Pod) bool {
	exclusive := func(name string) bool {
		claim := s.Claim(pod.Namespace, name)
		return claim != nil && !slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany) &&
			!slices.Contains(claim.Spec.AccessModes, corev1.ReadOnlyMany)
	}
	return pod.Ready && w.Surges && w.DesiredReplicas == 1 && !w.Deleted && !slices.ContainsFunc(pod.Claims, exclusive)
}

// Hits reports whether the step would take the pod down: a drain's NoExecute taint (now or after tolerationSeconds),
// or a run that reboots or destroys the machine. Finished, DaemonSet and mirror pods do not count, and nor do placeholders.
func Hits(p *plan.Plan, step plan.Step, pod *cluster.Pod) bool {
	if pod.Finished() || pod.Mirror || pod.Daemon() || pod.Helper() {
		return false
	}
	return step.TakesDown() || step.Effect == corev1.TaintEffectNoExecute && !ToleranceOf(pod.Spec, p.Taints, step.Effect).Forever
}

// RunsForever reports whether the pod's owner is of a kind whose pods must have restartPolicy Always.
func RunsForever(pod *cluster.Pod) bool {
	return slices.Contains([]string{cluster.KindReplicaSet, cluster.KindStatefulSet, cluster.KindReplicationController}, pod.Owner.Kind)
}

// Tolerance is how long a pod tolerates a set of taints. The zero value is not at all.
type Tolerance struct {
	Forever bool
	Lasts   time.Duration
}

// ToleranceOf follows the taint eviction controller: for each taint the first matching
// toleration decides, and across taints the shortest time wins.
func ToleranceOf(spec *cluster.Spec, taints []plan.Taint, effect corev1.TaintEffect) Tolerance {
	shortest := Tolerance{Forever: true}
	for _, taint := range taints {
		t := spec.Toleration(taint.With(effect))
		if t == nil {
			return Tolerance{}
		}
		if effect != corev1.TaintEffectNoExecute || t.TolerationSeconds == nil {
			continue
		}
		if lasts := seconds(*t.TolerationSeconds); shortest.Forever || lasts < shortest.Lasts {
			shortest = Tolerance{Lasts: lasts}
		}
	}
	return shortest
}

// seconds reads a count from a pod's spec.
func seconds(count int64) time.Duration {
	// Far longer than any drain, and short enough not to overflow a Duration.
	const century = 100 * 365 * 24 * 60 * 60
	return time.Duration(min(max(count, 0), century)) * time.Second
}
