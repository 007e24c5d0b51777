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
	// services are those that have another Ready pod.
	services []*cluster.Service
}

func (c *chooser) premiseOf(t *task) premise {
	if !c.pacer.counted(t) || c.out.memory.room.meeting.has(t) {
		return premise{}
	}
	w := t.workload()
	p := premise{atRest: t.move.Method.Paced && !c.snapshot.UpdateOf(w).Active}
	if waiver.For(c.pods.rules.Plan, checks.LastReplica, w) == nil {
		p.spared, p.services = c.pacer.othersAvailable(t) > 0, c.services.keptServices(t)
	}
	return p
}

// broken returns an error if the snapshot contradicts the premise of the move.
func (p premise) broken(snapshot *cluster.Snapshot, m move.Move) error {
	pod := current(snapshot, m.Pod)
	if pod == nil || pod.Terminating {
		return nil
	}
	w, own := m.Workload, snapshot.ReplicaOf(pod).UID
	otherServes := func(other *cluster.Pod) bool { return other.UID != own && other.Serving() }
	switch {
	case p.atRest && pod.Ready && snapshot.UpdateOf(w).Active:
		return fmt.Errorf("%s has begun an update of its own", w.Ref)
	case p.spared && !slices.ContainsFunc(snapshot.ReplicasOf(w.Ref), otherServes):
		return fmt.Errorf("%s has no other Ready %s any more", w.Ref, w.ReplicaWord())
	}
	for _, svc := range snapshot.ServicesOf(pod) {
		kept := slices.ContainsFunc(p.services, func(was *cluster.Service) bool { return was.Ref == svc.Ref })
		if kept && !slices.ContainsFunc(snapshot.ReplicasBehind(svc), otherServes) {
			return fmt.Errorf("%s has no other Ready pod any more", svc.Ref)
		}
	}
	return nil
}
