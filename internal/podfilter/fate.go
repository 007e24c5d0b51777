package precheck

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// drainLabel is how a pod tells Cluster API's drain, and this one, to skip it or to wait for it.
const drainLabel = "cluster.x-k8s.io/drain"

// Fate is what a drain does with one pod.
type Fate struct {
	// Leaves says that the drain waits until the pod is off the node, or has finished.
	Leaves bool
	// After is how long the pod is left alone first: its tolerationSeconds, or waitForJobs.
	After time.Duration
	// Completes says that it is never evicted, only waited for (cluster.x-k8s.io/drain: wait-completed).
	Completes bool
	// Surge says that it moves by a rollout restart of its Deployment.
	Surge bool
	// Why is a phrase for the operator.
	Why string
}

// FateOf decides what a drain does with a pod on its node, for the preview and the drain alike.
func FateOf(p *plan.Plan, drain plan.Step, s *cluster.Snapshot, pod *cluster.Pod) Fate {
	return fateIn(p, drain, s, s.WorkloadOf(pod), pod)
}

// fateIn is FateOf for a pod that the snapshot may not hold, such as a predicted replacement.
func fateIn(p *plan.Plan, drain plan.Step, s *cluster.Snapshot, w *cluster.Workload, pod *cluster.Pod) Fate {
	bears := toleranceOf(pod.Spec, p.Taints, drain.Effect)
	switch {
	case pod.Finished():
		return Fate{Why: "has finished"}
	case pod.Mirror:
		return Fate{Why: "is a static pod"}
	case pod.Daemon():
		return Fate{Why: "belongs to a DaemonSet"}
	case pod.Labels[drainLabel] == "skip":
		return Fate{Why: "is labelled " + drainLabel + "=skip"}
	case bears.forever && !drain.EvictAll:
		return Fate{Why: "tolerates the taint"}
	case pod.Terminating:
		return Fate{Leaves: true, Why: "is terminating"}
	case pod.Labels[drainLabel] == "wait-completed" && (!runsForEver(pod) || waiver.For(p, checks.DoNotEvict, w) == nil):
		return Fate{Leaves: true, Completes: true, Why: "is labelled " + drainLabel + "=wait-completed"}
	}

	fate := Fate{Leaves: true, Why: "does not tolerate the taint", Surge: drain.Surge && surges(s, w, pod)}
	if drain.EvictAll {
		fate.Why = "leaves with every other pod"
	}
	if bears.lasts > 0 {
		fate.After, fate.Why = bears.lasts, "tolerates the taint for "+words.Duration(bears.lasts)
	}
	if jobPod(pod) && drain.WaitForJobs > fate.After {
		fate.After, fate.Why = drain.WaitForJobs, "has "+words.Duration(drain.WaitForJobs)+" to finish its Job"
	}
	return fate
}

// surges reports whether a rollout restart would move the pod with no gap. A volume
// that attaches to one node at a time would keep the new pod waiting for the old one.
func surges(s *cluster.Snapshot, w *cluster.Workload, pod *cluster.Pod) bool {
	exclusive := func(name string) bool {
		claim := s.Claim(pod.Namespace, name)
		return claim != nil && !slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany) &&
			!slices.Contains(claim.Spec.AccessModes, corev1.ReadOnlyMany)
	}
	return w.Surges && w.DesiredReplicas == 1 && !w.Deleted && !slices.ContainsFunc(pod.Claims, exclusive)
}

// Remaining lists the unfinished pods on the node, other than DaemonSet and mirror
// pods, that the step would hit: a drain's NoExecute taint (now or after tolerationSeconds), or a run's reboot.
func Remaining(p *plan.Plan, step plan.Step, s *cluster.Snapshot, node string) []*cluster.Pod {
	var hit []*cluster.Pod
	for _, pod := range s.PodsOn(node) {
		if stepHits(p, step, pod) {
			hit = append(hit, pod)
		}
	}
	return hit
}

func stepHits(p *plan.Plan, step plan.Step, pod *cluster.Pod) bool {
	if pod.Finished() || pod.Mirror || pod.Daemon() {
		return false
	}
	return step.Reboot || step.Effect == corev1.TaintEffectNoExecute && !toleranceOf(pod.Spec, p.Taints, step.Effect).forever
}

// runsForEver reports whether the pod's owner is of a kind whose pods must have restartPolicy Always.
func runsForEver(pod *cluster.Pod) bool {
	return slices.Contains([]string{cluster.KindReplicaSet, cluster.KindStatefulSet, cluster.KindReplicationController}, pod.Owner.Kind)
}

func jobPod(pod *cluster.Pod) bool { return pod.Owner.Kind == cluster.KindJob }
