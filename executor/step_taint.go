package executor

import (
	"context"

	"github.com/taintctl/taintctl/plan"
)

// taintStep writes the plan's taints.
type taintStep struct{ writer *nodeWriter }

func (s taintStep) run(ctx context.Context, w plan.Wave, _ bool) (bool, error) {
	return s.writer.taint(ctx, w.Nodes, s.writer.edits.Taint(w.Action.Effect))
}
