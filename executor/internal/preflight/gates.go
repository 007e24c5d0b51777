package preflight

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/prometheus"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

const (
	gateAttempts = 3
	// gateTimeout is for all the attempts together, and is what a run gives one reading.
	gateTimeout = 30 * time.Second
)

// readGates reads each Prometheus gate, since one that cannot be read would roll the run back after its pods have moved.
func (c *Checker) readGates(ctx context.Context, run PreparedRun) []checks.Finding {
	gates, firing := c.Queries, firingSeverity(c.Plan, run.Resumes)
	ctx, cancel := context.WithTimeout(ctx, gateTimeout)
	defer cancel()
	findings := make([][]checks.Finding, len(gates))
	var reading sync.WaitGroup
	for i, gate := range gates {
		reading.Go(func() { findings[i] = readGate(ctx, c.Plan, gate, firing) })
	}
	reading.Wait()
	return slices.Concat(findings...)
}

// firingSeverity is that of a gate which fires before the run writes. One that resumes may be what clears it.
func firingSeverity(p *plan.Plan, resumes bool) checks.Severity {
	switch {
	case waiver.For(p, checks.GateFiring, nil) != nil:
		return checks.Allowed
	case resumes:
		return checks.Warning
	}
	return checks.Blocker
}

func readGate(ctx context.Context, p *plan.Plan, gate *prometheus.Gate, firing checks.Severity) []checks.Finding {
	series, err := gate.Read(ctx)
	for attempt := 1; err != nil && attempt < gateAttempts && ctx.Err() == nil; attempt++ {
		wallclock.Sleep(ctx, time.Second)
		series, err = gate.Read(ctx)
	}
	switch {
	case err != nil:
		return []checks.Finding{failure.Blocker(checks.GateUnreadable, nil, fmt.Sprintf("Gate %q cannot be read, so it could never be clean\n%v", gate.Name, err),
			"correct its url, query or credentials. A store with tenants wants its tenant in headers.")}
	case len(series) > 0:
		fix := &remedy.Fix{Advice: remedy.Text("wait until that has cleared, or leave those series out of the query.")}
		if firing == checks.Blocker {
			fix.Lead, fix.Waiver = "If the run is what clears it", new(waiver.Of(checks.GateFiring, ""))
		}
		return []checks.Finding{{
			Code: checks.GateFiring, Severity: firing, Fix: fix.String(), Remedy: fix, Waivable: fix.Waiver != nil,
			Message: fmt.Sprintf("Gate %q is not clean now, and fails the run unless it clears\nthe query returns %s", gate.Name, words.Some(series)),
		}}
	}
	missing := gate.MissingMetrics(ctx)
	if len(missing) == 0 {
		return nil
	}
	blind := checks.Finding{
		Code: checks.GateBlind, Severity: checks.Warning,
		Message: fmt.Sprintf("Gate %q may never fire: its store has no series of %s", gate.Name, words.Some(missing)),
		Fix:     "nothing, if that appears only when something is wrong. Otherwise correct the name, or the gate's url.",
	}
	if waiver.For(p, checks.GateBlind, nil) != nil {
		blind.Severity = checks.Allowed
	}
	return []checks.Finding{blind}
}
