// Package hook runs a run step's command for each node of a wave, and waits for the nodes to be back.
package hook

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/monitor"
	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/process"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// Runner runs the hooks of one wave.
type Runner struct {
	Plan      *plan.Plan
	Wave      plan.Wave
	Nodes     *nodes.Cache
	Journal   *state.Journal
	Monitor   *monitor.Monitor
	Waiter    *wait.Waiter
	Processes *process.Runner
	Emit      func(event.Data)
	// BeforeStart may refuse to have the command run on these nodes, and OnBack is told of each node whose hook has succeeded.
	BeforeStart func(ctx context.Context, nodes []string) error
	OnBack      func(*corev1.Node)
}

// job is a hook that this process has yet to see through.
type job struct {
	hook *state.Hook
	// ended gets the command's result. tail is its last output, and may be read once it has ended.
	ended chan error
	tail  []string
	over  bool
}

// Run starts the commands all at once. It reports whether there was anything to do.
func (r *Runner) Run(ctx context.Context) (bool, error) {
	hooks, err := r.prepare(ctx)
	if err != nil || len(hooks) == 0 {
		return false, err
	}
	// The commands end with the deadline below, which is wall-clock, or with the run.
	running, stop := context.WithCancel(ctx)
	var commands sync.WaitGroup
	var jobs []*job
	for _, h := range hooks {
		j := &job{hook: h, ended: make(chan error, 1)}
		jobs = append(jobs, j)
		r.Emit(event.NodeChanged{Node: h.Node, State: event.NodeHook})
		if !h.Exited {
			commands.Go(func() {
				j.ended <- r.runCommand(running, j)
				r.Waiter.Wake()
			})
		}
	}

	// A failure waits for the other hooks: ending one halfway could break a node that is doing fine.
	var failed error
	err = r.Waiter.Until(ctx, wallclock.Now().Add(r.Wave.Action.Timeout), func(round *wait.Round) ([]event.Wait, error) {
		_, gateErr := r.Monitor.Judge(round)
		waits, hookErr := r.follow(ctx, jobs)
		failed = cmp.Or(failed, hookErr, gateErr)
		return waits, nil
	})
	stop()
	commands.Wait()
	if wait.Expired(err) {
		err = r.timedOut(err, jobs)
	}
	return true, cmp.Or(context.Cause(ctx), failed, err)
}

// prepare records the start of each hook that has to run, before it does.
func (r *Runner) prepare(ctx context.Context) ([]*state.Hook, error) {
	if r.Wave.Action.Reboot {
		// The boot IDs must be those of now.
		if err := r.Waiter.Sync(ctx, r.targets()); err != nil {
			return nil, err
		}
	}
	hooks, cancel := r.Journal.Record.StartHooks(r.Wave, r.Nodes.List(r.Wave.Nodes))
	if len(hooks) == 0 {
		return nil, nil
	}
	var starting []string
	for _, h := range hooks {
		if !h.Exited {
			starting = append(starting, h.Node)
		}
	}
	// Storing the record may take a while, so the last look comes after it.
	err := r.Journal.Checkpoint(ctx)
	if err == nil {
		err = r.BeforeStart(ctx, starting)
	}
	if err == nil {
		err = cmp.Or(r.Journal.Lock.AwaitValid(ctx), context.Cause(ctx))
	}
	if err != nil {
		cancel()
	}
	return hooks, err
}

func (r *Runner) targets() live.Scope {
	return live.Scope{Nodes: true, NodeSelector: r.Plan.Nodes.Selector}
}

func (r *Runner) runCommand(ctx context.Context, j *job) (err error) {
	node, argv := j.hook.Node, r.Wave.Action.Command
	j.tail, err = r.Processes.Run(ctx, process.Command{
		Argv: argv, Dir: r.Plan.Dir, Env: []string{"TAINTCTL_NODE=" + node, "TAINTCTL_PLAN=" + r.Plan.Name},
		Line: func(line string) { r.Emit(event.HookOutput{Node: node, Line: line}) },
	})
	if err == nil {
		return nil
	}
	return failure.Because(event.ReasonHook, append([]string{fmt.Sprintf("hook %s failed on %s: %v", words.Shell(argv...), node, err)}, j.tail...)...)
}

// follow takes in the commands that have ended and the nodes that are back.
func (r *Runner) follow(ctx context.Context, jobs []*job) (waits []event.Wait, failed error) {
	progressed := false
	for _, j := range jobs {
		if len(j.ended) > 0 {
			err := <-j.ended
			if j.over, failed, progressed = err != nil, cmp.Or(failed, err), true; err == nil {
				j.hook.NoteExit()
			}
			if err == nil && r.Wave.Action.Reboot {
				r.Emit(event.NodeChanged{Node: j.hook.Node, State: event.NodeRebooting})
			}
		}
		if j.over {
			continue
		}
		if held, ok := r.hookWait(ctx, j.hook); ok {
			waits = append(waits, held)
			continue
		}
		j.hook.Succeed()
		j.over, progressed = true, true
		if node := r.Nodes.Get(j.hook.Node); node != nil {
			r.OnBack(node)
		}
	}
	if progressed {
		failed = cmp.Or(failed, r.Journal.Checkpoint(ctx))
	}
	return waits, failed
}

func (r *Runner) hookWait(ctx context.Context, h *state.Hook) (event.Wait, bool) {
	if !h.Exited {
		return wait.For(event.ReasonHook, "%s to finish on %s", r.Wave.Action.Command[0], h.Node), true
	}
	if held, ok := r.nodeWait(h); ok {
		return held, true
	}
	// What the hook did to the node may not have reached the watch yet.
	if err := r.Waiter.Cluster.Sync(ctx, r.targets()); err != nil {
		return wait.ForAPI(err), true
	}
	return r.nodeWait(h)
}

func (r *Runner) nodeWait(h *state.Hook) (event.Wait, bool) {
	switch node, reboots := r.Nodes.Get(h.Node), r.Wave.Action.Reboot; {
	case node == nil:
	case reboots && node.Status.NodeInfo.BootID == h.BootID:
		return wait.For(event.ReasonReboot, "node %s to reboot: its boot ID has not changed", h.Node), true
	case !cluster.Ready(node) && (reboots || !r.Journal.Record.Baseline.NotReady[h.Node]):
		return wait.For(event.ReasonReboot, "node %s to be Ready", h.Node), true
	}
	return event.Wait{}, false
}

// timedOut counts a node that did not come back as a hook that failed, so that running it again takes --retry-hooks.
func (r *Runner) timedOut(expired error, jobs []*job) error {
	var output []string
	for _, j := range jobs {
		if !j.over {
			j.hook.Fail()
			output = append(output, j.tail...)
		}
	}
	step := r.Wave.Action
	return wait.Explain(expired, event.ReasonHook, fmt.Sprintf("hook %s timed out after %s", words.Shell(step.Command...), words.Duration(step.Timeout)), output...)
}

// FailWhereNotReady takes back the success of a hook whose node, not yet untainted, has stopped
// being Ready. Kubernetes notices a kubelet that a hook broke only after most of a minute.
func FailWhereNotReady(record *state.Record, cache *nodes.Cache, planName string) {
	for _, h := range record.Hooks {
		node := cache.Get(h.Node)
		if h.Succeeded && node != nil && !cluster.Ready(node) && !record.Baseline.NotReady[h.Node] && len(mark.Standing(node, planName, record.Run)) > 0 {
			h.Fail()
		}
	}
}
