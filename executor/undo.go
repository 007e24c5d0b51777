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
	"github.com/taintctl/taintctl/internal/placement"
)

// undo rolls one run back, from the marks on the nodes.
type undo struct {
	*session
	run     string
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
	rec.finishBatch()
	rec.FailedIn = max(rec.FailedIn, rec.Wave)
	rec.State, rec.Cause, rec.Wave, rec.Batch = StateRollingBack, cause, 0, nil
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

// markOf returns the plan's mark on the node, or the one that the run swept off it.
func (u *undo) markOf(node *corev1.Node) *mark.Mark {
	if m, _ := mark.Read(node, u.name); m != nil {
		return m
	}
	if swept, ok := u.record.Swept[node.Name]; ok {
		return &swept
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
		if run := u.markOf(node).Run(u.run); run != nil {
			groups[-run.Wave] = append(groups[-run.Wave], node.Name)
		} else if u.written.isUnsure(node.Name) {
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
	err := context.Cause(ctx)
	if err == nil {
		node, changes, err = u.patch(ctx, nodeWrite{node: name, run: mark.Run{ID: u.run}, deadline: deadline, undoing: true, edit: func(e *mark.Editor) error {
			if swept, ok := u.record.Swept[name]; ok && swept.Run(u.run) != nil {
				e.Recall(swept)
			}
			// An unwell node keeps all that shuts it, but not a taint that deletes pods.
			if got := e.Revert(func(c mark.Change) bool {
				return unwell && c.Effect != noExecute && (c.Effect != soft || c.After == nil)
			}); got != nil {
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
		u.leave(name, node, "its hook did not succeed, so it may not be fit to run pods")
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

// leave notes what stays on a node, with the kubectl commands that undo it.
func (u *undo) leave(name string, node *corev1.Node, why string) {
	left := NodeChanges{Node: name, Changes: []string{}, Kept: why}
	if node != nil {
		changes := standing(node, u.name, u.run)
		left.Changes = append(left.Changes, phrases(changes)...)
		for _, c := range changes {
			left.Undo = append(left.Undo, kubectlUndo(name, c))
		}
		if m, _ := mark.Read(node, u.name); m != nil && len(m.Runs) == 1 {
			left.Undo = append(left.Undo, []string{"annotate", "node", name, mark.Prefix + u.name + "-"})
		}
	}
	u.left[name] = left
}

func kubectlUndo(node string, c mark.Change) []string {
	verb := map[mark.Field]string{mark.Taint: "taint", mark.Label: "label", mark.Annotation: "annotate"}[c.Field]
	switch {
	case c.Field == mark.Cordon && c.Before == nil:
		return []string{"uncordon", node}
	case c.Field == mark.Cordon:
		return []string{"cordon", node}
	case c.Field == mark.Taint && c.Before == nil:
		return []string{verb, "node", node, c.Key + ":" + string(c.Effect) + "-"}
	case c.Field == mark.Taint:
		taint := corev1.Taint{Key: c.Key, Value: *c.Before, Effect: c.Effect}
		if taint.Effect == noExecute {
			taint.Effect = hard
		}
		return []string{verb, "node", node, taint.ToString(), "--overwrite"}
	case c.Before == nil:
		return []string{verb, "node", node, c.Key + "-"}
	}
	return []string{verb, "node", node, c.Key + "=" + *c.Before, "--overwrite"}
}

// awaitPods waits for the pods that the run left Pending, except those that need a node which stays closed.
func (u *undo) awaitPods(ctx context.Context) {
	if !u.lock.valid() {
		u.blamed = nil // Out of touch with the cluster, nothing can be said of them.
	}
	if len(u.blamed) == 0 {
		return
	}
	for _, pod := range u.blamed {
		u.stillPending = append(u.stillPending, pod.ID())
	}
	hopeless := map[*cluster.Pod]bool{}
	if len(u.left) > 0 && u.live.Sync(ctx, cluster.Scope{Nodes: true}) == nil {
		u.live.View(func(snapshot *cluster.Snapshot) {
			model := placement.New(snapshot)
			for _, pod := range u.blamed {
				verdict := model.Fit(pod)
				hopeless[pod] = verdict.Node == "" && !verdict.LacksRoom && !verdict.Preempts
			}
		})
	}
	// Running out of time is an answer here, not an error.
	_ = u.until(ctx, now().Add(u.timeout), func(*waiter) (waits []Wait, _ error) {
		u.stillPending = nil
		u.live.View(func(snapshot *cluster.Snapshot) {
			for _, was := range u.blamed {
				if pod := snapshot.Pod(was.Namespace, was.Name); pod == nil || pod.Node != "" || pod.Terminating {
					continue
				}
				if u.stillPending = append(u.stillPending, was.ID()); !hopeless[was] {
					waits = append(waits, Wait{ReasonPending, "pod " + was.ID() + " to be scheduled"})
				}
			}
		})
		return waits, nil
	})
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
