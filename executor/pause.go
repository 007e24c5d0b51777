package executor

import (
	"context"
	"errors"
	"time"

	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// pauseTimeout bounds an operator's pause, as it does a pause step by default.
const pauseTimeout = time.Hour

func (r *rollout) paused() bool {
	r.pause.Lock()
	defer r.pause.Unlock()
	return r.pause.on
}

// holdIfPaused is a safe point between waves. The gates must be clean again before the run goes on.
func (r *rollout) holdIfPaused(ctx context.Context) error {
	for r.paused() {
		if err := r.awaitOperator(ctx, pauseTimeout, nil); err != nil {
			return err
		}
		if err := r.settle(ctx, 0); err != nil {
			return err
		}
	}
	return nil
}

func (r *rollout) pauseStep(ctx context.Context, step plan.Step) (worked bool, err error) {
	if r.idle {
		return false, nil
	}
	if step.For > 0 {
		err = r.watchFor(ctx, step.For, Wait{ReasonPause, "the pause of " + words.Duration(step.For) + " to end"})
	} else {
		r.pause.Lock()
		r.pause.on = true
		r.pause.Unlock()
		err = r.awaitOperator(ctx, step.Timeout, nil)
	}
	if err != nil {
		return true, err
	}
	return true, r.settle(ctx, 0)
}

// awaitOperator holds the run, with the gates watching, until it is continued. drain is the one that it interrupts, if any.
func (r *rollout) awaitOperator(ctx context.Context, timeout time.Duration, drain *mover) error {
	if err := r.checkpoint(ctx); err != nil {
		return err
	}
	r.pause.Lock()
	if r.pause.on {
		r.emit(PauseChanged{PauseHolding})
	}
	r.pause.Unlock()

	defer r.startProbes(ctx)()
	err := r.until(ctx, now().Add(timeout), func(w *waiter) ([]Wait, error) {
		if drain != nil {
			if err := drain.tendEvictions(); err != nil {
				return nil, err
			}
		}
		if _, err := r.judge(w); err != nil || !r.paused() {
			return nil, err
		}
		return []Wait{{ReasonOperator, "the operator to continue: taintctl continue " + r.name}}, nil
	})
	if _, expired := errors.AsType[*expiredError](err); expired {
		return &stopError{because(ReasonPause, "nobody continued the run within "+words.Duration(timeout))}
	}
	return err
}

// watchFor lets time pass with the gates watching.
func (r *rollout) watchFor(ctx context.Context, d time.Duration, wait Wait) error {
	if err := r.checkpoint(ctx); err != nil {
		return err
	}
	defer r.startProbes(ctx)()
	return r.until(ctx, now().Add(d), func(w *waiter) ([]Wait, error) {
		if _, err := r.judge(w); err != nil || !w.now.Before(w.deadline) {
			return nil, err
		}
		return []Wait{wait}, nil
	})
}
