package hook

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/plan"
)

// mustProve reports whether a run wave must leave its nodes well. Unless it reboots, it may stop the kubelet for a later run to
// start, where the nodes are closed or that run is in the same batch. It may also retire nodes that are drained and never given back.
func mustProve(p *plan.Plan, w plan.Wave) bool {
	if w.Action.TakesDown() {
		return true
	}
	position := w.Inner
	for _, step := range p.Steps[:w.Step] {
		position += max(1, len(step.Steps))
	}
	actions := slices.DeleteFunc(p.Actions(), func(s plan.Step) bool { return s.Kind == plan.StepEach })
	var closed, drained bool
	for _, earlier := range actions[:position] {
		if earlier.Kind == plan.StepUntaint {
			closed, drained = false, false
			continue
		}
		closed = closed || cluster.Hard(earlier.Effect)
		drained = drained || earlier.Kind == plan.StepDrain
	}
	for i, later := range actions[position+1:] {
		if later.Kind == plan.StepUntaint {
			return true
		}
		if later.Kind == plan.StepRun {
			sameBatch := w.Inner+1+i < len(p.Steps[w.Step].Steps)
			return !closed && !sameBatch
		}
	}
	return !drained
}

// proof is what a node must show once its command has exited 0. Its methods make no request and read no clock.
// The node that they take is nil if it is gone.
type proof struct {
	hook *state.Hook
	// reboots says that the step takes the machine down and brings it back.
	reboots bool
	// required says that the node must be well again; see mustProve.
	required bool
	renewal  renewal
	// baseline has the devices that the node must bring back.
	baseline gates.Baseline
}

// missing returns the first thing that the node has yet to show, and whether there is any.
func (p *proof) missing(s *cluster.Snapshot, node *corev1.Node) (event.Wait, bool) {
	h := p.hook
	switch {
	case node == nil && p.reboots:
		return wait.For(event.ReasonReboot, "node %s to register again: it was deleted while it rebooted", h.Node), true
	case node == nil:
		return event.Wait{}, false
	case p.awaitsReboot(node):
		return wait.For(event.ReasonReboot, "node %s to reboot: its boot ID has not changed", h.Node), true
	case !p.required:
		return event.Wait{}, false
	case !cluster.Ready(node):
		return wait.For(event.ReasonReboot, "node %s to be Ready", h.Node), true
	}
	if missing := append(h.Agents.Missing(s, node, p.reboots), p.baseline.MissingEquipment(s, node)...); len(missing) > 0 {
		return wait.For(event.ReasonReboot, "%s", missing[0]), true
	}
	if !p.renewal.seen {
		return p.renewal.waitFor(h.Node), true
	}
	return event.Wait{}, false
}

// awaitsReboot reports whether the node has yet to go down, as after shutdown -r +1. What it does until then proves nothing.
func (p *proof) awaitsReboot(node *corev1.Node) bool {
	return p.reboots && node != nil && node.Status.NodeInfo.BootID == p.hook.BootID
}

// agentsChanged reports whether an agent has started on the hook's node since they were last noted.
func agentsChanged(s *cluster.Snapshot, h *state.Hook) bool {
	for agent, stamp := range gates.ReadyAgents(s, h.Node) {
		if h.Agents[agent] != stamp {
			return true
		}
	}
	return false
}

// noteAgents adds the pods that are Ready on the node to those that it must bring back, unless it has rebooted already.
func noteAgents(s *cluster.Snapshot, h *state.Hook) {
	node := s.Node(h.Node)
	if node != nil && node.Status.NodeInfo.BootID == h.BootID {
		h.NoteAgents(gates.ReadyAgents(s, h.Node))
	}
}

// registeredAgain reports whether the node is the hook's machine, back from its reboot as a new Node.
func registeredAgain(step plan.Step, h *state.Hook, node *corev1.Node, baseline *gates.Baseline) bool {
	return h.Reboot && !step.Recreate && !h.Succeeded && node != nil && baseline.Replaced(node)
}

// FailWhereNotReady takes back the success of a hook whose node, not yet untainted, has stopped
// being Ready. Kubernetes notices a kubelet that a hook broke only after most of a minute.
func FailWhereNotReady(record *state.Record, cache *nodes.Cache, planName string) {
	for _, h := range record.Hooks {
		if brokeItsNode(h, cache.Get(h.Node), record, planName) {
			h.Fail()
		}
	}
}

// brokeItsNode reports whether the hook's node was proved well, is still held by the run, and is no longer Ready.
func brokeItsNode(h *state.Hook, node *corev1.Node, record *state.Record, planName string) bool {
	if !h.Succeeded || h.Unproved || node == nil {
		return false
	}
	held := len(mark.Standing(node, planName, record.Run)) > 0
	return held && !cluster.Ready(node) && !record.Baseline.NotReady[h.Node]
}
