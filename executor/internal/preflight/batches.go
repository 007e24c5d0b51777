package preflight

import (
	"maps"
	"slices"

	"github.com/taintctl/taintctl/checks/precheck"
	"github.com/taintctl/taintctl/plan"
)

// chooseBatches returns the batches of a run. One that resumes keeps its own, but for those of an each that
// it has yet to begin and that a new limit gives another size. The settled targets need nothing more.
func chooseBatches(in precheck.Input, run PreparedRun, settled []string) plan.Batches {
	p, record := in.Plan, run.Record
	if !run.Resumes || record.Batches == nil && record.Wave == 0 && record.Batch == nil {
		return precheck.Batches(in, settled)
	}
	batches, waves := plan.Batches{}, record.Waves(run.before)
	maps.Copy(batches, record.Batches)
	for place, step := range p.Steps {
		if step.Kind != plan.StepEach || step.AutoBatch || len(record.Targets) == 0 {
			continue
		}
		size := len(p.Cut(step, record.Targets)[0])
		if size == len(run.before.Cut(run.before.Steps[place], record.Targets)[0]) {
			continue
		}
		var begun [][]string
		var rest []string
		for _, w := range waves {
			if w.Step == place && w.Inner == 0 && (w.Index < record.Wave || w.Index == record.Wave && record.Batch != nil) {
				begun = append(begun, w.Nodes)
			} else if w.Step == place && w.Inner == 0 {
				rest = append(rest, w.Nodes...)
			}
		}
		batches[place] = slices.Concat(begun, precheck.ByLabel(in.Snapshot, step.BatchBy, rest, size))
	}
	return batches
}
