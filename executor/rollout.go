package executor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// RolloutOptions tunes Rollout.
type RolloutOptions struct {
	// Confirmed starts without waiting for Confirm.
	Confirmed bool
	// Wait waits for the plan's window to open.
	Wait bool
	// RetryHooks runs again the hooks that have no recorded success.
	RetryHooks bool
}

// rollout is one process's part in a run. One goroutine runs it from top to
// bottom; only pause is touched by others.
type rollout struct {
	*forecast
	run     *Run
	options RolloutOptions
	cancel  context.CancelCauseFunc
	began   time.Time

	pause struct {
		sync.Mutex
		on bool
	}
	gates gateMemory
	// wave is the one in progress, and interrupted says that an earlier process may have done part of it.
	wave        plan.Wave
	interrupted bool
}

// Rollout previews the plan and runs it, or resumes its unfinished run. Cancelling
// ctx interrupts it, as a signal does: it then obeys the plan's onFailure.
func Rollout(ctx context.Context, c Config, p *plan.Plan, o RolloutOptions) *Run {
	p, err := vetted(p)
	if err != nil {
		return newRun().start(func() Result { return unstarted(ctx, "", err) })
	}
	ctx, cancel := context.WithCancelCause(ctx)
	r := &rollout{run: newRun(), options: o, cancel: cancel}
	r.forecast = &forecast{session: newSession(c, p.Name, r.run.events.put), plan: p, waits: o.Wait}
	r.api.patience = max(minPatience, p.Gates.Timeout)
	r.run.steer = r.steer
	return r.run.start(func() Result {
		defer cancel(nil)
		return r.main(ctx)
	})
}

func (r *rollout) main(ctx context.Context) Result {
	lease, err := r.approach(ctx)
	if err != nil {
		return unstarted(ctx, r.name, err)
	}
	stopWatching, err := r.watch(ctx)
	if err != nil {
		return unstarted(ctx, r.name, err)
	}
	defer stopWatching()
	r.view = r.live.View

	preview, err := r.preview(ctx)
	if err != nil {
		return unstarted(ctx, r.name, err)
	}
	r.emit(*preview)
	if preview.Verdict == checks.Blocked {
		return Result{Outcome: Blocked, Name: r.name}
	}
	if nodes := r.record.hooksToRetry(); len(nodes) > 0 && !r.options.RetryHooks {
		return r.result(Stopped, because(ReasonHook,
			fmt.Sprintf("the hook on %s began and has no recorded success, so it is not run again unasked", words.Some(nodes))))
	}
	if err := r.awaitStart(ctx); err != nil {
		return unstarted(ctx, r.name, err)
	}

	if err := r.takeOver(ctx, lease, r.steer, r.cancel); err != nil {
		return unstarted(ctx, r.name, err)
	}
	defer r.release(ctx)
	if err := r.begin(ctx); err != nil {
		return r.withdraw(ctx, err)
	}
	return r.conclude(ctx, r.runWaves(ctx))
}

// approach does what comes before reading the cluster, and returns the Lease to take.
func (r *rollout) approach(ctx context.Context) (*coordinationv1.Lease, error) {
	for _, gate := range r.plan.Gates.Prometheus {
		if gate.BearerTokenEnv != "" && strings.TrimSpace(os.Getenv(gate.BearerTokenEnv)) == "" {
			return nil, &InputError{because(ReasonGate,
				fmt.Sprintf("gate %q takes its token from $%s, which is not set: set it, or remove bearerTokenEnv", gate.Name, gate.BearerTokenEnv))}
		}
	}
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	lease, err := r.awaitLease(ctx)
	// These two come out in the preview, with all the other findings.
	if blocked, ok := errors.AsType[*blockedError](err); ok {
		r.known = append(r.known, blocked.findings...)
	} else if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	return lease, nil
}

// begin stores the record, and makes sure that no run which started at the same moment has our targets.
func (r *rollout) begin(ctx context.Context) error {
	rec := r.record
	r.began, r.interrupted = now(), r.resumes
	rec.State, rec.By, rec.Cause, rec.FailedIn = StateRunning, r.lock.identity, nil, 0
	if !r.resumes {
		r.view(func(snapshot *cluster.Snapshot) { rec.Baseline = gates.TakeBaseline(snapshot, rec.Targets, now()) })
	}
	if err := r.checkpoint(ctx); err != nil {
		if cause := causeOf(ctx, err); cause.Reason == ReasonLock {
			return blockedBy(checks.Finding{
				Code: checks.NodeClaimed, Severity: checks.Blocker, Nodes: []string{},
				Message: fmt.Sprintf("Plan %s was run since this preview was made\n%s", r.name, cause.Message),
				Fix:     "run the plan again to see what is left to do.",
			})
		}
		return err
	}
	if rec.Claiming {
		claimed, err := r.claims.onTargets(ctx, rec.Targets, rec)
		if err != nil {
			return err
		}
		if len(claimed) > 0 {
			return blockedBy(claimed...)
		}
		rec.Claiming = false
	}
	for _, name := range rec.Targets {
		if node := r.node(name); node != nil && r.resumes {
			r.remember(node, rec.Run)
		}
	}
	r.awaited = func() live.Scope {
		scope := r.gateScope()
		if r.wave.Action.Kind == plan.StepDrain {
			scope.PodsOn = r.wave.Nodes
		}
		return scope
	}
	r.emit(Started{Run: rec.Run, At: rec.Started})
	return nil
}

// withdraw closes the record of a run that did not get to begin, so that it holds no node.
func (r *rollout) withdraw(ctx context.Context, err error) Result {
	result := unstarted(ctx, r.name, err)
	if r.record.Claiming && r.record.saved != nil {
		r.record.State, r.record.Cause = StateRolledBack, result.Cause
		r.saveLast(context.WithoutCancel(ctx))
	}
	return result
}

func (r *rollout) steer(command Command) {
	r.pause.Lock()
	defer r.pause.Unlock()
	switch {
	case command == Abort:
		r.cancel(aborted())
	case command == Pause && !r.pause.on:
		r.pause.on = true
		r.emit(PauseChanged{PauseRequested})
	case command == Continue && r.pause.on:
		r.pause.on = false
		r.emit(PauseChanged{PauseOver})
	}
	r.nudge()
}
