// Package hook runs a run step's command for each node of a wave, and waits for the nodes to be back.
package hook

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/hookpod"
	"github.com/taintctl/taintctl/executor/internal/monitor"
	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/process"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// Runner runs the hooks of one wave.
type Runner struct {
	Plan     *plan.Plan
	Wave     plan.Wave
	API      kubernetes.Interface
	Nodes    *nodes.Cache
	Journal  *state.Journal
	Monitor  *monitor.Monitor
	Waiter   *wait.Waiter
	Launcher Launcher
	Emit     func(event.Data)
	// BeforeStart may refuse to have the command run on these nodes, and OnBack is told of each node whose hook has succeeded.
	BeforeStart func(ctx context.Context, nodes []string) error
	OnBack      func(*corev1.Node)
	// Adopt makes a Node that registered during its own reboot the target again, and closes it.
	Adopt func(context.Context, *corev1.Node) error
	// OnGoingOn is told, once the commands have ended, of each node whose command did not fail by itself. What that has begun may go on.
	OnGoingOn func(node string)
}

// job is a hook that this process has yet to see through.
type job struct {
	hook *state.Hook
	// ended gets the command's result. tail is its last output, and may be read once it has ended.
	ended chan error
	tail  []string
	over  bool
	// failed says that the command did so by itself, and was not ended.
	failed bool
	proof  proof
	// pod is nil for a command on this machine, and for one that has exited already.
	pod *hookpod.Pod
}

// Run starts the commands all at once. It reports whether there was anything to do.
func (r *Runner) Run(ctx context.Context) (bool, error) {
	hooks, starting, err := r.prepare(ctx)
	if err != nil || len(hooks) == 0 {
		return false, err
	}
	// The commands end with the deadline below, which is wall-clock, or with the run.
	running, stop := context.WithCancel(ctx)
	var commands sync.WaitGroup
	var jobs []*job
	required := mustProve(r.Plan, r.Wave)
	for _, h := range hooks {
		j := &job{hook: h, ended: make(chan error, 1), proof: proof{hook: h, reboots: r.Wave.Action.Reboot, required: required, baseline: *r.Journal.Record.Baseline}}
		if h.Pod != "" {
			j.pod = &hookpod.Pod{Name: h.Pod, Evidence: hookpod.EvidenceFor(r.Wave.Action)}
		}
		witness := process.WitnessOf(r.Journal.Record.Baseline.UIDs[h.Node])
		jobs = append(jobs, j)
		r.Emit(event.NodeChanged{Node: h.Node, State: event.NodeHook})
		if !h.Exited {
			commands.Go(func() {
				j.ended <- r.runCommand(running, j, witness, slices.Contains(starting, h.Node))
				r.Waiter.Wake()
			})
		}
	}

	// A failure waits for the other hooks: ending one halfway could break a node that is doing fine.
	var failed error
	err = r.Waiter.Until(ctx, wallclock.Now().Add(r.Wave.Action.Timeout), func(round *wait.Round) ([]event.Wait, error) {
		_, gateErr := r.Monitor.Judge(round)
		waits, hookErr := r.follow(ctx, jobs, round)
		failed = cmp.Or(failed, hookErr, gateErr)
		return waits, nil
	})
	stop()
	commands.Wait()
	for _, j := range jobs {
		if !j.failed {
			r.OnGoingOn(j.hook.Node)
		}
	}
	if wait.Expired(err) {
		err = r.timedOut(err, jobs)
	}
	r.removePods(ctx, jobs)
	return true, cmp.Or(context.Cause(ctx), failed, err)
}

// prepare records the start of each hook that has to run, before it does. starting has the nodes whose command no process has started.
func (r *Runner) prepare(ctx context.Context) (hooks []*state.Hook, starting []string, _ error) {
	// The boot IDs and the Ready pods must be those of now.
	if err := r.Waiter.Sync(ctx, r.scope(r.Wave.Nodes...)); err != nil {
		return nil, nil, err
	}
	// A command that runs again must start from the boot ID of the Node that is there now.
	for _, h := range r.Journal.Record.Hooks {
		if slices.Contains(r.Wave.Nodes, h.Node) {
			if err := r.adoptIfRegisteredAgain(ctx, h); err != nil {
				return nil, nil, err
			}
		}
	}
	if err := r.awaitEarlierPods(ctx); err != nil {
		return nil, nil, err
	}
	hooks, cancel := r.Journal.Record.StartHooks(r.Wave, r.Nodes.Get)
	if len(hooks) == 0 {
		return nil, nil, nil
	}
	for _, h := range hooks {
		if h.Exited || h.Pod != "" {
			continue
		}
		starting = append(starting, h.Node)
		r.noteAgents(h)
		r.noteStandIns(h)
		if r.Wave.Action.Program().OnNode {
			h.NotePod(hookpod.NewName())
		}
	}
	if err := r.clearToStart(ctx, starting); err != nil {
		cancel()
		return nil, nil, err
	}
	return hooks, starting, nil
}

// clearToStart stores the record, and returns nil if the commands may then start on these nodes.
func (r *Runner) clearToStart(ctx context.Context, nodes []string) error {
	if err := r.Journal.Checkpoint(ctx); err != nil {
		return err
	}
	// Storing the record may take a while, so the last look comes after it.
	if err := r.BeforeStart(ctx, nodes); err != nil {
		return err
	}
	if err := r.Journal.Lock.AwaitValid(ctx); err != nil {
		return err
	}
	return context.Cause(ctx)
}

func (r *Runner) noteAgents(h *state.Hook) {
	r.Waiter.Cluster.View(func(snapshot *cluster.Snapshot) { noteAgents(snapshot, h) })
}

func (r *Runner) noteStandIns(h *state.Hook) {
	if h.Recreate {
		r.Waiter.Cluster.View(func(snapshot *cluster.Snapshot) {
			h.NoteStandIns(standIns(snapshot, r.Plan.Nodes.Selector, r.Journal.Record, h))
		})
	}
}

func (r *Runner) scope(nodes ...string) live.Scope {
	return live.Scope{Nodes: true, NodeSelector: r.Plan.Nodes.Selector, PodsOn: nodes}
}

// runCommand sees the job's command to its end. Unless start is set, an earlier process has made its pod.
func (r *Runner) runCommand(ctx context.Context, j *job, witness process.Witness, start bool) (err error) {
	node, program := j.hook.Node, r.Wave.Action.Program()
	if j.pod != nil {
		j.tail, err = r.runPod(ctx, j, start)
	} else {
		command := r.Launcher.local(node, program)
		command.Witness = witness
		j.tail, err = r.Launcher.Processes.Run(ctx, command)
	}
	if err == nil {
		return nil
	}
	j.failed = ctx.Err() == nil
	return failure.Because(event.ReasonHook, append([]string{fmt.Sprintf("hook %s failed on %s: %v", nameOf(r.Wave.Action), node, err)}, j.tail...)...)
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
	return wait.Explain(expired, event.ReasonHook, fmt.Sprintf("hook %s timed out after %s", nameOf(step), words.Duration(step.Timeout)), output...)
}

// nameOf is what a message calls the step's hook.
func nameOf(step plan.Step) string {
	return cmp.Or(step.Name, words.Shell(step.Program().Command...))
}
