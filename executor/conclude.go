package executor

import (
	"context"
	"slices"

	"github.com/taintctl/taintctl/executor/event"

	"github.com/taintctl/taintctl/checks/precheck"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/hook"
	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/executor/internal/protection"
	"github.com/taintctl/taintctl/executor/internal/rollback"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/executor/internal/status"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/plan"
)

// conclude ends the run as the last wave's error and onFailure say.
func (r *rollout) conclude(ctx context.Context, l *loop, err error) Result {
	record, uncancelled := l.journal.Record, context.WithoutCancel(ctx)
	countDowntime(l)
	l.journal.Log.NoteAfter(r.nodes.List(record.Targets))
	if err == nil {
		err = finish(uncancelled, l.writer)
		switch {
		case err != nil:
			// The work is sound and only its bookkeeping is not: that is no reason to undo it.
			err = &failure.StopError{Cause: failure.CauseOf(uncancelled, err)}
		case record.State == event.StatePartial:
			return r.result(event.Partial, nil)
		default:
			return r.result(event.Succeeded, nil)
		}
	}

	err = failure.OrSuspension(ctx, err)
	cause := failure.CauseOf(ctx, err)
	var result Result
	if rollsBack(r.plan.OnFailure, record, err, cause.Reason) {
		result = r.rollBack(uncancelled, l, cause)
	} else {
		if record.FollowsAny() && !failure.Suspends(err) {
			r.conn.emit(event.Notice{Reason: event.ReasonHook, Message: "nothing is rolled back, since a hook's pod may still be running: resume the run to see it end"})
		}
		record.End(event.StateStopped, cause)
		record.NotePause(r.pause.byOperator())
		if l.journal.Lock.Valid() {
			l.journal.TryCheckpoint(uncancelled)
		}
		result = r.result(Stopped, cause)
	}
	if failure.Suspends(err) {
		result.Outcome = event.Suspended
	}
	result.Findings = failure.Findings(err)
	if result.Findings != nil && result.Outcome == event.RolledBack && record.LastChange != record.Run {
		result.Outcome = event.Blocked
	}
	return result
}

// countDowntime brings the log up to now.
func countDowntime(l *loop) {
	l.monitor.LookAtOnlyReplicas()
	l.journal.Log.CountOpenOutages()
}

// rollsBack reports whether a run that has failed is undone. Otherwise it stops with its changes in place.
func rollsBack(onFailure plan.OnFailure, record *state.Record, err error, reason event.Reason) bool {
	if failure.Stops(err) || reason == event.ReasonLock {
		return false
	}
	// A resume may fail before it has taken up a hook's pod, which a rollback would end.
	return onFailure != plan.Halt && !record.FollowsAny() || reason == event.ReasonAborted
}

func (r *rollout) rollBack(ctx context.Context, l *loop, cause *event.Cause) Result {
	record := l.journal.Record
	hook.FailWhereNotReady(record, r.nodes, r.plan.Name)
	targets := r.nodes.List(record.Targets)
	r.cluster.View(func(snapshot *cluster.Snapshot) {
		for node, why := range stayClosed(r.plan, record, snapshot, targets) {
			record.NoteUnwell(node, why)
		}
	})

	pending := l.monitor.Report().Blamed
	undo := &rollback.Rollback{
		Changes: rollback.Changes{Plan: r.plan.Name, Run: record.Run, Record: record, Cluster: r.cluster, Nodes: r.nodes},
		Journal: l.journal, Patcher: l.writer.patcher, Owned: l.owned, Emit: r.conn.emit,
	}
	undo.Run(ctx, cause)
	undo.AwaitPods(ctx, r.conn.waiter, pending, r.plan.Gates.Timeout)
	// A workload that was down may have come back with its node.
	countDowntime(l)
	if l.journal.Lock.Valid() {
		l.journal.TryCheckpoint(ctx)
	}
	return undo.Complete(r.result(event.RolledBack, cause))
}

// finish stores that the run has got through its waves.
func finish(ctx context.Context, writer *nodeWriter) error {
	if err := writer.sweep(ctx); err != nil {
		return err
	}
	record := writer.journal.Record
	if len(record.LeftOut.Skipped) > 0 {
		record.End(event.StatePartial, nil)
	} else {
		record.End(event.StateSucceeded, nil)
	}
	return writer.journal.Checkpoint(ctx)
}

func (r *rollout) result(outcome Outcome, cause *event.Cause) Result {
	record := r.prepared.Record
	result := Result{
		Outcome: outcome, Name: r.plan.Name, Run: record.Run, Cause: cause, Resumable: outcome == Stopped,
		Changed: status.ChangesOf(r.nodes.List(record.Targets), r.plan.Name, record.Run),
		Done:    record.DoneInThisRun(), DoneEarlier: record.DoneEarlier(), Gone: record.Gone, UnfinishedHooks: record.HooksToRetry(), Moved: record.Moved,
		Skipped: record.LeftOut.Skipped, PassedOver: record.LeftOut.PassedOver(), Downtime: r.conn.log.Entries().Downtime,
	}
	result.Unchanged = outcome == Stopped && record.LastChange != record.Run && record.Moved == 0 && len(record.Hooks) == 0
	var changed []string
	for _, node := range result.Changed {
		changed = append(changed, node.Node)
	}
	result.Holders = status.OtherHolders(r.nodes.List(changed), r.plan.Name)
	// The nodes that have come in the place of others are not left for another run.
	if slices.ContainsFunc(r.plan.Actions(), func(s plan.Step) bool { return s.Recreate }) {
		return result
	}
	r.cluster.View(func(snapshot *cluster.Snapshot) {
		matching, _ := precheck.Targets(r.plan, snapshot)
		result.Joined = names.Without(matching, record.Targets)
		if outcome != event.RolledBack {
			result.Unprotected = names.Only(changed, protection.Forgone(r.plan, snapshot, record.Waves(r.plan)))
		}
	})
	return result
}
