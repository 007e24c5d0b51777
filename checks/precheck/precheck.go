// Package precheck predicts what a plan will do. It plays the waves on a model of the
// cluster and reports all that would go wrong, as a pure function of a snapshot.
package precheck

import (
	"slices"
	"time"

	"github.com/taintctl/taintctl/checks"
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
	// Evicting marks the check that a drain repeats between closing its nodes and evicting their pods. Waves is then
	// that one wave, and only the pods on its nodes are looked at: the rest was judged before the run began.
	Evicting bool
	// WindowWarns makes outside-window a warning, for a check and for a run that will wait.
	WindowWarns bool
	// Self is the pod that taintctl runs in, as namespace/name, or empty.
	Self string
	// Known holds the findings that need more than a snapshot. They are merged into the report.
	Known []checks.Finding
}

// Run simulates the waves and reports all that would go wrong. It reports the snapshot's gaps too.
func Run(in Input) *checks.Report {
	sim := newSimulation(in)
	sim.judgeGaps()
	sim.judgeWindow()
	// With no right to see the nodes, any other finding would be false.
	if !refused(in.Snapshot, cluster.Nodes) {
		sim.judgeConflicts()
		sim.judgeIntended()
		sim.run()
		sim.judgeUntaints()
		sim.judgeOutages()
		sim.judgeCampers()
		sim.judgeAutoscalers()
	}

	report := &checks.Report{
		Verdict:  checks.Pass,
		Nodes:    append([]string{}, in.Targets...),
		Waves:    append([]plan.Wave{}, in.Waves...),
		Moves:    sim.moves,
		Findings: sim.found.findings(in.Known),
		Room:     sim.room,
		Stays:    sim.stays(),
	}
	if slices.ContainsFunc(report.Findings, func(f checks.Finding) bool { return f.Severity == checks.Blocker }) {
		report.Verdict = checks.Blocked
	}
	return report
}
