package executor

import (
	"context"
	"fmt"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/precheck"
	"github.com/taintctl/taintctl/plan"
)

// runWaves is the run loop.
func (r *rollout) runWaves(ctx context.Context) error {
	for r.record.Wave < len(r.waves) {
		if err := r.holdIfPaused(ctx); err != nil {
			return err
		}
		w, err := r.nextWave(ctx)
		if err != nil {
			return err
		}
		r.wave = w
		r.emit(WaveStarted{w})
		worked, err := r.runWave(ctx, w)
		if err != nil {
			return err
		}
		r.emit(WaveFinished{Index: w.Index, Skipped: !worked})
		r.advance(w)
	}
	return nil
}

// runWave does the wave's work, and reports whether there was any.
func (r *rollout) runWave(ctx context.Context, w plan.Wave) (worked bool, err error) {
	if w.Batch > 0 && len(w.Nodes) == 0 {
		return false, nil
	}
	switch w.Action.Kind {
	case plan.StepPrecheck:
		return true, r.checkAgain(w)
	case plan.StepPause:
		return r.pauseStep(ctx, w.Action)
	case plan.StepTaint:
		worked, err = r.change(ctx, w.Nodes, r.editor().taint(w.Action.Effect))
	case plan.StepDrain:
		worked, err = r.drain(ctx, w)
	case plan.StepRun:
		worked, err = r.runHooks(ctx, w)
	case plan.StepUntaint:
		worked, err = r.untaint(ctx, w)
	default:
		err = fmt.Errorf("step %q cannot be run", w.Action.Kind)
	}
	// Work that a killed process left behind has not passed its gates.
	worked = worked || r.interrupted
	if err != nil || !worked {
		return worked, err
	}
	return true, r.settle(ctx, w.Action.Soak)
}

// checkAgain is a precheck step. The plan's first needs no repeating: the preview was it.
func (r *rollout) checkAgain(w plan.Wave) error {
	if w.Index == 0 {
		return nil
	}
	return blockedBy(blockers(r.predict(precheck.Input{Waves: r.remaining()}).Findings, checks.OutsideWindow)...)
}

func (r *rollout) untaint(ctx context.Context, w plan.Wave) (bool, error) {
	if w.Batch > 0 {
		r.record.Batch.Returning = true
	}
	return r.change(ctx, w.Nodes, r.editor().untaint(w))
}
