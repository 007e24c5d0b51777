package executor

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/internal/status"
	"github.com/taintctl/taintctl/plan"
)

func taintStep(ctx context.Context, p *parts, w plan.Wave, _ bool) (bool, error) {
	return p.writer.apply(ctx, w.Nodes, p.edits.Taint(w.Action.Effect), taintState(p.plan))
}

func taintState(p *plan.Plan) func(*corev1.Node) NodeState {
	return func(node *corev1.Node) NodeState { return status.TaintState(p, node) }
}
