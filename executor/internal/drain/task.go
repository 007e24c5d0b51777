package drain

import (
	"time"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/retry"
)

// task is one pod that must leave, and how far its move has come.
type task struct {
	// move has the pod and its workload as they were last seen. Its method is fixed once the move has begun.
	move  move.Move
	mover mover
	phase phase
	tries tries
	// releasedAt is when its replacement was started, if the pod holds its room. barred is what has since ruled that out.
	releasedAt time.Time
	barred     move.Obstacle

	volumes []string
	// needsTurn says that another run could take the workload's other pods, and no budget would stop it.
	needsTurn bool
	// shares names the Services and the member set that the pod has in common with those of other workloads, or with only some of its own.
	shares []string
}

// tries is what the requests to move a pod have met with. None is repeated blindly: each must pass the pace and the budget again.
type tries struct {
	// budgets are the pod's, as the watch showed them at the last try.
	budgets []*cluster.Budget
	// refusedBy quotes the last refusal by a budget.
	refusedBy string
	refusedAt time.Time
	// err is the last failure that was not a budget's, and notBefore when to try again after it.
	err       error
	notBefore time.Time
	delays    retry.Delays
	// denied says that admission has refused one of them. The pod's operator may then move it.
	denied bool
	// withdrawn says that one has failed after the pod was taken out of its Services. That is not done to it again.
	withdrawn bool
}

func (t *task) pod() *cluster.Pod           { return t.move.Pod }
func (t *task) workload() *cluster.Workload { return t.move.Workload }

// servingReplica reports whether the pod's workload would miss it.
func (t *task) servingReplica() bool { return t.move.Role == cluster.Replica && t.healthy() }

// healthy reports whether the pod serves, or would if it had not been withdrawn.
func (t *task) healthy() bool {
	pod := t.pod()
	return pod.Serving() || pod.Withdrawn() && !pod.Terminating
}

// costsReplica reports whether the workload has a replica fewer once the pod goes, even if that is an extra one.
func (t *task) costsReplica() bool { return t.move.Method.Paced || t.move.Method.HoldsRoom }

// overlaps reports whether a replacement has been started that runs beside the pod.
func (t *task) overlaps() bool { return t.move.Method.HoldsRoom && t.phase.begun() }

// unasked is its phase when no request to leave stands.
func (t *task) unasked() phase {
	if t.move.Method.HoldsRoom {
		return replacing
	}
	return waiting
}

func (t *task) event(state event.PodState) event.PodChanged {
	return event.PodChanged{Pod: t.pod().ID(), Node: t.pod().Node, Workload: t.workload().Top.ID(), State: state}
}
