package executor

import (
	"context"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/precheck"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/plan"
)

// precheckStep checks the rest of the plan. The plan's first step needs no repeating: the preview was it.
func precheckStep(_ context.Context, p *parts, w plan.Wave, _ bool) (bool, error) {
	if w.Index == 0 {
		return true, nil
	}
	report := p.checker.Predict(p.record, precheck.Input{Waves: p.record.RemainingWaves(p.plan)})
	return true, failure.Blocked(report.Findings, checks.OutsideWindow)
}
