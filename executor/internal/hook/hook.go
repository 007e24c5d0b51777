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
	"github.com/taintctl/taintctl/executor/internal/monitor"
	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/mark"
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
	// Adopt makes a Node that registered during its own reboot the target again, and shuts it.
	Adopt func(context.Context, *corev1.Node) error

	proves bool
}

// job is a hook that this process has yet to see through.
type job struct {
	hook *state.Hook
	// ended gets the command's result. tail is its last output, and may be read once it has ended.
	ended   chan error
	tail    []string
	over    bool
	renewal renewal
}

// Run starts the commands all at once. It reports whether there was anything to do.
func (r *Runner) Run(ctx context.Context) (bool, error) {
	r.proves = mustProve(r.Plan, r.Wave)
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
		waits, hookErr := r.follow(ctx, jobs, round)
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
	// The boot IDs and the Ready pods must be those of now.
	if err := r.Waiter.Sync(ctx, r.scope(r.Wave.Nodes...)); err != nil {
		return nil, err
	}
	// A command that runs again must start from the boot ID of the Node that is there now.
	for _, h := range r.Journal.Record.Hooks {
		if slices.Contains(r.Wave.Nodes, h.Node) {
			if err := r.adoptIfRegisteredAgain(ctx, h); err != nil {
				return nil, err
			}
		}
	}
	hooks, cancel := r.Journal.Record.StartHooks(r.Wave, r.Nodes.Get)
	if len(hooks) == 0 {
		return nil, nil
	}
	var starting []string
	for _, h := range hooks {
		if !h.Exited {
			starting = append(starting, h.Node)
			r.noteAgents(h)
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

func (r *Runner) scope(nodes ...string) live.Scope {
	return live.Scope{Nodes: true, NodeSelector: r.Plan.Nodes.Selector, PodsOn: nodes}
}

func (r *Runner) runCommand(ctx context.Context, j *job) (err error) {
	node, step := j.hook.Node, r.Wave.Action
	j.tail, err = r.Launcher.run(ctx, node, step.Program(), step.TakesDown())
	if err == nil {
		return nil
	}
	return failure.Because(event.ReasonHook, append([]string{fmt.Sprintf("hook %s failed on %s: %v", words.Shell(step.Command...), node, err)}, j.tail...)...)
}

// follow takes in the commands that have ended and the nodes that are back.
func (r *Runner) follow(ctx context.Context, jobs []*job, round *wait.Round) (waits []event.Wait, failed error) {
	progressed := false
	for _, j := range jobs {
		if len(j.ended) > 0 {
			err := <-j.ended
			j.over, failed, progressed = err != nil, cmp.Or(failed, err), true
			if err == nil {
				j.hook.NoteExit()
			}
			if err == nil && r.Wave.Action.Reboot {
				// The command may have restarted pods before it asked for the reboot.
				if r.Waiter.Cluster.Sync(ctx, r.scope(j.hook.Node)) == nil {
					r.noteAgents(j.hook)
				}
				r.Emit(event.NodeChanged{Node: j.hook.Node, State: event.NodeRebooting})
			}
		}
		if err := r.adoptIfRegisteredAgain(ctx, j.hook); err != nil {
			j.over, failed = true, cmp.Or(failed, err)
		}
		if j.over {
			continue
		}
		if held, ok := r.hookWait(ctx, j, round); ok {
			waits = append(waits, held)
			continue
		}
		j.hook.Succeed(r.proves)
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

func (r *Runner) adoptIfRegisteredAgain(ctx context.Context, h *state.Hook) error {
	var node *corev1.Node
	r.Waiter.Cluster.View(func(snapshot *cluster.Snapshot) { node = snapshot.Node(h.Node) })
	if !h.Reboot || r.Wave.Action.Recreate || h.Succeeded || node == nil || !r.Journal.Record.Baseline.Replaced(node) {
		return nil
	}
	return r.Adopt(ctx, node)
}

func (r *Runner) hookWait(ctx context.Context, j *job, round *wait.Round) (event.Wait, bool) {
	if !j.hook.Exited {
		return wait.For(event.ReasonHook, "%s to finish on %s", r.Wave.Action.Command[0], j.hook.Node), true
	}
	if r.Wave.Action.Recreate {
		return r.replacementWait(j)
	}
	if r.proves {
		r.readLease(ctx, j, round)
		r.discountUntilReboot(ctx, j)
	}
	if held, ok := r.nodeWait(j); ok {
		return held, true
	}
	// What the hook did to the node may not have reached the watch yet.
	if err := r.Waiter.Cluster.Sync(ctx, r.scope(j.hook.Node)); err != nil {
		return wait.ForAPI(err), true
	}
	return r.nodeWait(j)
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
		if h.Succeeded && !h.Unproved && node != nil && !cluster.Ready(node) && !record.Baseline.NotReady[h.Node] && len(mark.Standing(node, planName, record.Run)) > 0 {
			h.Fail()
		}
	}
}
