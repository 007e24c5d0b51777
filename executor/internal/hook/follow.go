package hook

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/autoscaler"
	"github.com/taintctl/taintctl/internal/cluster"
)

// follow takes in the commands that have ended and the nodes that are back. It goes on after a failure, and returns the first.
// Whatever it must read, it reads for all the nodes at once.
func (r *Runner) follow(ctx context.Context, jobs []*job, round *wait.Round) ([]event.Wait, error) {
	ended, exitErr := r.takeExits(ctx, jobs)
	adoptErr := r.adoptAll(ctx, jobs)
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return j.over })
	r.readLeases(ctx, jobs, round)
	waits, succeeded := r.takeReturns(ctx, jobs)
	var storeErr error
	if ended || succeeded {
		storeErr = r.Journal.Checkpoint(ctx)
	}
	return waits, cmp.Or(exitErr, adoptErr, storeErr)
}

// takeReturns ends the jobs whose nodes are back, and reports whether there were any. It returns what the others wait for.
func (r *Runner) takeReturns(ctx context.Context, jobs []*job) (waits []event.Wait, succeeded bool) {
	// What a hook did to its node may not have reached the watch yet.
	var seemBack []string
	for _, j := range jobs {
		if _, waiting := r.hookWait(j); !waiting {
			seemBack = append(seemBack, j.hook.Node)
		}
	}
	var unsynced error
	if len(seemBack) > 0 && !r.Wave.Action.Recreate {
		unsynced = r.Waiter.Cluster.Sync(ctx, r.scope(seemBack...))
	}
	for _, j := range jobs {
		switch awaited, waiting := r.hookWait(j); {
		case waiting:
			waits = append(waits, awaited)
		case unsynced != nil:
			waits = append(waits, wait.ForAPI(unsynced))
		case !slices.Contains(seemBack, j.hook.Node):
			waits = append(waits, wait.For(event.ReasonReboot, "node %s to be read again", j.hook.Node))
			r.Waiter.Wake()
		default:
			succeeded = true
			r.succeed(j)
		}
	}
	return waits, succeeded
}

// takeExits reports whether any command has ended, and returns the first failure.
func (r *Runner) takeExits(ctx context.Context, jobs []*job) (ended bool, failed error) {
	var rebooting []*state.Hook
	for _, j := range jobs {
		if len(j.ended) == 0 {
			continue
		}
		ended = true
		err := <-j.ended
		if err != nil {
			j.over, failed = true, cmp.Or(failed, err)
			continue
		}
		j.hook.NoteExit()
		if r.Wave.Action.Reboot {
			rebooting = append(rebooting, j.hook)
		}
	}
	// A command may have restarted pods before it asked for the reboot.
	r.noteAgentsAfresh(ctx, rebooting)
	for _, h := range rebooting {
		r.Emit(event.NodeChanged{Node: h.Node, State: event.NodeRebooting})
	}
	return ended, failed
}

func (r *Runner) succeed(j *job) {
	if r.Wave.Action.Recreate && autoscaler.AwaitsNewNodes(r.Plan) {
		r.Waiter.Cluster.View(func(snapshot *cluster.Snapshot) {
			if well, _ := wellNewNodes(snapshot, r.Plan.Nodes.Selector, r.Journal.Record, j.hook); len(well) > 0 {
				j.hook.NoteSuccessor(well[0])
			}
		})
	}
	j.hook.Succeed(j.proof.required)
	j.over = true
	if node := r.Nodes.Get(j.hook.Node); node != nil {
		j.hook.NoteNodeStayed()
		r.OnBack(node)
	}
}

// noteAgentsAfresh catches up first, since the watch of the pods may be ahead of that of the nodes. If it cannot, it notes nothing.
func (r *Runner) noteAgentsAfresh(ctx context.Context, hooks []*state.Hook) {
	var nodes []string
	for _, h := range hooks {
		nodes = append(nodes, h.Node)
	}
	if len(nodes) == 0 {
		return
	}
	if err := r.Waiter.Cluster.Sync(ctx, r.scope(nodes...)); err != nil {
		return
	}
	for _, h := range hooks {
		r.noteAgents(h)
	}
}

// adoptAll adopts the machines that are back as new Nodes. It ends the job of one that it cannot adopt, and returns the first such failure.
func (r *Runner) adoptAll(ctx context.Context, jobs []*job) (failed error) {
	for _, j := range jobs {
		if err := r.adoptIfRegisteredAgain(ctx, j.hook); err != nil {
			j.over, failed = true, cmp.Or(failed, err)
		}
	}
	return failed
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
func (r *Runner) hookWait(j *job) (event.Wait, bool) {
	switch {
	case !j.hook.Exited && r.Wave.Action.OnlyReboots():
		return wait.For(event.ReasonHook, "node %s to reboot", j.hook.Node), true
	case !j.hook.Exited:
		return wait.For(event.ReasonHook, "%s to finish on %s", cmp.Or(r.Wave.Action.Name, r.Wave.Action.Command[0]), j.hook.Node), true
	case r.Wave.Action.Recreate:
		return r.replacementWait(j)
	}
	return r.nodeWait(j)
}

// readLeases reads those that are due, of the nodes that must be proved well.
func (r *Runner) readLeases(ctx context.Context, jobs []*job, round *wait.Round) {
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return !j.hook.Exited || !j.proof.required || r.Wave.Action.Recreate })
	var due []string
	for _, j := range jobs {
		if j.proof.renewal.due(round.Now) {
			due = append(due, j.hook.Node)
		}
	}
	readings := nodes.ReadHeartbeats(ctx, r.API, due, r.Journal.Store.Retry.InFlight())
	for _, j := range jobs {
		if reading, read := readings[j.hook.Node]; read {
			j.proof.renewal.observe(reading.Heartbeat, reading.Err, round.Now)
		}
		round.WakeAt(j.proof.renewal.nextReading())
	}
	r.discountUntilReboot(ctx, jobs)
}

// discountUntilReboot keeps a renewal, or the start of an agent, from passing as proof while the reboot is yet to come.
func (r *Runner) discountUntilReboot(ctx context.Context, jobs []*job) {
	var changed []*state.Hook
	for _, j := range jobs {
		if !j.proof.awaitsReboot(r.Nodes.Get(j.hook.Node)) {
			continue
		}
		j.proof.renewal.startOver()
		r.Waiter.Cluster.View(func(snapshot *cluster.Snapshot) {
			if agentsChanged(snapshot, j.hook) {
				changed = append(changed, j.hook)
			}
		})
	}
	r.noteAgentsAfresh(ctx, changed)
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
