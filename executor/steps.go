package executor

import (
	"context"

	"github.com/taintctl/taintctl/executor/internal/drain"
	"github.com/taintctl/taintctl/executor/internal/hook"
	"github.com/taintctl/taintctl/executor/internal/monitor"
	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/preflight"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/plan"
)

// step does one wave's work, and reports whether there was any. resumed says that an earlier process may have done part of it.
type step func(ctx context.Context, p *parts, w plan.Wave, resumed bool) (worked bool, err error)

// steps has the step for every kind that a wave can have.
func steps() map[plan.StepKind]step {
	return map[plan.StepKind]step{
		plan.StepPrecheck: precheckStep,
		plan.StepPause:    pauseStep,
		plan.StepTaint:    thenSoak(taintStep),
		plan.StepDrain:    thenSoak(drainStep),
		plan.StepRun:      thenSoak(runStep),
		plan.StepUntaint:  untaintStep,
	}
}

// thenSoak has the gates stay clean for the step's soak after its work.
func thenSoak(work step) step {
	return func(ctx context.Context, p *parts, w plan.Wave, resumed bool) (bool, error) {
		// Work that a killed process left behind has not passed its gates.
		if worked, err := work(ctx, p, w, resumed); err != nil || !worked && !resumed {
			return worked, err
		}
		return true, p.monitor.Soak(ctx, w.Action.Soak)
	}
}

// parts is what the steps work with. It is only wiring: no field changes during a run, and each part owns its state.
type parts struct {
	plan   *plan.Plan
	record *state.Record
	// resumes says that the run was begun by an earlier process, and idle that all of its work is there already.
	resumes, idle bool
	emit          func(EventData)

	clock    *wallclock.Server
	cluster  *live.Watcher
	nodes    *nodes.Cache
	waiter   *wait.Waiter
	journal  *state.Journal
	checker  *preflight.Checker
	monitor  *monitor.Monitor
	launcher hook.Launcher
	edits    nodeedit.Edits
	writer   nodeWriter
	loans    drain.Loans
	pauser   pauser
}

// wavesBefore lists the plan's waves that come before this one.
func (p *parts) wavesBefore(w plan.Wave) []plan.Wave { return p.record.Waves(p.plan)[:w.Index] }
