package hook

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
)

// follow takes in the commands that have ended and the nodes that are back. It goes on after a failure, and returns the first.
func (r *Runner) follow(ctx context.Context, jobs []*job, round *wait.Round) (waits []event.Wait, failed error) {
	progressed := false
	for _, j := range jobs {
		if len(j.ended) > 0 {
			progressed = true
			err := <-j.ended
			if err == nil {
				r.noteExit(ctx, j)
			} else {
				j.over = true
				failed = cmp.Or(failed, err)
			}
		}
		if err := r.adoptIfRegisteredAgain(ctx, j.hook); err != nil {
			j.over = true
			failed = cmp.Or(failed, err)
		}
		if j.over {
			continue
		}
		awaited, waiting := r.hookWait(ctx, j, round)
		if waiting {
			waits = append(waits, awaited)
			continue
		}
		progressed = true
		r.succeed(j)
	}
	if progressed {
		err := r.Journal.Checkpoint(ctx)
		failed = cmp.Or(failed, err)
	}
	return waits, failed
}

func (r *Runner) noteExit(ctx context.Context, j *job) {
	j.hook.NoteExit()
	if r.Wave.Action.Reboot {
		// The command may have restarted pods before it asked for the reboot.
		r.noteAgentsAfresh(ctx, j.hook)
		r.Emit(event.NodeChanged{Node: j.hook.Node, State: event.NodeRebooting})
	}
}

func (r *Runner) succeed(j *job) {
	j.hook.Succeed(j.proof.required)
	j.over = true
	if node := r.Nodes.Get(j.hook.Node); node != nil {
		r.OnBack(node)
	}
}

// noteAgentsAfresh catches up first, since the watch of the pods may be ahead of that of the nodes. If it cannot, it notes nothing.
func (r *Runner) noteAgentsAfresh(ctx context.Context, h *state.Hook) {
	err := r.Waiter.Cluster.Sync(ctx, r.scope(h.Node))
	if err == nil {
		r.noteAgents(h)
	}
}

func (r *Runner) adoptIfRegisteredAgain(ctx context.Context, h *state.Hook) error {
	var node *corev1.Node
	r.Waiter.Cluster.View(func(snapshot *cluster.Snapshot) { node = snapshot.Node(h.Node) })
	if !registeredAgain(r.Wave.Action, h, node, r.Journal.Record.Baseline) {
		return nil
	}
	return r.Adopt(ctx, node)
}

// hookWait returns what the job waits for, and whether it does.
func (r *Runner) hookWait(ctx context.Context, j *job, round *wait.Round) (event.Wait, bool) {
	if !j.hook.Exited {
		return wait.For(event.ReasonHook, "%s to finish on %s", r.Wave.Action.Command[0], j.hook.Node), true
	}
	if r.Wave.Action.Recreate {
		return r.replacementWait(j)
	}
	if j.proof.required {
		r.readLease(ctx, j, round)
		r.discountUntilReboot(ctx, j)
	}
	if awaited, waiting := r.nodeWait(j); waiting {
		return awaited, true
	}
	// What the hook did to the node may not have reached the watch yet.
	if err := r.Waiter.Cluster.Sync(ctx, r.scope(j.hook.Node)); err != nil {
		return wait.ForAPI(err), true
	}
	return r.nodeWait(j)
}

func (r *Runner) readLease(ctx context.Context, j *job, round *wait.Round) {
	renewal := &j.proof.renewal
	if renewal.due(round.Now) {
		beat, err := nodes.ReadHeartbeat(ctx, r.API, j.hook.Node)
		renewal.observe(beat, err, round.Now)
	}
	round.WakeAt(renewal.nextReading())
}

// discountUntilReboot keeps a renewal, or the start of an agent, from passing as proof while the reboot is yet to come.
func (r *Runner) discountUntilReboot(ctx context.Context, j *job) {
	if !j.proof.awaitsReboot(r.Nodes.Get(j.hook.Node)) {
		return
	}
	j.proof.renewal.startOver()
	var changed bool
	r.Waiter.Cluster.View(func(snapshot *cluster.Snapshot) { changed = agentsChanged(snapshot, j.hook) })
	if changed {
		r.noteAgentsAfresh(ctx, j.hook)
	}
}

func (r *Runner) nodeWait(j *job) (awaited event.Wait, waiting bool) {
	node := r.Nodes.Get(j.hook.Node)
	r.Waiter.Cluster.View(func(snapshot *cluster.Snapshot) { awaited, waiting = j.proof.missing(snapshot, node) })
	return awaited, waiting
}

func (r *Runner) replacementWait(j *job) (awaited event.Wait, waiting bool) {
	old := r.Nodes.Get(j.hook.Node)
	r.Waiter.Cluster.View(func(snapshot *cluster.Snapshot) {
		awaited, waiting = missingReplacement(snapshot, old, r.Plan, r.Journal.Record, j.hook)
	})
	return awaited, waiting
}
