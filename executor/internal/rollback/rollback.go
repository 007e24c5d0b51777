// Package rollback undoes one run, from the marks on the nodes.
package rollback

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/owned"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
)

// Rollback reverts the changes.
type Rollback struct {
	Changes Changes
	Journal *state.Journal
	Patcher *nodes.Patcher
	Owned   *owned.Objects
	Emit    func(event.Data)

	mu       sync.Mutex
	restored []string
	left     map[string]event.NodeChanges
	// unfinished says that there is more to undo.
	unfinished bool

	rescheduled  int
	stillPending []string
}

// Run undoes as much as it can, newest first, whatever single nodes refuse. A node that is unwell, or whose hook did not succeed, stays closed to pods.
func (r *Rollback) Run(ctx context.Context, cause *event.Cause) {
	rec := r.Journal.Record
	closed := staysClosed(rec)
	rec.Rewind(r.Changes.Plan, r.Changes.Nodes.List(rec.Targets))
	rec.BeginRollback(cause)
	rec.GiveUpHookPods()
	r.left, r.unfinished = map[string]event.NodeChanges{}, len(closed) > 0

	waves := r.Changes.byWave()
	r.Emit(event.RollbackStarted{Cause: *cause, Nodes: append([]string{}, slices.Concat(waves...)...)})
	reverting, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	if err := r.Journal.Lock.AwaitValid(ctx); err != nil {
		giveUp(err)
	} else {
		r.Journal.TryCheckpoint(ctx)
	}
	// This comes before the nodes are opened, where a placeholder could take the room of a Pending pod.
	if err := r.Owned.ClearUnmarked(reverting); err != nil {
		r.unfinished = true
		r.Emit(event.Notice{Reason: event.ReasonAPI, Message: err.Error()})
	}
	deadline := r.Patcher.Retry.Deadline()
	for _, wave := range waves {
		var g errgroup.Group
		g.SetLimit(r.Patcher.Retry.InFlight())
		for _, name := range wave {
			g.Go(func() error {
				// Without the lock no other node can be written either.
				if err := r.revert(reverting, deadline, name, slices.Contains(closed, name)); failure.Stops(err) {
					giveUp(err)
				}
				return nil
			})
		}
		_ = g.Wait() // revert notes its own failures.
		r.Patcher.Events.Post()
	}

	if r.unfinished {
		rec.End(event.StateStopped, cause)
	} else {
		rec.End(event.StateRolledBack, cause)
	}
	if reverting.Err() == nil {
		stored := r.Journal.TryCheckpoint(ctx)
		r.unfinished = r.unfinished || !stored
	}
}

// Complete adds what happened to a result that assumes a clean rollback.
func (r *Rollback) Complete(result event.Result) event.Result {
	result.Rescheduled, result.StillPending = r.rescheduled, r.stillPending
	result.Restored, result.Changed = slices.Sorted(slices.Values(r.restored)), nil
	for _, name := range slices.Sorted(maps.Keys(r.left)) {
		result.Changed = append(result.Changed, r.left[name])
	}
	if r.unfinished || len(r.left) > 0 {
		result.Outcome, result.Resumable = event.Stopped, r.unfinished
	}
	return result
}

// revert undoes one node, and notes how that went.
func (r *Rollback) revert(ctx context.Context, deadline time.Time, name string, keepClosed bool) error {
	c := r.Changes
	undo := c.revertOf(c.Nodes.Get(name))
	undo.keepClosed = keepClosed
	var node *corev1.Node
	var changes []mark.Change
	err := context.Cause(ctx)
	if err == nil {
		node, changes, err = r.Patcher.Patch(ctx, deadline, name, nodes.Write{Run: mark.Run{ID: c.Run}, Edit: undo.Edit, Reason: "TaintctlRolledBack"})
	}
	if err != nil {
		err = r.whyNotWritten(ctx, name, err)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	outcome := event.NodeKept
	var held bool
	if node != nil {
		_, held = mark.HoldOf(node, c.Plan)
	}
	switch {
	case err != nil:
		r.left[name], r.unfinished = c.notWritten(name, c.Nodes.Get(name), keepClosed, err), true
	case node == nil:
		outcome = event.NodeGone
	case len(mark.Standing(node, c.Plan, c.Run)) > 0, keepClosed && held:
		r.left[name] = c.byHand(name, node, whyClosed(c.Record, name))
	case undo.Weakened() != "":
		r.left[name] = event.NodeChanges{Node: name, Changes: mark.Phrases(changes), Kept: undo.Weakened()}
	default:
		outcome, r.restored = event.NodeRestored, append(r.restored, name)
	}
	r.Emit(event.NodeChanged{Node: name, State: outcome, Changes: mark.Phrases(changes)})
	return err
}

// whyNotWritten looks behind a write's error for taintctl's own reasons to leave the node alone.
func (r *Rollback) whyNotWritten(ctx context.Context, name string, err error) error {
	// When one write finds the lock lost, the others see only that they were cancelled.
	if cause := context.Cause(ctx); failure.Stops(cause) {
		return cause
	}
	node := r.Changes.Nodes.Get(name)
	r.Changes.Cluster.View(func(snapshot *cluster.Snapshot) {
		err = r.Changes.withObjections(err, snapshot, node, r.Journal.Clock.Now())
	})
	return err
}
