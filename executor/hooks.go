package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/process"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// job is a hook that this process has yet to see through.
type job struct {
	*hook
	// ended gets the command's result, and is nil once that has been taken.
	ended chan error
	over  bool
}

// runHooks runs the step's command for each node of the wave, all at once, and waits for the nodes to be back.
func (r *rollout) runHooks(ctx context.Context, w plan.Wave) (bool, error) {
	jobs, err := r.prepareHooks(ctx, w)
	if err != nil || len(jobs) == 0 {
		return false, err
	}
	// The commands end with the deadline below, which is wall-clock, or with the run.
	running, stop := context.WithCancel(ctx)
	var commands sync.WaitGroup
	for _, j := range jobs {
		r.emit(NodeChanged{Node: j.Node, State: NodeHook})
		if !j.Exited {
			ended := make(chan error, 1)
			j.ended = ended
			commands.Go(func() {
				ended <- r.runCommand(running, w.Action, j.Node)
				r.nudge()
			})
		}
	}

	// A failure waits for the other hooks: ending one halfway could break a node that is doing fine.
	var failure error
	err = r.until(ctx, now().Add(w.Action.Timeout), func(clock *waiter) ([]Wait, error) {
		_, gateErr := r.judge(clock)
		waits, hookErr := r.followHooks(ctx, w.Action, jobs)
		failure = cmp.Or(failure, hookErr, gateErr)
		return waits, nil
	})
	stop()
	commands.Wait()
	if expired, ok := errors.AsType[*expiredError](err); ok {
		err = timedOut(expired, w.Action, jobs)
	}
	if ctx.Err() != nil {
		return true, context.Cause(ctx)
	}
	return true, cmp.Or(failure, err)
}

// prepareHooks records the start of each hook that has to run, before it does.
func (r *rollout) prepareHooks(ctx context.Context, w plan.Wave) ([]*job, error) {
	rec := r.record
	if w.Action.Reboot {
		if err := r.sync(ctx, cluster.Scope{PodsOn: w.Nodes, Nodes: true, NodeSelector: r.plan.Nodes.Selector}); err != nil {
			return nil, err
		}
	}
	var jobs []*job
	hooks := slices.Clone(rec.Hooks)
	for _, name := range w.Nodes {
		node := r.node(name)
		i := slices.IndexFunc(hooks, func(h *hook) bool { return h.Step == w.Step && h.Inner == w.Inner && h.Node == name })
		switch {
		case node == nil || i >= 0 && hooks[i].Succeeded:
			continue
		case i >= 0 && hooks[i].Exited:
			jobs = append(jobs, &job{hook: hooks[i]})
			continue
		case i >= 0:
			hooks = slices.Delete(hooks, i, i+1)
		}
		if w.Action.Reboot {
			err := r.requireEmpty(w.Action, name, "a reboot would take down", func(workload *cluster.Workload) bool {
				return checks.Waived(r.plan, checks.PodsRemain, workload) != nil
			})
			if err != nil {
				return nil, err
			}
		}
		h := &hook{Step: w.Step, Inner: w.Inner, Node: name, BootID: node.Status.NodeInfo.BootID}
		hooks, jobs = append(hooks, h), append(jobs, &job{hook: h})
	}
	if len(jobs) == 0 {
		return nil, nil
	}
	before := rec.Hooks
	rec.Hooks = hooks
	rec.noteChange()
	if err := cmp.Or(r.checkpoint(ctx), r.lock.hold(ctx), context.Cause(ctx)); err != nil {
		rec.Hooks = before
		return nil, err
	}
	return jobs, nil
}

func (r *rollout) runCommand(ctx context.Context, step plan.Step, node string) error {
	tail, err := r.run.processes.Run(ctx, process.Command{
		Argv: step.Command, Dir: r.plan.Dir, Env: []string{"TAINTCTL_NODE=" + node, "TAINTCTL_PLAN=" + r.name},
		Line: func(line string) { r.emit(HookOutput{Node: node, Line: line}) },
	})
	if err == nil {
		return nil
	}
	return because(ReasonHook, append([]string{fmt.Sprintf("hook %s failed on %s: %v", strings.Join(step.Command, " "), node, err)}, tail...)...)
}

// followHooks takes in the commands that have ended and the nodes that are back.
func (r *rollout) followHooks(ctx context.Context, step plan.Step, jobs []*job) (waits []Wait, failure error) {
	progressed := false
	for _, j := range jobs {
		if len(j.ended) > 0 {
			err := <-j.ended
			j.ended, j.Exited, j.over = nil, err == nil, err != nil
			failure, progressed = cmp.Or(failure, err), true
			if j.Exited && step.Reboot {
				r.emit(NodeChanged{Node: j.Node, State: NodeRebooting})
			}
		}
		if j.over {
			continue
		}
		if wait, waiting := r.hookWait(ctx, step, j); waiting {
			waits = append(waits, wait)
			continue
		}
		j.Succeeded, j.over, progressed = true, true, true
		r.tellBack(j.Node)
	}
	if progressed {
		failure = cmp.Or(failure, r.checkpoint(ctx))
	}
	return waits, failure
}

// tellBack gives the node the state that it had before its hook.
func (r *rollout) tellBack(name string) {
	node := r.node(name)
	if node == nil {
		return
	}
	state := taintState(r.plan, node)
	if state == NodeHard && slices.ContainsFunc(r.waves[:r.wave.Index], func(w plan.Wave) bool {
		return w.Action.Kind == plan.StepDrain && slices.Contains(w.Nodes, name)
	}) {
		state = NodeDrained
	}
	r.emit(NodeChanged{Node: name, State: state, HookSucceeded: true})
}

func (r *rollout) hookWait(ctx context.Context, step plan.Step, j *job) (Wait, bool) {
	if !j.Exited {
		return Wait{ReasonHook, fmt.Sprintf("%s to finish on %s", step.Command[0], j.Node)}, true
	}
	wait, waiting := r.nodeWait(step, j)
	if waiting {
		return wait, true
	}
	// What the hook did to the node may not have reached the watch yet.
	if err := r.live.Sync(ctx, cluster.Scope{Nodes: true, NodeSelector: r.plan.Nodes.Selector}); err != nil {
		return awaitAPI(err), true
	}
	return r.nodeWait(step, j)
}

func (r *rollout) nodeWait(step plan.Step, j *job) (Wait, bool) {
	switch node := r.node(j.Node); {
	case node == nil:
	case step.Reboot && node.Status.NodeInfo.BootID == j.BootID:
		return Wait{ReasonReboot, fmt.Sprintf("node %s to reboot: its boot ID has not changed", j.Node)}, true
	case !cluster.Ready(node) && (step.Reboot || !r.record.Baseline.NotReady[j.Node]):
		return Wait{ReasonReboot, fmt.Sprintf("node %s to be Ready", j.Node)}, true
	}
	return Wait{}, false
}

// timedOut counts a node that did not come back as a hook that failed, so that running it again takes --retry-hooks.
func timedOut(expired *expiredError, step plan.Step, jobs []*job) *Cause {
	cause := expired.cause(ReasonHook, fmt.Sprintf("hook %s timed out after %s", strings.Join(step.Command, " "), words.Duration(step.Timeout)))
	for _, j := range jobs {
		j.Exited = j.Succeeded
		if j.ended == nil {
			continue
		}
		if ended, ok := errors.AsType[*Cause](<-j.ended); ok {
			if _, tail, found := strings.Cut(ended.Message, "\n"); found {
				cause.Message += "\n" + tail
			}
		}
	}
	return cause
}
