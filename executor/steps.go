package executor

import (
	"context"
	"slices"

	"github.com/taintctl/taintctl/executor/internal/monitor"
	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/plan"
)

// step does one wave's work, and reports whether there was any. resumed says that an earlier process may have done part of it.
type step func(ctx context.Context, w plan.Wave, resumed bool) (worked bool, err error)

// steps has one for each kind of step that a wave can have.
type steps struct {
	precheck precheckStep
	pause    pauseStep
	taint    taintStep
	drain    drainStep
	run      runStep
	untaint  untaintStep
}

func (s steps) byKind(journal *state.Journal, gates *monitor.Monitor) map[plan.StepKind]step {
	return map[plan.StepKind]step{
		plan.StepPrecheck: s.precheck.run,
		plan.StepPause:    s.pause.run,
		plan.StepTaint:    thenSoak(journal, gates, s.taint.run),
		plan.StepDrain:    thenSoak(journal, gates, s.drain.run),
		plan.StepRun:      thenSoak(journal, gates, s.run.run),
		plan.StepUntaint:  s.untaint.run,
	}
}

// thenSoak has the gates stay clean for the step's soak after its work.
func thenSoak(journal *state.Journal, gates *monitor.Monitor, work step) step {
	return func(ctx context.Context, w plan.Wave, resumed bool) (bool, error) {
		worked, err := work(ctx, w, resumed)
		// Work that a killed process left behind has not passed its gates.
		if err != nil || !worked && !resumed {
			return worked, err
		}
		// A process that is killed in a long soak would take the times of its work with it.
		if w.Action.Soak > 0 {
			journal.TryCheckpoint(ctx)
		}
		return true, gates.Soak(ctx, w.Action.Soak)
	}
}

// wavesBefore lists the plan's waves that come before this one.
func wavesBefore(p *plan.Plan, record *state.Record, w plan.Wave) []plan.Wave {
	return record.Waves(p)[:w.Index]
}

// nodesOf returns those of the nodes that any of the waves of these kinds was for.
func nodesOf(waves []plan.Wave, nodes []string, kinds ...plan.StepKind) []string {
	var covered []string
	for _, w := range waves {
		if slices.Contains(kinds, w.Action.Kind) {
			covered = append(covered, w.Nodes...)
		}
	}
	return names.Only(nodes, covered)
}
