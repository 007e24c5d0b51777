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
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/internal/words"
)

const (
	gateAttempts = 3
	// gateTimeout is for all the attempts together, and is what a run gives one reading.
	gateTimeout = 30 * time.Second
)

// readGates reads each Prometheus gate, since one that cannot be read would roll the run back after its pods have moved.
func readGates(ctx context.Context, gates []*prometheus.Gate) []checks.Finding {
	ctx, cancel := context.WithTimeout(ctx, gateTimeout)
	defer cancel()
	findings := make([][]checks.Finding, len(gates))
	var reading sync.WaitGroup
	for i, gate := range gates {
		reading.Go(func() { findings[i] = readGate(ctx, gate) })
	}
	reading.Wait()
	return slices.Concat(findings...)
}

func readGate(ctx context.Context, gate *prometheus.Gate) []checks.Finding {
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
		return []checks.Finding{{
			Code: checks.GateFiring, Severity: checks.Warning,
			Message: fmt.Sprintf("Gate %q is not clean now, and fails the run unless it clears\nthe query returns %s", gate.Name, words.Some(series)),
			Fix:     "wait until that has cleared, or leave those series out of the query.",
		}}
	}
	return nil
}
