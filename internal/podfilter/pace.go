package podfilter

import "github.com/taintctl/taintctl/internal/cluster"

// Replicas is how a workload stands just before one of its Ready pods is evicted.
type Replicas struct {
	Workload *cluster.Workload
	// Ready includes that pod. Peak is the most that the workload is known to have had Ready.
	Ready, Peak int
	// Excused counts the replicas that are not expected to run for now.
	Excused int
}

// Full is how many Ready replicas the workload has when none is moving.
func (r Replicas) Full() int {
	if desired := r.Workload.DesiredReplicas; desired >= 0 {
		return min(r.Peak, desired)
	}
	return r.Peak
}

// Last reports whether the pod is the only Ready one of a workload that is meant to have several. No drain evicts it without a waiver.
func (r Replicas) Last() bool { return r.Ready <= 1 && max(r.Full(), r.Workload.DesiredReplicas) > 1 }

// AtMaxUnavailable reports whether as many replicas are down as the workload's own rolling update would take.
func (r Replicas) AtMaxUnavailable() bool {
	// A StatefulSet makes no new pod while one is Pending, so none can be waited for.
	stalled := r.Workload.Kind == cluster.KindStatefulSet && r.Excused > 0
	return !stalled && r.Full()-r.Excused-r.Ready >= r.Workload.MaxUnavailable
}
