package drain

import (
	"context"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
)

// mover is the part of one pod's move that is particular to its method. The order, the room,
// the budget and the pace are the drain's to see to, by the traits of the method.
type mover interface {
	// wait says what the method has the pod wait for in its present phase, if anything.
	wait(t *task) (event.Wait, bool)
	// request returns what to send for the candidate's step, or nil if there is nothing to ask for.
	request(c candidate, snapshot *cluster.Snapshot) request
}

// request runs beside the drain. One that asks a pod to leave is never repeated by itself.
type request func(context.Context, Clients) error

// movers has the mover of each method by which a pod leaves.
type movers map[move.Name]mover

func allMovers(plan, run string) movers {
	return movers{
		move.Await:        await{},
		move.Follow:       follow{},
		move.OutOfService: outOfService{},
		move.Evict:        evict{},
		move.Surge:        surge{plan: plan, run: run},
	}
}

// unasked is the part of a mover for a pod that leaves with no request of the drain's.
type unasked struct{}

func (unasked) request(candidate, *cluster.Snapshot) request { return nil }
