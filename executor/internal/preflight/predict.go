package preflight

import (
	"slices"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/precheck"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/plan"
)

// Predict runs the pre-check on the cluster as it is now. It fills in all of the input that the run knows.
func (c *Checker) Predict(record *state.Record, in precheck.Input) *checks.Report {
	return c.predict(record, in, precheck.Run)
}

// PredictRest is Predict for all the waves that remain. Its report has the further nodes that are to be set aside.
func (c *Checker) PredictRest(record *state.Record, in precheck.Input) *checks.Report {
	in.Waves = record.RemainingWaves(c.Plan)
	nodes, most := Skippable(c.Plan, record)
	if most <= 0 {
		return c.Predict(record, in)
	}
	in.Undisturbed = record.Wave == 0 && record.Batch == nil
	return c.predict(record, in, func(in precheck.Input) *checks.Report { return precheck.RunSkipping(in, nodes, most) })
}

func (c *Checker) predict(record *state.Record, in precheck.Input, run func(precheck.Input) *checks.Report) (report *checks.Report) {
	in.Plan, in.Targets, in.Self = c.Plan, record.Targets, c.Pod
	in.Now, in.WindowWarns = c.Clock.Now(), c.ReadOnly || c.WaitsForWindow
	c.View(func(snapshot *cluster.Snapshot) {
		in.Snapshot = snapshot
		report = run(in)
	})
	return report
}

// Skippable returns the targets that the run could still set aside, and how many of them it may.
// A node that has had a hook, or that may be declared out of service, cannot be put back as it was found.
func Skippable(p *plan.Plan, record *state.Record) (nodes []string, most int) {
	if p.Limits.MaxSkipped == nil || slices.ContainsFunc(p.Actions(), func(s plan.Step) bool { return s.OutOfService }) {
		return nil, 0
	}
	for _, w := range record.RemainingWaves(p) {
		if w.Action.Kind == plan.StepDrain {
			nodes = append(nodes, w.Nodes...)
		}
	}
	return names.Without(names.Only(record.Targets, nodes), record.HookedNodes()), p.Limits.MaxSkipped.Floor(len(record.Targets)) - len(record.LeftOut.Skipped)
}

// CheckRest returns the blockers of the waves that remain, or else the further nodes that are to be set aside. The window lets a run go on.
func (c *Checker) CheckRest(record *state.Record) ([]checks.Skip, error) {
	report := c.PredictRest(record, precheck.Input{})
	return report.Skipped, failure.Blocked(report.Findings, checks.OutsideWindow)
}

// CheckRetry returns the nodes that are still stuck, of those that the run is about to try again, and whether something else blocks them all.
func (c *Checker) CheckRetry(record *state.Record) (stuck []checks.Skip, blocked bool) {
	report := c.PredictRest(record, precheck.Input{})
	return report.Skipped, report.Verdict == checks.Blocked
}

// CheckDrain returns the blockers of a drain that is under way, but for those that it can wait for.
func (c *Checker) CheckDrain(record *state.Record, w plan.Wave) error {
	report := c.Predict(record, precheck.Input{Waves: []plan.Wave{w}, Evicting: true})
	return failure.Blocked(report.Findings, checks.BudgetBlocks, checks.BudgetOverlap, checks.LastReplica, checks.RevisionChange, checks.OutsideWindow)
}
