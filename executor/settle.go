package executor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

const (
	// blackout is a gap between two looks that shows that the process was not running, so the soak was not watched.
	blackout = 10 * time.Second
	// syncedNamespaces is how many namespaces of moved workloads the freshness read takes. The watch is
	// one ordered stream, so any recent change that it has caught up with vouches for all before it.
	syncedNamespaces = 3
)

// settle returns once the gates have been clean for the whole soak, and a fresh read agrees.
func (r *rollout) settle(ctx context.Context, soak time.Duration) error {
	defer r.startProbes(ctx)()
	limits := r.plan.Gates
	// Each hold has its own patience. This bounds a series of short ones, each of which starts the soak again.
	giveUp := now().Add(max(limits.Timeout, limits.PendingGrace) + soak)
	var cleanSince, lastLook time.Time
	err := r.until(ctx, giveUp, func(w *waiter) ([]Wait, error) {
		if !lastLook.IsZero() && w.now.Sub(lastLook) > blackout {
			cleanSince = time.Time{}
			giveUp = giveUp.Add(w.now.Sub(lastLook))
		}
		defer func() { lastLook = now() }()

		v, err := r.judge(w)
		if err == nil && len(v.Holds) == 0 {
			if cleanSince.IsZero() {
				cleanSince = w.now
			}
			if w.deadline = cleanSince.Add(soak); w.now.Before(w.deadline) {
				return []Wait{{ReasonSoak, "the gates to stay clean for " + words.Duration(soak)}}, nil
			}
			v, err = r.judgeAfresh(ctx, w)
		}
		if err != nil || len(v.Holds) == 0 {
			return nil, err
		}
		cleanSince, w.deadline, w.failsAt = time.Time{}, giveUp, v.due
		return v.waits(), nil
	})
	if expired, ok := errors.AsType[*expiredError](err); ok {
		return expired.cause(ReasonGate, "the gates did not settle within "+words.Duration(limits.Timeout))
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
func (r *rollout) gateScope() cluster.Scope {
	scope := cluster.Scope{Pending: true, Nodes: true, NodeSelector: r.plan.Nodes.Selector}
	if r.wave.Action.Kind == plan.StepTaint {
		return scope
	}
	for _, ref := range slices.Backward(r.record.Touched) {
		if len(scope.PodsIn) < syncedNamespaces && !slices.Contains(scope.PodsIn, ref.Namespace) {
			scope.PodsIn = append(scope.PodsIn, ref.Namespace)
		}
	}
	return scope
}
