package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/taintctl/taintctl/executor/event"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/monitor"
	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/executor/internal/owned"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// loop takes a run through its waves.
type loop struct {
	plan    *plan.Plan
	journal *state.Journal
	cluster *live.Watcher
	monitor *monitor.Monitor
	writer  *nodeWriter
	owned   *owned.Objects

	steps    map[plan.StepKind]step
	pauser   pauser
	when     whenAsker
	limiter  limiter
	skipper  *skipper
	reserver reserver
}

// run goes through the waves, and through them again for the nodes that were set aside. resumed says that an earlier process began the run.
func (l *loop) run(ctx context.Context, resumed bool) error {
	if resumed {
		l.cluster.View(func(snapshot *cluster.Snapshot) { l.journal.Log.NoteMoves(l.journal.Record.CountUnseenMoves(snapshot)) })
		defer l.cluster.View(func(snapshot *cluster.Snapshot) { l.journal.Log.NoteMoves(l.journal.Record.Landings(snapshot)) })
	}
	if err := l.tidy(ctx); err != nil {
		return err
	}
	if err := l.runWaves(ctx, resumed); err != nil {
		return err
	}
	if err := l.when.askOfSkipped(ctx); err != nil {
		return err
	}
	again := l.skipper.rewind(ctx)
	if len(again) > 0 {
		if err := l.runWaves(ctx, false); err != nil {
			return err
		}
	}
	if err := l.owned.Reserve.Ensure(ctx, nil); err != nil {
		return failure.Stop(event.ReasonAPI, err.Error())
	}
	// A pod that is still released is no reason to undo the run, and one not to call it done.
	if err := l.owned.Released.Settle(ctx, l.answersFor); err != nil {
		return failure.Stop(event.ReasonDrain, err.Error())
	}
	return nil
}

// answersFor reports whether a released pod is the run's to settle: its plan's own, or one on a target that it takes back from another plan.
func (l *loop) answersFor(pod *cluster.Pod) bool {
	return l.owned.Released.Own(pod) || slices.Contains(l.plan.Restores(), pod.Release.Plan) && slices.Contains(l.journal.Record.Targets, pod.Node)
}

// settleEarlier settles the pods that earlier processes have released, but for those that the drain in progress goes on with.
// One that is left may be waiting for a node which this run opens, so it is tried again at the end.
func (l *loop) settleEarlier(ctx context.Context) {
	var draining []string
	if waves := l.journal.Record.RemainingWaves(l.plan); len(waves) > 0 && waves[0].Action.Kind == plan.StepDrain {
		draining = waves[0].Nodes
	}
	err := l.owned.Released.Settle(ctx, func(pod *cluster.Pod) bool { return l.answersFor(pod) && !slices.Contains(draining, pod.Node) })
	if err != nil {
		l.journal.Emit(event.Notice{Reason: event.ReasonDrain, Message: err.Error()})
	}
}

// tidy finishes what a process that was killed had begun to take away.
func (l *loop) tidy(ctx context.Context) error {
	if err := l.owned.ClearButReleased(ctx, l.reserver.needed(nil)); err != nil {
		return err
	}
	l.settleEarlier(ctx)
	if err := l.writer.putBack(ctx, l.journal.Record.LeftOut.SkippedNodes(), event.NodeSkipped); err != nil {
		return err
	}
	return l.when.finishPassingOver(ctx)
}

// runWaves is the run loop. resumed says that part of the first wave may be done already.
func (l *loop) runWaves(ctx context.Context, resumed bool) error {
	record := l.journal.Record
	waves := record.Waves(l.plan)
	for record.Wave < len(waves) {
		w, err := l.enterWave(ctx, waves[record.Wave])
		if err != nil {
			return err
		}
		if len(w.Nodes) > 0 || !record.LeftOut.Retrying() {
			err = l.runWave(ctx, w, resumed)
		}
		// A drain that has set some of its nodes aside starts again without them.
		if stuck, ok := errors.AsType[*skipError](err); ok {
			if err := l.skipInWave(ctx, w, stuck.nodes); err != nil {
				return err
			}
			resumed = true
			continue
		}
		if undrained, ok := errors.AsType[*undrainedError](err); ok {
			l.journal.Emit(event.Notice{Reason: event.ReasonDrain, Message: undrained.Error()})
			record.GoBack(w, undrained.drain)
			resumed = true
			continue
		}
		if err != nil {
			return err
		}
		record.FinishWave(l.plan, w)
		resumed = false
	}
	return nil
}

// enterWave holds for the operator if asked, and narrows the wave to the nodes that it is for now.
// Between batches it minds the window, when and limits.maxUnavailable.
func (l *loop) enterWave(ctx context.Context, w plan.Wave) (plan.Wave, error) {
	for l.pauser.request.on() {
		if err := l.pauser.awaitOperator(ctx, pauseTimeout, nil); err != nil {
			return w, err
		}
		if err := l.monitor.Soak(ctx, 0); err != nil {
			return w, err
		}
	}
	if err := context.Cause(ctx); err != nil {
		return w, err
	}
	record, window, now := l.journal.Record, l.plan.Window, l.journal.Clock.Now()
	if !record.InBatch() && !window.Open(now) {
		return w, failure.Stop(event.ReasonWindow, fmt.Sprintf("the window (%s) has closed; it next opens %s", window, words.Moment(window.Next(now))))
	}
	return record.EnterWave(l.plan, w, func(batch []string) ([]string, error) {
		taken, err := l.when.ask(ctx, w.Step, batch)
		if err != nil {
			return nil, err
		}
		return l.limiter.admit(ctx, taken)
	})
}

func (l *loop) runWave(ctx context.Context, w plan.Wave, resumed bool) error {
	l.monitor.EnterWave(w)
	l.journal.Emit(event.WaveStarted{Wave: w})
	run := l.steps[w.Action.Kind]
	if run == nil {
		return fmt.Errorf("step %q cannot be run", w.Action.Kind)
	}
	var worked bool
	if w.Batch == 0 || len(w.Nodes) > 0 {
		var err error
		worked, err = run(ctx, w, resumed)
		if err != nil {
			return err
		}
	}
	l.journal.Emit(event.WaveFinished{Index: w.Index, Skipped: !worked})
	l.cluster.View(l.journal.Record.CoverReplacements)
	return nil
}

// skipInWave sets some of the wave's nodes aside. The gates must still pass for the pods that have left them.
func (l *loop) skipInWave(ctx context.Context, w plan.Wave, stuck []checks.Skip) error {
	if err := l.skipper.setAside(ctx, stuck); err != nil {
		return err
	}
	w.Nodes = names.Without(w.Nodes, l.journal.Record.LeftOut.SkippedNodes())
	if len(w.Nodes) > 0 {
		return nil
	}
	l.monitor.EnterWave(w)
	return l.monitor.Soak(ctx, 0)
}
