package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// runPlan goes through the waves, and through them again for the nodes that were set aside.
func runPlan(ctx context.Context, p *parts) error {
	p.launcher.Pods.Clear(ctx)
	if err := cmp.Or(p.loans.Clear(ctx), putBack(ctx, p, p.record.LeftOut.SkippedNodes(), NodeSkipped), finishPassingOver(ctx, p)); err != nil {
		return err
	}
	if err := runWaves(ctx, p, p.resumes); err != nil {
		return err
	}
	if err := askWhenOfSkipped(ctx, p); err != nil || !retrySkipped(p) {
		return err
	}
	return runWaves(ctx, p, false)
}

// runWaves is the run loop. resumed says that part of the first wave may be done already.
func runWaves(ctx context.Context, p *parts, resumed bool) error {
	for waves := p.record.Waves(p.plan); p.record.Wave < len(waves); {
		w, err := enterWave(ctx, p, waves[p.record.Wave])
		if err != nil {
			return err
		}
		if len(w.Nodes) > 0 || !p.record.LeftOut.Retrying() {
			err = runWave(ctx, p, w, resumed)
		}
		// A drain that has set some of its nodes aside starts again without them.
		if stuck, ok := errors.AsType[*skipError](err); ok {
			resumed, err = true, skipInWave(ctx, p, w, stuck.nodes)
		} else if resumed = false; err == nil {
			p.record.FinishWave(p.plan, w)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func runWave(ctx context.Context, p *parts, w plan.Wave, resumed bool) (err error) {
	p.monitor.EnterWave(w)
	p.emit(WaveStarted{Wave: w})
	worked := false
	if run := steps()[w.Action.Kind]; run == nil {
		err = fmt.Errorf("step %q cannot be run", w.Action.Kind)
	} else if w.Batch == 0 || len(w.Nodes) > 0 {
		worked, err = run(ctx, p, w, resumed)
	}
	if err == nil {
		p.emit(WaveFinished{Index: w.Index, Skipped: !worked})
		p.cluster.View(p.record.CoverReplacements)
	}
	return err
}

// enterWave holds for the operator if asked, and narrows the wave to the nodes that it is for now.
// Between batches it minds the window, when and limits.maxUnavailable.
func enterWave(ctx context.Context, p *parts, w plan.Wave) (_ plan.Wave, err error) {
	for err == nil && p.pauser.request.on() {
		if err = p.pauser.awaitOperator(ctx, pauseTimeout, nil); err == nil {
			err = p.monitor.Soak(ctx, 0)
		}
	}
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return w, err
	}
	if window, now := p.plan.Window, p.clock.Now(); !p.record.InBatch() && !window.Open(now) {
		return w, failure.Stop(ReasonWindow, fmt.Sprintf("the window (%s) has closed; it next opens %s", window, words.Moment(window.Next(now))))
	}
	return p.record.EnterWave(p.plan, w, func(batch []string) ([]string, error) {
		taken, err := askWhen(ctx, p, w.Step, batch)
		if err != nil {
			return nil, err
		}
		return admit(ctx, p, taken)
	})
}

// admit returns as many of the batch's nodes as limits.maxUnavailable lets out, and waits if that is none.
func admit(ctx context.Context, p *parts, batch []string) (admitted []string, err error) {
	if p.plan.Limits.MaxUnavailable == nil || len(batch) == 0 {
		return batch, nil
	}
	limit, timeout := p.plan.Limits.MaxUnavailable.Floor(len(p.record.Targets)), p.plan.Gates.Timeout
	err = p.waiter.Until(ctx, wallclock.Now().Add(timeout), func(round *wait.Round) ([]Wait, error) {
		if verdict, err := p.monitor.Judge(round); err != nil || verdict.Unknown {
			return verdict.Waits(), err
		}
		var out []string
		for _, node := range p.nodes.List(p.record.Targets) {
			if node.Spec.Unschedulable || !cluster.Ready(node) {
				out = append(out, node.Name)
			}
		}
		room := limit - len(out)
		for _, name := range batch {
			// A node that is out already adds nothing to the count.
			if slices.Contains(out, name) {
				admitted = append(admitted, name)
			} else if room > 0 {
				admitted, room = append(admitted, name), room-1
			}
		}
		if len(admitted) > 0 {
			return nil, nil
		}
		return []Wait{wait.For(ReasonLimit, "a node to come back: maxUnavailable is %d, with %s cordoned or not Ready", limit, words.Some(out))}, nil
	})
	return admitted, wait.Explain(err, ReasonLimit, "the next batch could not start within "+words.Duration(timeout))
}

// finish takes the mark off the nodes that this run brought back to how an
// earlier one found them. The record keeps those marks, for a rollback.
func finish(ctx context.Context, p *parts) error {
	var swept []string
	for _, node := range p.nodes.List(p.record.Targets) {
		if m, _ := mark.Read(node, p.plan.Name); m.Run(p.record.Run) != nil && len(m.Net()) == 0 {
			p.record.NoteSwept(node.Name, *m)
			swept = append(swept, node.Name)
		}
	}
	if _, err := p.writer.apply(ctx, swept, func(e *mark.Editor) *nodeedit.Conflict { e.Forget(); return nil }, done); err != nil {
		return err
	}
	if p.record.End(StateSucceeded, nil); len(p.record.LeftOut.Skipped) > 0 {
		p.record.End(StatePartial, nil)
	}
	return p.journal.Checkpoint(ctx)
}
