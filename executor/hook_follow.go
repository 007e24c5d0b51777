package executor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// followHooks takes in the commands that have ended and the nodes that are back.
func (r *rollout) followHooks(ctx context.Context, step plan.Step, jobs []*job) (waits []Wait, failure error) {
	progressed := false
	for _, j := range jobs {
		if len(j.ended) > 0 {
			err := <-j.ended
			j.Exited, j.over = err == nil, err != nil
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
	if err := r.live.Sync(ctx, live.Scope{Nodes: true, NodeSelector: r.plan.Nodes.Selector}); err != nil {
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
	cause := expired.cause(ReasonHook, fmt.Sprintf("hook %s timed out after %s", words.Shell(step.Command...), words.Duration(step.Timeout)))
	for _, j := range jobs {
		if !j.over {
			j.Exited = false
			cause.Message = strings.Join(append([]string{cause.Message}, j.tail...), "\n")
		}
	}
	return cause
}

// failHooksOfBrokenNodes takes back the success of a hook whose node, still shut, has stopped
// being Ready. A kubelet that a hook broke is missed only after most of a minute.
func (r *rollout) failHooksOfBrokenNodes() {
	for _, h := range r.record.Hooks {
		node := r.node(h.Node)
		if h.Succeeded && node != nil && !cluster.Ready(node) && !r.record.Baseline.NotReady[h.Node] && len(standing(node, r.name, r.record.Run)) > 0 {
			h.Exited, h.Succeeded = false, false
		}
	}
}
