package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// nextWave returns the record's wave, narrowed to the nodes that it is for now.
// Between batches it minds the window and limits.maxUnavailable.
func (r *rollout) nextWave(ctx context.Context) (plan.Wave, error) {
	rec := r.record
	w := r.waves[rec.Wave]
	if err := context.Cause(ctx); err != nil {
		return w, err
	}
	midBatch := rec.Batch != nil && len(rec.Batch.Nodes) > 0
	if !midBatch && !r.plan.Window.Open(now()) {
		return w, &stopError{because(ReasonWindow, fmt.Sprintf("the window (%s) has closed; it next opens %s",
			r.plan.Window, words.Moment(r.plan.Window.Next(now()))))}
	}
	passed := rec.passed(r.plan, w.Step)
	if w.Batch == 0 {
		w.Nodes, w.Upcoming = without(w.Nodes, passed), without(w.Upcoming, passed)
		return w, nil
	}
	if rec.Batch == nil {
		rec.Batch = &batch{Key: eachKey(r.plan, w.Step), Rest: w.Nodes}
	}
	b := rec.Batch
	if !midBatch && w.Inner == 0 {
		b.Rest = without(b.Rest, passed)
		admitted, err := r.admit(ctx, b.Rest)
		if err != nil {
			return w, err
		}
		b.Nodes, b.Rest = admitted, without(b.Rest, admitted)
	}
	w.Nodes = without(b.Nodes, rec.Gone)
	if w.Action.Kind == plan.StepDrain {
		w.Upcoming = without(slices.Concat(b.Rest, w.Upcoming), passed)
	}
	return w, nil
}

// advance moves the record past a finished wave: to the next, or back to the
// start of the batch for the nodes that were held back.
func (r *rollout) advance(w plan.Wave) {
	rec := r.record
	rec.Wave++
	r.interrupted = false
	if w.Batch == 0 || w.Inner+1 < len(r.plan.Steps[w.Step].Steps) {
		return
	}
	rec.finishBatch(nil)
	if len(rec.Batch.Rest) == 0 {
		rec.Batch = nil
		return
	}
	rec.Batch.Nodes = nil
	rec.Wave = w.Index - w.Inner
}

// admit returns as many of the nodes as limits.maxUnavailable lets out, and waits if that is none.
func (r *rollout) admit(ctx context.Context, nodes []string) (admitted []string, err error) {
	if r.plan.Limits.MaxUnavailable == nil || len(nodes) == 0 {
		return nodes, nil
	}
	limit := r.plan.Limits.MaxUnavailable.Floor(len(r.record.Targets))
	err = r.until(ctx, now().Add(r.plan.Gates.Timeout), func(w *waiter) ([]Wait, error) {
		verdict, err := r.judge(w)
		if err != nil {
			return nil, err
		}
		if verdict.blind {
			return verdict.waits(), nil
		}
		var out []string
		for _, node := range r.targetNodes() {
			if node.Spec.Unschedulable || !cluster.Ready(node) {
				out = append(out, node.Name)
			}
		}
		room := limit - len(out)
		for _, name := range nodes {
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
		return []Wait{{ReasonLimit, fmt.Sprintf("a node to come back: maxUnavailable is %d, with %s cordoned or not Ready", limit, words.Some(out))}}, nil
	})
	if expired, ok := errors.AsType[*expiredError](err); ok {
		return nil, expired.cause(ReasonLimit, "the next batch could not start within "+words.Duration(r.plan.Gates.Timeout))
	}
	return admitted, err
}
