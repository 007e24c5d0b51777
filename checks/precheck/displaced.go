package precheck

import (
	"slices"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/plan"
)

// displacedPod is a pod that leaves its node, by a drain or at its next restart.
type displacedPod struct {
	// pod is what the model holds: origin itself, or a replacement predicted by an earlier wave.
	pod, origin *cluster.Pod
	workload    *cluster.Workload
	role        cluster.Role
	from        string
	// move is zero for a pod that no drain takes.
	move move.Move
	// next is its replacement, or nil if none will come.
	next *cluster.Pod
	// hint is where it should go, and cutShort says that the search for a packing of all the drains' pods gave up.
	hint     placement.Hint
	cutShort bool
	// drain is nil for a pod that no drain takes. scalesUp says that it would wait for a new node, and noNewNode why none can come.
	drain     *plan.Step
	scalesUp  bool
	noNewNode []string
	outcome   outcome
	to        string
}

// staysDown reports whether a run that goes ahead has a Ready replica fewer for this pod.
func (d *displacedPod) staysDown() bool {
	return d.pod.Ready && (d.outcome == waitsForNode || d.outcome == pendingAccepted)
}

// canStayPending is false for a move that ends only when the new pod runs.
func (d *displacedPod) canStayPending() bool { return !d.move.Method.HoldsRoom }

// needsReplacement is false for a pod that is waited for until it finishes, one that belongs to its node or to another pod, and a surge whose new pod has a node already.
func (d *displacedPod) needsReplacement(intent *planIntent, s *cluster.Snapshot) bool {
	if d.move.By(move.Surge) && d.pod == d.origin {
		return !slices.ContainsFunc(s.PodsOf(d.workload.Ref), func(pod *cluster.Pod) bool {
			return pod != d.origin && pod.Placed() && !intent.closed(s.Node(pod.Node))
		})
	}
	return d.move.NeedsNode()
}

// surgeAdvice says whether setting surge on the drain would move the pod with no gap, or else why it would not, where that is not obvious.
func (d *displacedPod) surgeAdvice(s *cluster.Snapshot, drain plan.Step) (helps bool, whyNot []string) {
	switch {
	case !drain.Surge && move.CanSurge(s, d.workload, d.pod):
		return true, nil
	case !d.pod.Ready:
	case d.workload.Surges:
		return false, []string{"it cannot surge, since its volume attaches to one node at a time"}
	case drain.Surge && d.workload.Kind == cluster.KindDeployment:
		return false, []string{"it cannot surge, since it is paused or its strategy stops the old pod first"}
	}
	return false, nil
}
