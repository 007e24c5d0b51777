package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/gates"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/words"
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
			cancel(because(ReasonAborted, "declined by the operator"))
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
	rec.Run = cmp.Or(u.run, rec.Run)
	if len(preview.Nodes) > 0 {
		rec.noteChange()
	}
	rec.By, rec.Hooks, rec.Claiming = s.lock.identity, nil, false
	if rec.State == StateSucceeded {
		rec.Done = nil // Only a run that failed leaves nodes for the next to skip.
	}
	u.findBlamed()
	u.do(context.WithoutCancel(ctx), because(ReasonOperator, "rolled back by "+s.lock.identity))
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

// chooseUndo finds the run to undo. With no record to say which, it is the latest that the nodes' marks name.
func (s *session) chooseUndo(ctx context.Context, wanted string) (*undo, error) {
	found, err := s.store.get(ctx, s.name)
	if err != nil {
		return nil, err
	}
	if errors.Is(found.unreadable, mark.ErrNewer) {
		return nil, because(ReasonRecord, found.unreadable.Error())
	}
	runs, marked, err := s.markedRuns()
	if err != nil {
		return nil, err
	}
	u := &undo{session: s, timeout: defaultTimeout}
	switch s.record = found.record; {
	case found.unfinished():
		u.run = s.record.Run
	case found.record != nil:
		u.run = s.record.LastChange
	case len(marked) == 0 && found.unreadable == nil:
		return nil, &InputError{noSuchRun(s.name, s.store.namespace)}
	default:
		s.emit(Notice{Reason: ReasonRecord, Message: "the run record is missing or damaged, so the nodes' annotations say what to undo"})
		s.record = newRecord(nil, marked)
		if len(runs) > 0 {
			s.record.Run, s.record.Started = runs[len(runs)-1].ID, runs[len(runs)-1].Started
		}
		s.record.version, s.record.Baseline = found.version, &gates.Baseline{}
		s.record.noteChange()
		u.run = s.record.Run
	}
	if wanted != "" && wanted != u.run {
		if !slices.ContainsFunc(runs, func(r mark.Run) bool { return r.ID == wanted }) {
			return nil, &InputError{because(ReasonRecord, fmt.Sprintf("no node has changes of run %q; %s", wanted, runsInPlace(runs)))}
		}
		if found.unfinished() {
			return nil, &InputError{because(ReasonRecord, fmt.Sprintf("run %s is unfinished: finish it or roll it back first", u.run))}
		}
		u.run = wanted
	}
	// A record that was lost before the latest run began does not know of the runs before it.
	if u.run == "" && len(runs) > 0 {
		u.run = runs[len(runs)-1].ID
	}
	if p, err := s.record.plan(); err == nil {
		u.timeout = p.Gates.Timeout
	}
	return u, nil
}

// markedRuns returns the runs that have left a mark, oldest first, and the nodes that have one.
func (s *session) markedRuns() (runs []mark.Run, marked []string, err error) {
	var nodes []*corev1.Node
	s.live.View(func(snapshot *cluster.Snapshot) {
		nodes = snapshot.Nodes()
		if snapshot.Lacks(cluster.Nodes) {
			err = because(ReasonAPI, "your role may not list and watch nodes, which a rollback needs")
		}
	})
	for _, node := range nodes {
		m, readErr := mark.Read(node, s.name)
		if errors.Is(readErr, mark.ErrNewer) {
			return nil, nil, because(ReasonRecord, readErr.Error())
		}
		if readErr != nil {
			marked = append(marked, node.Name)
		}
		if m == nil {
			continue
		}
		if m.StateNamespace != "" && m.StateNamespace != s.store.namespace {
			return nil, nil, &InputError{because(ReasonRecord, fmt.Sprintf(
				"%s keeps its record in namespace %s: pass --state-namespace %[2]s", s.name, m.StateNamespace))}
		}
		marked = append(marked, node.Name)
		for _, run := range m.Runs {
			if !slices.ContainsFunc(runs, func(r mark.Run) bool { return r.ID == run.ID }) {
				runs = append(runs, run)
			}
		}
	}
	slices.SortStableFunc(runs, func(a, b mark.Run) int { return a.Started.Compare(b.Started) })
	return runs, marked, err
}

func runsInPlace(runs []mark.Run) string {
	if len(runs) == 0 {
		return "none of this plan's changes are in place"
	}
	var ids []string
	for _, run := range slices.Backward(runs) {
		ids = append(ids, run.ID)
	}
	return "changes are in place from run " + words.Some(ids) + ", which --run undoes"
}

func (s *session) nothingToUndo(run string) string {
	runs, _, _ := s.markedRuns() // It has been read without error before.
	if run == "" {
		return "no run of this plan has changed anything"
	}
	return fmt.Sprintf("run %s has nothing left to undo; %s", run, runsInPlace(runs))
}

// changes lists what the rollback would undo.
func (u *undo) changes() []NodeChanges {
	all := []NodeChanges{}
	for _, name := range slices.Concat(u.byWave()...) {
		if node := u.node(name); node != nil {
			changes := stillOn(node, u.markOf(node).Run(u.run))
			all = append(all, NodeChanges{Node: name, Changes: append([]string{}, phrases(changes)...)})
		}
	}
	return all
}

// weakens reports whether the run removed a NoExecute taint, which no rollback writes back.
func (u *undo) weakens() bool {
	return slices.ContainsFunc(u.targetNodes(), func(node *corev1.Node) bool {
		return slices.ContainsFunc(stillOn(node, u.markOf(node).Run(u.run)), func(c mark.Change) bool { return c.Effect == noExecute && c.Before != nil })
	})
}
