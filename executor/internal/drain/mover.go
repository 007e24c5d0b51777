package drain

import (
	"context"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
)

// mover is the part of one pod's move that is particular to its method. The order, the room,
// the budget and the pace are the drain's to see to, by the traits of the method.
type mover interface {
	// wait says what the method has the pod wait for in its present phase, if anything.
	wait(t *task) (event.Wait, bool)
	// request returns the write that asks the pod to leave, or nil if there is none to make.
	request(t *task, snapshot *cluster.Snapshot) request
	// review returns an error if the move can no longer come to an end.
	review(t *task, snapshot *cluster.Snapshot, now time.Time) error
}

// request is one write. It runs beside the drain, and is never repeated by itself.
type request func(context.Context, kubernetes.Interface) error

// movers makes the mover of each method by which a pod leaves.
type movers map[move.Name]func(Start) mover

func allMovers() movers {
	return movers{
		move.Await:        func(Start) mover { return await{} },
		move.Follow:       func(Start) mover { return follow{} },
		move.OutOfService: func(Start) mover { return outOfService{} },
		move.Evict:        func(Start) mover { return evict{} },
		move.Surge:        func(start Start) mover { return &surge{start: start} },
	}
}

// unasked is the part of a mover for a pod that leaves with no request of the drain's.
type unasked struct{}

func (unasked) request(*task, *cluster.Snapshot) request         { return nil }
func (unasked) review(*task, *cluster.Snapshot, time.Time) error { return nil }
