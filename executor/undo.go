package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
)

// undo rolls one run back, from the marks on the nodes.
type undo struct {
	*session
	run string
	// started is when a run other than the record's began, as the marks have it.
	started time.Time
	timeout time.Duration
	// unwell lists the nodes whose hook did not succeed, which stay closed.
	unwell []string
	// blamed lists the pods that the run left Pending.
	blamed []*cluster.Pod

	mu       sync.Mutex
	restored []string
	left     map[string]NodeChanges
	// open says that there is more to undo, so the run stays unfinished.
	open         bool
	stillPending []string
}

// do undoes as much as it can, newest first, whatever single nodes refuse.
func (u *undo) do(ctx context.Context, cause *Cause) {
	rec := u.record
	rec.rewind(u.targetNodes(), u.name)
	rec.State, rec.Cause = StateRollingBack, cause
	u.left, u.open = map[string]NodeChanges{}, len(u.unwell) > 0

	waves := u.byWave()
	u.emit(RollbackStarted{Cause: *cause, Nodes: append([]string{}, slices.Concat(waves...)...)})
	reverting, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	if err := u.lock.hold(ctx); err != nil {
		giveUp(err)
	} else {
		u.saveLast(ctx)
	}
	deadline := u.deadline()
	for _, nodes := range waves {
		events := make([]*corev1.Event, len(nodes))
		var g errgroup.Group
		g.SetLimit(concurrency)
		for i, name := range nodes {
			g.Go(func() error {
				events[i] = u.revert(reverting, giveUp, name, deadline)
				return nil
			})
		}
		_ = g.Wait() // revert notes its own failures.
		u.nodeEvents.post(events)
	}

	if rec.State = StateRolledBack; u.open {
		rec.State = StateStopped
	}
	if reverting.Err() == nil {
		u.open = !u.saveLast(ctx) || u.open
	}
}

// markOf returns the plan's mark on the node. For a node that has none that can
// be read, it is the one that the run swept off it, or that this process last wrote there.
func (u *undo) markOf(node *corev1.Node) *mark.Mark {
	if m, _ := mark.Read(node, u.name); m != nil {
		return m
	}
	if swept, ok := u.record.Swept[node.Name]; ok {
		return &swept
	}
	// An untaint whose reply was lost has dropped the mark on purpose, and then none of its changes stand.
	if ours := u.written.last(node.Name); ours != nil && ours.UID == node.UID {
		if m, _ := mark.Read(ours, u.name); len(stillOn(node, m.Run(u.run))) > 0 {
			return m
		}
	}
	return nil
}

// byWave groups the nodes that the run may have changed by the wave that last did, latest first.
func (u *undo) byWave() [][]string {
	var all []*corev1.Node
	u.live.View(func(snapshot *cluster.Snapshot) { all = snapshot.Nodes() })
	groups := map[int][]string{}
	for _, listed := range all {
		node := cmp.Or(u.node(listed.Name), listed)
		_, unreadable := mark.Read(node, u.name)
		if run := u.markOf(node).Run(u.run); run != nil {
			groups[-run.Wave] = append(groups[-run.Wave], node.Name)
		} else if unreadable != nil || u.written.isUnsure(node.Name) {
			groups[math.MinInt] = append(groups[math.MinInt], node.Name)
		}
	}
	var waves [][]string
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		waves = append(waves, groups[key])
	}
	return waves
}

// revert undoes one node, and returns the Event that tells of it, if there is one.
func (u *undo) revert(ctx context.Context, giveUp context.CancelCauseFunc, name string, deadline time.Time) *corev1.Event {
	unwell := slices.Contains(u.unwell, name)
	var weakened []corev1.Taint
	var node *corev1.Node
	var changes []mark.Change
	var recalled *mark.Mark
	if known := u.node(name); known != nil {
		recalled = u.markOf(known)
	}
	err := context.Cause(ctx)
	if err == nil {
		node, changes, err = u.patch(ctx, nodeWrite{node: name, run: mark.Run{ID: u.run}, deadline: deadline, edit: func(e *mark.Editor) error {
			if recalled.Run(u.run) != nil {
				e.Recall(*recalled)
			}
			if got := e.Revert(func(c mark.Change) bool { return unwell && keepsShut(c) }); got != nil {
				weakened = got
			}
			return nil
		}})
	}
	// Without the lock no other node can be written either.
	if _, lost := errors.AsType[*stopError](err); lost {
		giveUp(err)
	}

	u.mu.Lock()
	defer u.mu.Unlock()
	state := NodeKept
	switch {
	case err != nil:
		u.open = true
		u.leave(name, u.node(name), err.Error())
	case node == nil:
		state = NodeGone
	case len(standing(node, u.name, u.run)) > 0:
		u.leave(name, node, u.whyUnwell(name))
	case len(weakened) > 0:
		u.left[name] = NodeChanges{Node: name, Changes: phrases(changes), Kept: fmt.Sprintf(
			"%s came back as NoSchedule, because NoExecute would delete the pods that have arrived since; a plan with a NoExecute drain restores it safely",
			weakened[0].ToString())}
	default:
		state, u.restored = NodeRestored, append(u.restored, name)
	}
	u.emit(NodeChanged{Node: name, State: state, Changes: phrases(changes)})
	if len(changes) == 0 {
		return nil
	}
	return nodeEvent(node, "TaintctlRolledBack", u.name, u.run, changes)
}

func (u *undo) whyUnwell(node string) string {
	if slices.Contains(u.record.hooksToRetry(), node) {
		return "its hook did not succeed, so it may not be fit to run pods"
	}
	return "its hook has ended, but it was not yet seen to be back and Ready"
}

// keepsShut picks what an unwell node keeps: all but a taint that deletes pods, and a soft one that the run added.
func keepsShut(c mark.Change) bool {
	return c.Effect != noExecute && (c.Effect != soft || c.After == nil)
}

// report completes a result that assumes a clean rollback.
func (u *undo) report(result *Result) {
	result.Restored = slices.Sorted(slices.Values(u.restored))
	result.StillPending = u.stillPending
	result.Changed = nil
	for _, name := range slices.Sorted(maps.Keys(u.left)) {
		result.Changed = append(result.Changed, u.left[name])
	}
	result.Rescheduled = len(u.blamed) - len(u.stillPending)
	if u.open || len(u.left) > 0 {
		result.Outcome, result.Resumable = Stopped, u.open
	}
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
