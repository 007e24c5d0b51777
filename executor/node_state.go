package executor

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/plan"
)

func (r *rollout) stateAfter(node *corev1.Node) NodeState {
	if r.wave.Action.Kind == plan.StepUntaint {
		return NodeDone
	}
	return taintState(r.plan, node)
}

// taintState is what the node's taints alone say of it.
func taintState(p *plan.Plan, node *corev1.Node) NodeState {
	has := func(effect corev1.TaintEffect) bool {
		return slices.ContainsFunc(p.Taints, func(t plan.Taint) bool { return mark.TaintSlot(t.With(effect)).Get(node) != nil })
	}
	switch {
	case has(noExecute):
		return NodeDrained
	case has(hard):
		return NodeHard
	case has(soft):
		return NodeSoft
	}
	return NodeUntouched
}

// nodeStates says where each target stands, from the record and the nodes that exist.
func nodeStates(p *plan.Plan, r *record, nodes map[string]*corev1.Node) map[string]NodeState {
	states := map[string]NodeState{}
	for _, name := range r.Targets {
		if states[name] = NodeGone; nodes[name] != nil {
			states[name] = taintState(p, nodes[name])
		}
	}
	for _, name := range r.done() {
		if states[name] == NodeUntouched {
			states[name] = NodeDone
		}
	}
	return states
}
