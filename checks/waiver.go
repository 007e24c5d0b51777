package checks

import (
	"fmt"
	"slices"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/plan"
)

// Waived returns the plan's waiver of a finding for a workload, or nil. A waiver may name the
// top owner or the workload itself. The workload is nil for a finding about the cluster as a whole.
func Waived(p *plan.Plan, code Code, w *cluster.Workload) *plan.Waiver {
	if !waivable(code) {
		return nil
	}
	var found *plan.Waiver
	for i := range p.Allow {
		waiver := &p.Allow[i]
		// Of several that apply, the one that accepts most counts, whatever their order.
		if waiver.Finding == string(code) && waiverCovers(waiver, w) && (found == nil || waiver.AcceptPending && !found.AcceptPending) {
			found = waiver
		}
	}
	return found
}

func waivable(code Code) bool {
	return !slices.Contains([]Code{
		NoNodes, Forbidden, NodeClaimed, TaintConflict, LabelConflict, SelfEviction, OutsideWindow, MissingExecutable,
	}, code)
}

func waiverCovers(waiver *plan.Waiver, w *cluster.Workload) bool {
	if w == nil {
		return len(waiver.Workloads) == 0 && waiver.Kind == ""
	}
	return (waiver.Kind == "" || waiver.Kind == w.Top.Kind || waiver.Kind == w.Kind) &&
		(len(waiver.Workloads) == 0 || globsName(waiver.Workloads, w))
}

func globsName(globs plan.Globs, w *cluster.Workload) bool {
	return len(globs) > 0 && (globs.Match(w.Top.ID()) || globs.Match(w.ID()))
}

// waiverYAML is the line to paste into a plan to waive a finding.
func waiverYAML(code Code, w *cluster.Workload) string {
	if w == nil {
		return fmt.Sprintf("allow: [{finding: %s}]", code)
	}
	return fmt.Sprintf("allow: [{finding: %s, workloads: [%s]}]", code, w.Top.ID())
}
