package gates

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/taintctl/taintctl/internal/cluster"
)

// Expectation is what a workload must come back to.
type Expectation struct {
	// Replicas are its unfinished ones, as they are now.
	Replicas []*cluster.Pod
	// Wanted is how many it should have, and Ready how many of them must be available.
	Wanted, Ready int
	// Live is how many pods a custom controller must have, Ready or not. It is 0 for any other.
	Live int
	// Removed counts the pods that Wanted leaves out because they have finished or gone unasked, and Failed those of them that were meant to run for ever, and failed.
	Removed, Failed int
	// Bystanders are the replicas that have ceased to be Ready though the run never asked to move them.
	Bystanders []*cluster.Pod
}

// Expectation compares the workload with its baseline. A custom controller wants as many pods as it had, less those that finished or that it removed itself.
func (b *Baseline) Expectation(s *cluster.Snapshot, w *cluster.Workload) (e Expectation) {
	if !w.Replicated() || s.LostOwnerPod(w.Ref) {
		return e
	}
	pods, known, live := b.replicas(s, w), b.pods[w.Ref], 0
	for _, pod := range pods {
		if k, seen := known[pod.UID]; seen && !k.asked && !k.ended && pod.Phase == corev1.PodFailed && !pod.RunsOnce {
			e.Failed++
		}
		if pod.Finished() {
			continue
		}
		e.Replicas = append(e.Replicas, pod)
		if pod.Terminating {
			continue
		}
		live++
		if k := known[pod.UID]; k.original && k.ready && !k.asked && !pod.Ready {
			e.Bystanders = append(e.Bystanders, pod)
		}
	}
	e.Ready = b.Ready[w.String()]
	if w.DesiredReplicas >= 0 {
		e.Wanted, e.Ready, e.Failed = w.DesiredReplicas, min(e.Ready, w.DesiredReplicas), 0
		return e
	}
	had := b.Custom[w.String()].Pods
	removed, removedReady := removedByOwner(known, pods)
	// A pod that the controller has made again was not removed.
	removed = min(removed, max(0, had-live))
	e.Live, e.Ready = had-removed, max(0, e.Ready-min(removedReady, removed))
	e.Wanted, e.Removed, e.Failed = max(e.Live, live), removed, min(e.Failed, removed)
	return e
}

// removedByOwner counts the pods that have finished or gone without being asked to, and those of them that had been Ready.
func removedByOwner(known map[types.UID]knownPod, pods []*cluster.Pod) (all, ready int) {
	running := map[types.UID]bool{}
	for _, pod := range pods {
		running[pod.UID] = !pod.Finished()
		// A replacement that has run to its end.
		if _, seen := known[pod.UID]; !seen && pod.Phase == corev1.PodSucceeded && !pod.Terminating {
			all, ready = all+1, ready+1
		}
	}
	for uid, k := range known {
		if !running[uid] && !k.asked && !k.ended {
			all++
			if k.ready {
				ready++
			}
		}
	}
	return all, ready
}

// replicas lists the pods that count for the workload, finished ones included.
func (b *Baseline) replicas(s *cluster.Snapshot, w *cluster.Workload) []*cluster.Pod {
	if w.Grouped {
		return s.ReplicasOf(w.Ref)
	}
	if w.DesiredReplicas >= 0 {
		return s.PodsOf(w.Ref)
	}
	runsOnce := b.Custom[w.String()].RunsOnce
	return slices.DeleteFunc(s.PodsOf(w.Ref), func(pod *cluster.Pod) bool {
		role := s.RoleOf(pod)
		return role != cluster.Replica && (role != cluster.RunOnce || !runsOnce)
	})
}

// Workload looks up a workload that the run has touched. A custom controller is known only by its pods, and is still expected to have them when it has none.
func (b *Baseline) Workload(s *cluster.Snapshot, ref cluster.Ref) *cluster.Workload {
	w := s.Workload(ref)
	if _, custom := b.Custom[ref.String()]; w == nil && custom {
		return &cluster.Workload{Ref: ref, Top: ref, DesiredReplicas: -1, MaxUnavailable: 1}
	}
	return w
}
