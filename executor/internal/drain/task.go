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
	// move has the pod and its workload as they were last seen. Its method is fixed once the pod is going.
	move  move.Move
	mover mover
	phase phase
	tries tries

	volumes []string
	// needsTurn says that another run could take the workload's other pods, and no budget would stop it.
	needsTurn bool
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
}

func (t *task) pod() *cluster.Pod           { return t.move.Pod }
func (t *task) workload() *cluster.Workload { return t.move.Workload }

// servingReplica reports whether the pod's workload would miss it.
func (t *task) servingReplica() bool { return t.move.Role == cluster.Replica && t.pod().Serving() }

// last reports whether the pod leaves only after another on its node, which it must therefore not hold up.
func (t *task) last() bool { return t.move.By(move.Follow) || t.pod().Spec.Critical() }

func (t *task) event(state event.PodState) event.PodChanged {
	return event.PodChanged{Pod: t.pod().ID(), Node: t.pod().Node, Workload: t.workload().Top.ID(), State: state}
}
