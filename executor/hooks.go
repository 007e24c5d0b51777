package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/process"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// job is a hook that this process has yet to see through.
type job struct {
	*hook
	// ended gets the command's result. tail is its last output, and may be read once it has ended.
	ended chan error
	tail  []string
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
			j.ended = make(chan error, 1)
			commands.Go(func() {
				j.ended <- r.runCommand(running, w.Action, j)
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
		// The boot IDs must be those of now.
		if err := r.sync(ctx, live.Scope{Nodes: true, NodeSelector: r.plan.Nodes.Selector}); err != nil {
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
		h := &hook{Step: w.Step, Inner: w.Inner, Node: name, BootID: node.Status.NodeInfo.BootID}
		hooks, jobs = append(hooks, h), append(jobs, &job{hook: h})
	}
	if len(jobs) == 0 {
		return nil, nil
	}
	before := rec.Hooks
	rec.Hooks = hooks
	rec.noteChange()
	err := r.checkpoint(ctx)
	if err == nil {
		err = r.clearToRun(ctx, w, jobs)
	}
	if err != nil {
		rec.Hooks = before
		return nil, err
	}
	return jobs, nil
}

// clearToRun is the last look before the commands start. Storing the record may have taken a while.
func (r *rollout) clearToRun(ctx context.Context, w plan.Wave, jobs []*job) error {
	if w.Action.Reboot {
		if err := r.sync(ctx, live.Scope{PodsOn: w.Nodes}); err != nil {
			return err
		}
		waived := func(workload *cluster.Workload) bool {
			return waiver.For(r.plan, checks.PodsRemain, workload) != nil
		}
		for _, j := range jobs {
			if err := r.requireEmpty(w.Action, j.Node, "A reboot would take down", waived); err != nil && !j.Exited {
				return err
			}
		}
	}
	return cmp.Or(r.lock.hold(ctx), context.Cause(ctx))
}

func (r *rollout) runCommand(ctx context.Context, step plan.Step, j *job) (err error) {
	node := j.Node
	j.tail, err = r.run.processes.Run(ctx, process.Command{
		Argv: step.Command, Dir: r.plan.Dir, Env: []string{"TAINTCTL_NODE=" + node, "TAINTCTL_PLAN=" + r.name},
		Line: func(line string) { r.emit(HookOutput{Node: node, Line: line}) },
	})
	if err == nil {
		return nil
	}
	return because(ReasonHook, append([]string{fmt.Sprintf("hook %s failed on %s: %v", words.Shell(step.Command...), node, err)}, j.tail...)...)
}
