package drain

import (
	"fmt"
	"slices"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/waiver"
)

// premise is what the decision to evict a pod rests on, and others can change while the request is under way.
// That may be seconds: the API server calls webhooks, and sleeps for half a second whenever it loses a race for the budget.
type premise struct {
	// atRest says that the workload is not in an update, which would count on the pod.
	atRest bool
	// spared says that another replica stays Ready.
	spared bool
}

func (c *chooser) premiseOf(t *task) premise {
	if !t.servingReplica() || c.out.memory.room.meeting.has(t) {
		return premise{}
	}
	w := t.workload()
	return premise{
		atRest: t.move.Method.Paced && !c.snapshot.UpdateOf(w).Active,
		spared: c.pacer.othersAvailable(t) > 0 && waiver.For(c.pods.rules.Plan, checks.LastReplica, w) == nil,
	}
}

// broken returns an error if the snapshot contradicts the premise of the move.
func (p premise) broken(snapshot *cluster.Snapshot, m move.Move) error {
	pod := current(snapshot, m.Pod)
	switch {
	case pod == nil || pod.Terminating:
		return nil
	case p.atRest && pod.Ready && snapshot.UpdateOf(m.Workload).Active:
		return fmt.Errorf("%s has begun an update of its own", m.Workload.Ref)
	case p.spared && !slices.ContainsFunc(snapshot.PodsOf(m.Workload.Ref), func(other *cluster.Pod) bool { return other != pod && other.Serving() }):
		return fmt.Errorf("%s has no other Ready replica any more", m.Workload.Ref)
	}
	return nil
}
