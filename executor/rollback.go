package executor

import (
	"cmp"
	"context"
	"time"
)

// defaultTimeout stands in for gates.timeout when the plan was lost with its record.
const defaultTimeout = 5 * time.Minute

// RollbackOptions tunes Rollback.
type RollbackOptions struct {
	// Confirmed starts without waiting for Confirm.
	Confirmed bool
	// Run is the ID of the run to undo, if not the latest.
	Run string
}

// Rollback undoes the latest run of the named plan that changed anything. Once
// it is confirmed, cancelling ctx ends only the wait for Pending pods.
func Rollback(ctx context.Context, c Config, name string, o RollbackOptions) *Run {
	ctx, cancel := context.WithCancelCause(ctx)
	run := newRun()
	run.steer = func(command Command) {
		if command == Abort {
			cancel(aborted())
		}
	}
	s := newSession(c, name, run.events.put)
	return run.start(func() Result {
		defer cancel(nil)
		result, err := s.rollBackByName(ctx, run, o)
		if err != nil {
			return unstarted(ctx, name, err)
		}
		return result
	})
}

func (s *session) rollBackByName(ctx context.Context, run *Run, o RollbackOptions) (Result, error) {
	where, err := s.reach(ctx)
	if err != nil {
		return Result{}, err
	}
	lease, err := s.awaitLease(ctx)
	if err != nil {
		return Result{}, err
	}
	stopWatching, err := s.watch(ctx)
	if err != nil {
		return Result{}, err
	}
	defer stopWatching()
	u, err := s.chooseUndo(ctx, o.Run)
	if err != nil {
		return Result{}, err
	}
	rec := s.record
	result := Result{Outcome: Succeeded, Name: s.name, Run: u.run}
	preview := RollbackPreview{Name: s.name, Run: u.run, Cluster: where, Nodes: u.changes()}
	if !rec.State.Finished() {
		preview.UnfinishedHooks = rec.unfinishedHooks()
	} else if len(preview.Nodes) == 0 {
		s.emit(Notice{Reason: ReasonRecord, Message: s.nothingToUndo(u.run)})
		return result, nil
	}
	if u.weakens() {
		s.emit(Notice{Reason: ReasonOperator, Message: "NoExecute will come back as NoSchedule, because it would delete the pods that have arrived since"})
	}
	s.emit(preview)
	if err := run.awaitConfirm(ctx, o.Confirmed); err != nil {
		return Result{}, err
	}

	if err := s.takeOver(ctx, lease, func(Command) {}, func(error) {}); err != nil {
		return Result{}, err
	}
	defer s.release(ctx)
	if again, err := s.store.get(ctx, s.name); err != nil || again.version != rec.version {
		return Result{}, cmp.Or(err, error(because(ReasonRecord, "the run changed while you were deciding: look again")))
	}
	began := now()
	// The record is now about the run being undone, so that a rollback which is cut short goes on with the same one.
	rec.Run, rec.Started = cmp.Or(u.run, rec.Run), cmp.Or(u.started, rec.Started)
	if len(preview.Nodes) > 0 {
		rec.noteChange()
	}
	rec.By, rec.Hooks, rec.Claiming = s.lock.identity, nil, false
	if rec.State == StateSucceeded {
		rec.Done = nil // Only a run that failed leaves nodes for the next to skip.
	}
	u.findBlamed()
	u.do(context.WithoutCancel(ctx), because(ReasonOperator, "asked for by "+s.lock.identity))
	u.awaitPods(ctx)
	result.Done, result.Elapsed = rec.done(), now().Sub(began)
	u.report(&result)
	if result.Outcome == Stopped {
		result.Cause, result.Resumable = because(ReasonAPI, "the rollback could not put everything back as it was"), false
		if !u.open {
			result.Cause = because(ReasonOperator, "the rollback put NoSchedule in the place of NoExecute")
		}
	}
	return result, nil
}
