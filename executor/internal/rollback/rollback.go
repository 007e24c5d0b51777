// Package rollback undoes one run, from the marks on the nodes.
package rollback

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/placeholder"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// Changes finds what one run of a plan has in place. It only reads.
type Changes struct {
	Plan, Run string
	Record    *state.Record
	Cluster   *live.Watcher
	Nodes     *nodes.Cache
}

// markOf returns the plan's mark on the node. For a node that has none that can
// be read, it is the one that the run swept off it, or that this process last wrote there.
func (c Changes) markOf(node *corev1.Node) *mark.Mark {
	if m, _ := mark.Read(node, c.Plan); m != nil {
		return m
	}
	if swept, ok := c.Record.Swept[node.Name]; ok {
		return &swept
	}
	// An untaint whose reply was lost has dropped the mark on purpose, and then none of its changes stand.
	if ours := c.Nodes.LastWritten(node.Name); ours != nil && ours.UID == node.UID {
		if m, _ := mark.Read(ours, c.Plan); len(m.Run(c.Run).Standing(node)) > 0 {
			return m
		}
	}
	return nil
}

func (c Changes) on(node *corev1.Node) []mark.Change { return c.markOf(node).Run(c.Run).Standing(node) }

// byWave groups the nodes that the run may have changed by the wave that last did, latest first.
func (c Changes) byWave() (waves [][]string) {
	var all []*corev1.Node
	c.Cluster.View(func(snapshot *cluster.Snapshot) { all = snapshot.Nodes() })
	groups := map[int][]string{}
	for _, listed := range all {
		node := cmp.Or(c.Nodes.Get(listed.Name), listed)
		_, unreadable := mark.Read(node, c.Plan)
		if run := c.markOf(node).Run(c.Run); run != nil {
			groups[-run.Wave] = append(groups[-run.Wave], node.Name)
		} else if unreadable != nil || c.Nodes.Unsure(node.Name) {
			groups[math.MinInt] = append(groups[math.MinInt], node.Name)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		waves = append(waves, groups[key])
	}
	return waves
}

func (c Changes) nodes() []*corev1.Node { return c.Nodes.List(slices.Concat(c.byWave()...)) }

// List gives what a rollback would undo.
func (c Changes) List() []event.NodeChanges {
	all := []event.NodeChanges{}
	for _, node := range c.nodes() {
		all = append(all, event.NodeChanges{Node: node.Name, Changes: mark.Phrases(c.on(node))})
	}
	return all
}

// RemovedNoExecute reports whether the run removed a NoExecute taint, which no rollback writes back.
func (c Changes) RemovedNoExecute() bool {
	return slices.ContainsFunc(c.Nodes.List(c.Record.Targets), func(node *corev1.Node) bool {
		return slices.ContainsFunc(c.on(node), func(c mark.Change) bool { return c.Effect == corev1.TaintEffectNoExecute && c.Before != nil })
	})
}

// Rollback reverts the changes.
type Rollback struct {
	Changes      Changes
	Journal      *state.Journal
	Patcher      *nodes.Patcher
	Placeholders *placeholder.Client
	Emit         func(event.Data)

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
	staysClosed := slices.Concat(rec.UnfinishedHooks(), names.Without(slices.Collect(maps.Keys(rec.Unwell)), rec.Gone))
	rec.Rewind(r.Changes.Plan, r.Changes.Nodes.List(rec.Targets))
	rec.BeginRollback(cause)
	r.left, r.unfinished = map[string]event.NodeChanges{}, len(staysClosed) > 0

	waves := r.Changes.byWave()
	r.Emit(event.RollbackStarted{Cause: *cause, Nodes: append([]string{}, slices.Concat(waves...)...)})
	reverting, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	if err := r.Journal.Lock.AwaitValid(ctx); err != nil {
		giveUp(err)
	} else {
		r.Journal.TryCheckpoint(ctx)
	}
	r.clearPlaceholders(reverting)
	deadline := r.Patcher.Retry.Deadline()
	for _, wave := range waves {
		var g errgroup.Group
		g.SetLimit(retry.MaxInFlight)
		for _, name := range wave {
			g.Go(func() error {
				// Without the lock no other node can be written either.
				if err := r.revert(reverting, deadline, name, slices.Contains(staysClosed, name)); failure.Stops(err) {
					giveUp(err)
				}
				return nil
			})
		}
		_ = g.Wait() // revert notes its own failures.
		r.Patcher.Events.Post()
	}

	if rec.End(event.StateRolledBack, cause); r.unfinished {
		rec.End(event.StateStopped, cause)
	}
	if reverting.Err() == nil && !r.Journal.TryCheckpoint(ctx) {
		r.unfinished = true
	}
}

// clearPlaceholders comes before the nodes are opened, where a placeholder could take the room of a Pending pod.
func (r *Rollback) clearPlaceholders(ctx context.Context) {
	switch removed, err := r.Placeholders.Clear(ctx); {
	case err != nil:
		r.unfinished = true
		r.Emit(event.Notice{Reason: event.ReasonAPI, Message: fmt.Sprintf("placeholder pods may be left (%v); to remove them: %s", err,
			words.Shell("kubectl", "delete", "pods", "--all-namespaces", "--selector", cluster.PlaceholderOf+"="+r.Changes.Plan))})
	case removed > 0:
		r.Emit(event.Notice{Reason: event.ReasonNode, Message: "removed " + words.Count(removed, "placeholder pod")})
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
	var (
		c        = r.Changes
		recalled *mark.Mark
		weakened []corev1.Taint
		node     *corev1.Node
		changes  []mark.Change
	)
	if known := c.Nodes.Get(name); known != nil {
		recalled = c.markOf(known)
	}
	edit := func(e *mark.Editor) *nodeedit.Conflict {
		if recalled.Run(c.Run) != nil {
			e.Recall(*recalled)
		}
		if got := e.Revert(func(change mark.Change) bool { return keepClosed && keepsClosed(change) }); got != nil {
			weakened = got
		}
		return nil
	}
	err := context.Cause(ctx)
	if err == nil {
		node, changes, err = r.Patcher.Patch(ctx, deadline, name, nodes.Write{Run: mark.Run{ID: c.Run}, Edit: edit, Reason: "TaintctlRolledBack"})
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	outcome := event.NodeKept
	switch {
	case err != nil:
		r.left[name], r.unfinished = c.byHand(name, c.Nodes.Get(name), err.Error()), true
	case node == nil:
		outcome = event.NodeGone
	case len(mark.Standing(node, c.Plan, c.Run)) > 0 && slices.Contains(c.Record.HooksToRetry(), name):
		r.left[name] = c.byHand(name, node, "its hook did not succeed, so it may not be fit to run pods")
	case len(mark.Standing(node, c.Plan, c.Run)) > 0 && c.Record.Unwell[name] != "":
		r.left[name] = c.byHand(name, node, "it may not be fit to run pods: "+c.Record.Unwell[name])
	case len(mark.Standing(node, c.Plan, c.Run)) > 0:
		r.left[name] = c.byHand(name, node, "its hook has ended, but it was not yet seen to be back and Ready")
	case len(weakened) > 0:
		r.left[name] = event.NodeChanges{Node: name, Changes: mark.Phrases(changes), Kept: Weakened(weakened[0])}
	default:
		outcome, r.restored = event.NodeRestored, append(r.restored, name)
	}
	r.Emit(event.NodeChanged{Node: name, State: outcome, Changes: mark.Phrases(changes)})
	return err
}

// Weakened says why a NoExecute taint that the run removed is not back as it was.
func Weakened(taint corev1.Taint) string {
	return taint.ToString() + " came back as NoSchedule, because NoExecute would delete the pods that have arrived since; a plan with a NoExecute drain restores it safely"
}

// keepsClosed picks what a node that stays closed keeps: all but a NoExecute taint, and a PreferNoSchedule that the run added.
func keepsClosed(c mark.Change) bool {
	return c.Effect != corev1.TaintEffectNoExecute && (c.Effect != corev1.TaintEffectPreferNoSchedule || c.After == nil)
}

// byHand lists what stays on a node, which may be nil, with the kubectl commands that undo it.
func (c Changes) byHand(name string, node *corev1.Node, why string) event.NodeChanges {
	left := event.NodeChanges{Node: name, Changes: []string{}, Kept: why}
	if node == nil {
		return left
	}
	for _, change := range c.on(node) {
		left.Changes, left.Undo = append(left.Changes, change.String()), append(left.Undo, kubectlUndo(name, change))
	}
	if m, _ := mark.Read(node, c.Plan); m != nil && len(m.Runs) == 1 {
		left.Undo = append(left.Undo, []string{"annotate", "node", name, mark.Prefix + c.Plan + "-"})
	}
	return left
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
		if taint.Effect == corev1.TaintEffectNoExecute {
			taint.Effect = corev1.TaintEffectNoSchedule
		}
		return []string{verb, "node", node, taint.ToString(), "--overwrite"}
	case c.Before == nil:
		return []string{verb, "node", node, c.Key + "-"}
	}
	return []string{verb, "node", node, c.Key + "=" + *c.Before, "--overwrite"}
}

// PendingPods asks the gates which pods the run has left Pending.
func (c Changes) PendingPods() (pods []*cluster.Pod) {
	c.Nodes.Remember(c.Run, c.nodes()...)
	c.Cluster.View(func(snapshot *cluster.Snapshot) {
		pods = gates.Judge(gates.Input{Plan: &plan.Plan{}, Snapshot: snapshot, Baseline: c.Record.Baseline, Held: c.Nodes.Held()}).Blamed
	})
	return pods
}

// AwaitPods follows Run. It waits for the pods that the run left Pending, except those that need a node which stays closed.
func (r *Rollback) AwaitPods(ctx context.Context, waiter *wait.Waiter, pods []*cluster.Pod, timeout time.Duration) {
	// Out of touch with the cluster, nothing can be said of them.
	if len(pods) == 0 || !r.Journal.Lock.Valid() {
		return
	}
	for _, pod := range pods {
		r.stillPending = append(r.stillPending, pod.ID())
	}
	watcher, unschedulable := r.Changes.Cluster, map[*cluster.Pod]bool{}
	if len(r.left) > 0 && watcher.Sync(ctx, live.Scope{Nodes: true}) == nil {
		watcher.View(func(snapshot *cluster.Snapshot) {
			model := placement.New(snapshot)
			for _, pod := range pods {
				unschedulable[pod] = model.Fit(pod).Hopeless()
			}
		})
	}
	// Running out of time is an answer here, not an error.
	_ = waiter.Until(ctx, wallclock.Now().Add(timeout), func(*wait.Round) (waits []event.Wait, _ error) {
		r.stillPending = nil
		watcher.View(func(snapshot *cluster.Snapshot) {
			for _, was := range pods {
				if pod := snapshot.Pod(was.Namespace, was.Name); pod == nil || pod.Node != "" || pod.Terminating {
					continue
				}
				if r.stillPending = append(r.stillPending, was.ID()); !unschedulable[was] {
					waits = append(waits, wait.For(event.ReasonPending, "pod %s to be scheduled", was.ID()))
				}
			}
		})
		return waits, nil
	})
	r.rescheduled = len(pods) - len(r.stillPending)
}
