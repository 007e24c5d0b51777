package checks

import (
	"slices"
	"time"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/plan"
)

// Input is what the pre-check judges.
type Input struct {
	Plan     *plan.Plan
	Snapshot *cluster.Snapshot
	// Targets are in rollout order. Some may be gone from the snapshot, in a run that has begun.
	Targets []string
	// Waves is the work that remains; a wave may have lost nodes that are done.
	Waves []plan.Wave
	Now   time.Time
	// ReadOnly makes outside-window a warning.
	ReadOnly bool
	// Self is the pod that taintctl runs in, as namespace/name, or empty.
	Self string
	// Known holds the findings that need more than a snapshot. They are merged into the report.
	Known []Finding
}

// Precheck simulates the waves and reports all that would go wrong. It reports the snapshot's gaps too.
func Precheck(in Input) *Report {
	sim := newSimulation(in)
	sim.judgeGaps()
	sim.judgeWindow()
	sim.judgeConflicts()
	sim.judgeIntended()
	sim.run()
	sim.judgeOutages()
	sim.judgeCampers()
	sim.judgeAutoscalers()

	report := &Report{
		Verdict:  Pass,
		Nodes:    append([]string{}, in.Targets...),
		Waves:    append([]plan.Wave{}, in.Waves...),
		Moves:    sim.moves,
		Findings: sim.found.findings(in.Known),
		Room:     sim.room,
		Stays:    sim.stays(),
	}
	if slices.ContainsFunc(report.Findings, func(f Finding) bool { return f.Severity == Blocker }) {
		report.Verdict = Blocked
	}
	return report
}
