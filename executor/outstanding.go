package executor

import (
	"context"
	"slices"

	"github.com/taintctl/taintctl/executor/event"

	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/process"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// awaitEarlierCommands lets those end that a killed process has left running on this machine. Two at once could break their node.
func (s runStep) awaitEarlierCommands(ctx context.Context, w plan.Wave) error {
	err := s.waiter.Until(ctx, wallclock.Now().Add(w.Action.Timeout), func(*wait.Round) (waits []event.Wait, _ error) {
		for _, node := range s.nodes.List(w.Nodes) {
			if process.WitnessOf(node.UID).Running() {
				waits = append(waits, wait.For(event.ReasonHook, "the command that an earlier process started for %s to end", node.Name))
			}
		}
		return waits, nil
	})
	return wait.Explain(err, event.ReasonHook, "the hook could not start within "+words.Duration(w.Action.Timeout))
}

// rebootsDue names those of the wave's nodes that a command of the plan is yet to take down.
func (s runStep) rebootsDue(w plan.Wave) (due []string) {
	for _, node := range s.nodes.List(w.Nodes) {
		if _, isDue := mark.RebootDue(node, s.plan.Name, s.journal.Clock.Now()); isDue {
			due = append(due, node.Name)
		}
	}
	return due
}

// endReboots takes the announcement of a reboot off the nodes whose command failed or never started, and off those on which it is all
// that the plan has. Elsewhere it goes with the untaint. If it cannot, they stay closed until the step's timeout has passed.
func (s runStep) endReboots(ctx context.Context, w plan.Wave, mayReboot []string) {
	if !w.Action.TakesDown() || !s.journal.Lock.Valid() {
		return
	}
	var ended []string
	due := s.rebootsDue(w)
	for _, node := range s.nodes.List(w.Nodes) {
		_, held := mark.HoldOf(node, s.plan.Name)
		if isDue := slices.Contains(due, node.Name); isDue && !slices.Contains(mayReboot, node.Name) || !isDue && !held {
			ended = append(ended, node.Name)
		}
	}
	if _, err := s.writer.taint(ctx, ended, nodeedit.CancelReboot); err != nil {
		s.journal.Emit(event.Notice{Reason: event.ReasonAPI, Message: err.Error()})
	}
}
