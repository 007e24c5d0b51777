// Package waiver matches the allow entries of a plan to findings, for the pre-check, the gates and the drain alike.
package waiver

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/plan"
)

// For returns the plan's waiver of a finding for a workload, or nil. A waiver may name the
// top owner or the workload itself. The workload is nil for a finding about the cluster as a whole.
func For(p *plan.Plan, code checks.Code, w *cluster.Workload) *plan.Waiver {
	var found *plan.Waiver
	for i := range p.Allow {
		waiver := &p.Allow[i]
		// Of several that apply, the one that accepts most counts, whatever their order.
		if waiver.Finding == string(code) && covers(waiver, w) && (found == nil || waiver.AcceptPending && !found.AcceptPending) {
			found = waiver
		}
	}
	return found
}

func covers(waiver *plan.Waiver, w *cluster.Workload) bool {
	if w == nil {
		return len(waiver.Workloads) == 0 && waiver.Kind == ""
	}
	return (waiver.Kind == "" || waiver.Kind == w.Top.Kind || waiver.Kind == w.Kind) &&
		(len(waiver.Workloads) == 0 || w.Named(waiver.Workloads.Match))
}

// YAML gives the lines to paste into a plan to waive a finding. The second can also join a list that the plan has.
func YAML(code checks.Code, w *cluster.Workload) []string {
	if w == nil {
		return []string{"allow:", fmt.Sprintf("  - {finding: %s}", code)}
	}
	return []string{"allow:", fmt.Sprintf("  - {finding: %s, workloads: [%s]}", code, Pattern(w.Top))}
}

var (
	plainName = regexp.MustCompile(`^[\w.-]+/[\w.-]+$`)
	special   = regexp.MustCompile(`[^\w.-]`)
)

// Pattern is the YAML of a pattern that matches this workload and no other, whatever its name holds.
func Pattern(workload cluster.Ref) string {
	if plainName.MatchString(workload.ID()) {
		return workload.ID()
	}
	return strconv.Quote(special.ReplaceAllString(workload.Namespace, `\$0`) + "/" + special.ReplaceAllString(workload.Name, `\$0`))
}
