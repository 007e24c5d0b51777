package move

import (
	"slices"
	"time"

	"github.com/taintctl/taintctl/internal/cluster"
)

// Settlement is what to do with a released pod whose drain is over.
type Settlement int

// The settlements.
const (
	// Wait is for a pod that can neither go nor be given back yet.
	Wait Settlement = iota
	// Finish evicts the pod.
	Finish
	// GiveBack makes it its ReplicaSet's again, which then deletes the replacement.
	GiveBack
)

// Settle decides for a released pod. The time is by the API server's clock.
//
// A ReplicaSet that gets a pod back deletes one that is not Ready. If all are Ready it may take one that had nothing to do with the move,
// and if an update has emptied it, it deletes the pod itself, even the last that serves.
func Settle(s *cluster.Snapshot, pod *cluster.Pod, now time.Time) Settlement {
	w, set := s.WorkloadOf(pod), s.ReplicaSetOf(pod)
	canGiveBack := pod.Release.Owner.Name != ""
	// A budget would refuse the eviction of the last pod, although its owner wants none.
	if canGiveBack && (w.DesiredReplicas == 0 || w.Deleted) {
		return GiveBack
	}
	if set.Shrinking {
		return Wait
	}
	others := CountOthers(s, pod, now)
	needed := min(max(pod.Release.Available, 1), w.DesiredReplicas)
	if others.Available >= needed {
		return Finish
	}

	own := CountReplicas(w, set.Pods, now)
	starting := slices.ContainsFunc(set.Pods, func(other *cluster.Pod) bool {
		// A pod's creation time is cut to the second.
		return !other.Ready && !other.Terminating && !other.Finished() && other.Created.Add(time.Second).After(pod.Release.At)
	})
	// Replacements are not paired with pods, so the one that is missing may have been made for a pod that was released earlier.
	unreplaced := starting || others.Ready+countFailedSince(set.Pods, pod.Release.At) < needed
	switch {
	case canGiveBack && own.Ready < set.DesiredReplicas && (unreplaced || own.Live < set.DesiredReplicas):
		return GiveBack
	case others.Available == 0, others.Ready > others.Available, s.UpdateOf(w).Active:
		return Wait
	}
	// The replacement is available. What is missing is a replica that fell ill by itself.
	return Finish
}

// countFailedSince counts the pods that had started by that time, and have ceased to be Ready since.
func countFailedSince(pods []*cluster.Pod, since time.Time) (failed int) {
	for _, pod := range pods {
		if !pod.Ready && pod.Placed() && pod.Started.Before(since) && !pod.ReadyChanged.Before(since) {
			failed++
		}
	}
	return failed
}

// CountOthers counts the replicas of the pod's workload, without the pod. Beside a released pod, one that another plan has released
// does not count either: it is on its way out, and has a replacement of its own.
func CountOthers(s *cluster.Snapshot, pod *cluster.Pod, now time.Time) Count {
	w := s.WorkloadOf(pod)
	others := slices.DeleteFunc(s.PodsOf(w.Ref), func(other *cluster.Pod) bool {
		return other.UID == pod.UID || pod.Release != nil && other.Release != nil && other.Release.Plan != pod.Release.Plan
	})
	return CountReplicas(w, others, now)
}
