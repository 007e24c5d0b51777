package executor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

const (
	// blackout is a gap between two looks that shows that the process was not running, so the soak was not watched.
	blackout = 10 * time.Second
	// maxRestarts is about how often a soak may start again before the gates count as never settling.
	maxRestarts = 10
	// syncedNamespaces bounds the freshness read, which takes those of the workloads that were moved last.
	syncedNamespaces = 8
)

// soakClock times a soak. The spells in which the gates are not clean share one allowance.
type soakClock struct {
	soak, allowance, leastCharge time.Duration

	clean    bool
	since    time.Time
	lastLook time.Time
}

// look notes how the gates stand. It returns when the soak ends if they are clean, and when the allowance does if not.
func (c *soakClock) look(at time.Time, clean bool) time.Time {
	switch {
	case c.since.IsZero(), at.Sub(c.lastLook) > blackout:
		c.since = at
	case clean != c.clean:
		if clean {
			c.allowance -= max(at.Sub(c.since), c.leastCharge)
		}
		c.since = at
	}
	if c.clean, c.lastLook = clean, at; clean {
		return c.since.Add(c.soak)
	}
	return c.since.Add(c.allowance)
}

// settle returns once the gates have been clean for the whole soak, and a fresh read agrees.
func (r *rollout) settle(ctx context.Context, soak time.Duration) error {
	defer r.startProbes(ctx)()
	allowance := max(r.plan.Gates.Timeout, r.plan.Gates.PendingGrace)
	clock := &soakClock{soak: soak, allowance: allowance, leastCharge: allowance / maxRestarts}
	err := r.until(ctx, now().Add(allowance), func(w *waiter) ([]Wait, error) {
		// Time spent in this round is no blackout.
		defer func() { clock.lastLook = now() }()
		v, err := r.judge(w)
		if err == nil && len(v.Holds) == 0 {
			if w.deadline = clock.look(w.now, true); w.now.Before(w.deadline) {
				return []Wait{{ReasonSoak, "the gates to stay clean for " + words.Duration(soak)}}, nil
			}
			v, err = r.judgeAfresh(ctx, w)
		}
		if err != nil || len(v.Holds) == 0 {
			return nil, err
		}
		w.deadline, w.failsAt = clock.look(w.now, false), v.due
		return v.waits(), nil
	})
	if expired, ok := errors.AsType[*expiredError](err); ok {
		return expired.cause(ReasonGate, "the gates did not settle within "+words.Duration(allowance))
	}
	return err
}

// judgeAfresh is the last look before the gates pass. A watch can stall without
// breaking, so it compares the snapshot with the API server first.
func (r *rollout) judgeAfresh(ctx context.Context, w *waiter) (verdict, error) {
	r.gates.probes.readAgain(ctx)
	if err := r.live.Sync(ctx, r.gateScope()); err != nil {
		v := r.blind(err)
		r.show(v, nil, nil)
		return v, context.Cause(ctx)
	}
	return r.judge(w)
}

// gateScope is the part of the cluster that the gates rest on.
func (r *rollout) gateScope() live.Scope {
	scope := live.Scope{Pending: true, Nodes: true, NodeSelector: r.plan.Nodes.Selector}
	if r.wave.Action.Kind == plan.StepUntaint {
		scope.PodsOn = r.wave.Nodes
	}
	for _, ref := range slices.Backward(r.record.Touched) {
		if len(scope.PodsIn) < syncedNamespaces && !slices.Contains(scope.PodsIn, ref.Namespace) {
			scope.PodsIn = append(scope.PodsIn, ref.Namespace)
		}
	}
	return scope
}
