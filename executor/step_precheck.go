package executor

import (
	"context"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/precheck"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/plan"
)

// precheckStep checks the rest of the plan. The plan's first step needs no repeating: the preview was it.
func precheckStep(ctx context.Context, p *parts, w plan.Wave, _ bool) (bool, error) {
	if w.Index == 0 {
		return true, nil
	}
	report := p.checker.PredictRest(p.record, precheck.Input{})
	if err := failure.Blocked(report.Findings, checks.OutsideWindow); err != nil {
		return true, err
	}
	return true, setAside(ctx, p, report.Skipped)
}
