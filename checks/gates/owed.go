package gates

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/taintctl/taintctl/internal/cluster"
)

// Owed is what a workload must come back to.
type Owed struct {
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

// Owed compares the workload with its baseline. A custom controller wants as many pods as it had, less those that finished or that it removed itself.
func (b *Baseline) Owed(s *cluster.Snapshot, w *cluster.Workload) (o Owed) {
	if !w.Replicated() || s.LostOwnerPod(w.Ref) {
		return o
	}
	pods, known, live := b.replicas(s, w), b.pods[w.Ref], 0
	for _, pod := range pods {
		if k, seen := known[pod.UID]; seen && !k.asked && !k.ended && pod.Phase == corev1.PodFailed && !pod.RunsOnce {
			o.Failed++
		}
		if pod.Finished() {
			continue
		}
		o.Replicas = append(o.Replicas, pod)
		if pod.Terminating {
			continue
		}
		live++
		if k := known[pod.UID]; k.original && k.ready && !k.asked && !pod.Ready {
			o.Bystanders = append(o.Bystanders, pod)
		}
	}
	o.Ready = b.Ready[w.String()]
	if w.DesiredReplicas >= 0 {
		o.Wanted, o.Ready, o.Failed = w.DesiredReplicas, min(o.Ready, w.DesiredReplicas), 0
		return o
	}
	had := b.Custom[w.String()].Pods
	removed, removedReady := removedByOwner(known, pods)
	// A pod that the controller has made again was not removed.
	removed = min(removed, max(0, had-live))
	o.Live, o.Ready = had-removed, max(0, o.Ready-min(removedReady, removed))
	o.Wanted, o.Removed, o.Failed = max(o.Live, live), removed, min(o.Failed, removed)
	return o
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
	if w.DesiredReplicas >= 0 {
		return s.PodsOf(w.Ref)
	}
	runsOnce := b.Custom[w.String()].RunsOnce
	return slices.DeleteFunc(s.PodsOf(w.Ref), func(pod *cluster.Pod) bool {
		role := s.RoleOf(pod)
		return role != cluster.Replica && (role != cluster.RunOnce || !runsOnce)
	})
}

// Workload looks up a workload that the run has touched. A custom controller is known only by its pods, and is still owed them when it has none.
func (b *Baseline) Workload(s *cluster.Snapshot, ref cluster.Ref) *cluster.Workload {
	w := s.Workload(ref)
	if _, custom := b.Custom[ref.String()]; w == nil && custom {
		return &cluster.Workload{Ref: ref, Top: ref, DesiredReplicas: -1, MaxUnavailable: 1}
	}
	return w
}
