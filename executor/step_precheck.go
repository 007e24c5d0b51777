package executor

import (
	"context"

	"github.com/taintctl/taintctl/executor/internal/preflight"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/plan"
)

// precheckStep checks the rest of the plan.
type precheckStep struct {
	record  *state.Record
	checker *preflight.Checker
	skipper *skipper
}

func (s precheckStep) run(ctx context.Context, w plan.Wave, _ bool) (bool, error) {
	// The plan's first step needs no repeating: the preview was it.
	if w.Index == 0 {
		return true, nil
	}
	stuck, err := s.checker.CheckRest(ctx, s.record)
	if err != nil {
		return true, err
	}
	return true, s.skipper.setAside(ctx, stuck)
}
