package move

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
)

// littleWork is the most that a Job's pod may lose by an eviction that nobody has asked for.
const littleWork = time.Minute

// SparesJobs reports whether the drain ends a pod of the workload's Jobs only where that costs next to nothing.
func (r Rules) SparesJobs(w *cluster.Workload) bool {
	return r.Wave.Action.WaitForJobs == nil && !r.waives(checks.JobInterrupted, w)
}

// hasWorkToLose reports whether the pod is a Job's, and its eviction would throw work away or fail the Job.
func (r Rules) hasWorkToLose(s *cluster.Snapshot, pod *cluster.Pod) bool {
	retries, counted := s.JobRetries(pod)
	return counted && (!r.cheapToEnd(s, pod) || retries < r.siblingsToEnd(s, pod))
}

func (r Rules) cheapToEnd(s *cluster.Snapshot, pod *cluster.Pod) bool {
	// The main containers wait with this reason while an init container is at work.
	unstarted := pod.Phase == corev1.PodPending && pod.Waiting != "PodInitializing"
	littleLost := unstarted || Age(pod, r.Now) < littleWork || pod.Annotations[conventions.SafeToEvict] == "true"
	// One that shares a claim could move only together with the others, while its end frees them.
	return s.Stuck(pod) || littleLost && len(s.ClaimGroupOf(pod).Pods) == 0
}

// siblingsToEnd counts the pods of the pod's Job on the wave's nodes that are cheap to end, itself included. Each eviction uses up a retry.
func (r Rules) siblingsToEnd(s *cluster.Snapshot, pod *cluster.Pod) int {
	siblings := 1
	for _, other := range s.PodsOf(s.WorkloadOf(pod).Ref) {
		if other.Owner == pod.Owner && other.Name != pod.Name && other.Placed() && slices.Contains(r.Wave.Nodes, other.Node) && r.cheapToEnd(s, other) {
			siblings++
		}
	}
	return siblings
}

// Age is how long the pod has run by that time.
func Age(pod *cluster.Pod, now time.Time) time.Duration {
	if pod.Started.IsZero() {
		return 0
	}
	return max(0, now.Sub(pod.Started).Truncate(time.Second))
}
