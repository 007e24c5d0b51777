package precheck

import (
	"time"

	"github.com/taintctl/taintctl/internal/cluster"
)

// podRecovery tells the pods that will become Ready from those that are stuck.
type podRecovery struct {
	snapshot *cluster.Snapshot
	targeted map[string]bool
	now      time.Time
	// timeout is how long the gates wait for a pod.
	timeout time.Duration
}

func newPodRecovery(intent *planIntent, s *cluster.Snapshot, now time.Time) podRecovery {
	return podRecovery{snapshot: s, targeted: intent.targeted, now: now, timeout: intent.plan.Gates.Timeout}
}

// expected reports whether a pod that is not Ready can be expected to become so: it is younger
// than the gates' timeout and nothing has gone wrong with it, or the plan takes it off a broken node.
func (r podRecovery) expected(pod *cluster.Pod) bool {
	if pod.Terminating {
		// A ReplicaSet has made the replacement already. A StatefulSet waits for the name.
		return pod.Owner.Kind == cluster.KindStatefulSet
	}
	if pod.Failing() {
		return false
	}
	if node := r.snapshot.Node(pod.Node); node != nil && !cluster.Ready(node) {
		return r.targeted[pod.Node]
	}
	return pod.Starting(r.now, r.timeout)
}
