package drain

import (
	"cmp"
	"slices"
	"time"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/words"
)

// overdueAfter is how long after its grace period a pod should have gone.
const overdueAfter = 10 * time.Second

// podWait is what the pod waits for, whatever other pods do.
func (c *chooser) podWait(t *task) (event.Wait, bool) {
	if reason, held := t.mover.wait(t); held {
		return reason, true
	}
	pod := t.pod()
	switch {
	case pod.Terminating || t.phase == granted:
		return c.stopWait(pod), true
	case t.phase.inFlight() && pod.Withdrawn():
		return wait.For(event.ReasonTerminating, "traffic to leave pod %s, which is out of its Services", pod.ID()), true
	case t.phase.inFlight():
		return grantWait(t), true
	}

	if c.now.Before(c.ownTimeEnds(t)) && !t.phase.begun() {
		return wait.For(event.ReasonPodTime, "pod %s to finish or use up its %s", pod.ID(), words.Duration(t.move.After)), true
	}
	if c.now.Before(t.tries.notBefore) {
		if retry.DeniedByAdmission(t.tries.err) {
			return deniedWait(t), true
		}
		if t.tries.err == nil {
			return grantWait(t), true
		}
		return wait.For(event.ReasonAPI, "another try at evicting pod %s: %v", pod.ID(), t.tries.err), true
	}
	return event.Wait{}, false
}

// ownTimeEnds is when the pod has had its tolerationSeconds, or its time to finish.
func (c *chooser) ownTimeEnds(t *task) time.Time { return c.pods.start.At.Add(t.move.After) }

// stopWait is for a pod that has been told to stop.
func (c *chooser) stopWait(pod *cluster.Pod) event.Wait {
	node := c.snapshot.Node(pod.Node)
	switch {
	case pod.Terminating && node != nil && !cluster.Ready(node):
		return wait.For(event.ReasonTerminating,
			"pod %s to stop: node %s is not Ready, so its kubelet cannot confirm it, and taintctl never forces a delete; "+
				"if the machine is off, drain it as out of service", pod.ID(), node.Name)
	case pod.Deletion != nil && len(pod.Deletion.Finalizers) > 0:
		return wait.For(event.ReasonTerminating, "pod %s to stop, and for its finalizer %s to be removed", pod.ID(), words.Some(pod.Deletion.Finalizers))
	case pod.Deletion != nil && c.pacer.now.Sub(pod.Deletion.Due) > overdueAfter:
		return wait.For(event.ReasonTerminating, "pod %s to stop: its grace period is over, so the kubelet on %s may be dead or stuck", pod.ID(), pod.Node)
	}
	return wait.For(event.ReasonTerminating, "pod %s to stop", pod.ID())
}

// grantWait is for a request that is due or in flight. A denial stands until the next answer.
func grantWait(t *task) event.Wait {
	if retry.DeniedByAdmission(t.tries.err) {
		return deniedWait(t)
	}
	return wait.For(event.ReasonDrain, "the API server to grant the moves off %s", t.pod().Node)
}

func deniedWait(t *task) event.Wait {
	return wait.For(event.ReasonWebhook, "the eviction of pod %s to be admitted: %v", t.pod().ID(), t.tries.err)
}

// wakeAt asks for another decision by that time, if it is still to come.
func (c *chooser) wakeAt(at time.Time) {
	if at.After(c.now) && (c.out.wakeAt.IsZero() || at.Before(c.out.wakeAt)) {
		c.out.wakeAt = at
	}
}

// mostUrgentFirst puts what may need the operator before what merely takes time, and drops repeats.
func mostUrgentFirst(waits []event.Wait) []event.Wait {
	order := []event.Reason{
		event.ReasonAPI, event.ReasonPending, event.ReasonNode, event.ReasonRoom, event.ReasonBudget, event.ReasonWebhook, event.ReasonTurn, event.ReasonUpdate, event.ReasonPace,
		event.ReasonReplacement, event.ReasonPodTime, event.ReasonTerminating, event.ReasonOrder, event.ReasonVolume, event.ReasonGate, event.ReasonDrain,
	}
	slices.SortFunc(waits, func(a, b event.Wait) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Reason), slices.Index(order, b.Reason)), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(waits)
}
