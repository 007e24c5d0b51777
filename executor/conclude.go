package executor

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/checks/precheck"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/plan"
)

// conclude ends the run as the last wave's error and onFailure say.
func (r *rollout) conclude(ctx context.Context, err error) Result {
	calm := context.WithoutCancel(ctx)
	if err == nil {
		if err = r.finish(calm); err == nil {
			return r.result(Succeeded, nil)
		}
		// The work is sound and only its bookkeeping is not: that is no reason to undo it.
		err = &stopError{causeOf(calm, err)}
	}
	cause := causeOf(ctx, err)
	_, stops := errors.AsType[*stopError](err)
	var result Result
	if stops || cause.Reason == ReasonLock || r.plan.OnFailure == plan.Halt && cause.Reason != ReasonAborted {
		r.record.State, r.record.Cause = StateStopped, cause
		if r.lock.valid() {
			r.saveLast(calm)
		}
		result = r.result(Stopped, cause)
	} else {
		result = r.rollBack(calm, cause)
	}
	if blocked, ok := errors.AsType[*blockedError](err); ok {
		result.Findings = blocked.findings
		if result.Outcome == RolledBack && r.record.LastChange != r.record.Run {
			result.Outcome = Blocked
		}
	}
	return result
}

// finish takes the mark off the nodes that this run brought back to how an
// earlier one found them. The record keeps those marks, for a rollback.
func (r *rollout) finish(ctx context.Context) error {
	rec := r.record
	var swept []string
	for _, node := range r.targetNodes() {
		if m, _ := mark.Read(node, r.name); m.Run(rec.Run) != nil && len(m.Net()) == 0 {
			if rec.Swept == nil {
				rec.Swept = map[string]mark.Mark{}
			}
			rec.Swept[node.Name], swept = *m, append(swept, node.Name)
		}
	}
	if _, err := r.change(ctx, swept, func(e *mark.Editor) error { e.Forget(); return nil }); err != nil {
		return err
	}
	rec.State = StateSucceeded
	return r.checkpoint(ctx)
}

func (r *rollout) rollBack(ctx context.Context, cause *Cause) Result {
	r.failHooksOfBrokenNodes()
	u := &undo{session: r.session, run: r.record.Run, timeout: r.plan.Gates.Timeout, unwell: r.record.unfinishedHooks()}
	r.view(func(snapshot *cluster.Snapshot) { u.blamed = gates.Judge(r.gateInput(snapshot)).Blamed })
	u.do(ctx, cause)
	u.awaitPods(ctx)
	result := r.result(RolledBack, cause)
	u.report(&result)
	return result
}

func (r *rollout) result(outcome Outcome, cause *Cause) Result {
	rec := r.record
	result := Result{
		Outcome: outcome, Name: r.name, Run: rec.Run, Cause: cause,
		Changed: changesOf(r.targetNodes(), r.name, rec.Run), Done: rec.done(), Gone: rec.Gone,
		UnfinishedHooks: rec.hooksToRetry(),
		Moved:           rec.Moved, Resumable: outcome == Stopped,
	}
	if !r.began.IsZero() {
		result.Elapsed = now().Sub(r.began)
	}
	r.view(func(snapshot *cluster.Snapshot) {
		matching, _ := precheck.Targets(r.plan, snapshot)
		result.Joined = slices.Clip(without(matching, rec.Targets))
	})
	return result
}

// changesOf lists what a run has in place on the nodes.
func changesOf(nodes []*corev1.Node, name, run string) []NodeChanges {
	all := []NodeChanges{}
	for _, node := range nodes {
		if changes := standing(node, name, run); len(changes) > 0 {
			all = append(all, NodeChanges{Node: node.Name, Changes: phrases(changes)})
		}
	}
	return all
}
