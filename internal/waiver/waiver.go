// Package waiver matches the allow entries of a plan, and those of annotations, to findings, for the pre-check, the gates and the drain alike.
package waiver

import (
	"regexp"
	"strings"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/plan"
)

// For returns the waiver of a finding for a workload, or nil. A waiver may name the
// top owner or the workload itself. The workload is nil for a finding about the cluster as a whole.
func For(p *plan.Plan, code checks.Code, w *cluster.Workload) *plan.Waiver {
	var found *plan.Waiver
	all := withAnnotated(p, w)
	for i := range all {
		waiver := &all[i]
		// Of several that apply, the one that accepts most counts, whatever their order.
		if waiver.Finding == string(code) && len(waiver.Volumes) == 0 && covers(waiver, w) && (found == nil || waiver.AcceptPending && !found.AcceptPending) {
			found = waiver
		}
	}
	return found
}

// Volumes lists the names for which waivers that name volumes have waived the workload's local-data.
func Volumes(p *plan.Plan, w *cluster.Workload) (names []string) {
	for _, waiver := range withAnnotated(p, w) {
		if len(waiver.Volumes) > 0 && covers(&waiver, w) {
			names = append(names, waiver.Volumes...)
		}
	}
	return names
}

func covers(waiver *plan.Waiver, w *cluster.Workload) bool {
	if w == nil {
		return len(waiver.Workloads) == 0 && waiver.Kind == ""
	}
	return (waiver.Kind == "" || waiver.Kind == w.Top.Kind || waiver.Kind == w.Kind) &&
		(len(waiver.Workloads) == 0 || w.Named(waiver.Workloads.Match))
}

// Of is the waiver of a finding for one workload and no other, whatever its name holds. The workload is empty for a finding about the cluster.
func Of(code checks.Code, workload string) plan.Waiver {
	if workload == "" {
		return plan.Waiver{Finding: string(code)}
	}
	return plan.Waiver{Finding: string(code), Workloads: plan.Globs{Pattern(workload)}}
}

// Pattern matches the workload with that namespace/name, and no other.
func Pattern(workload string) string {
	namespace, name, _ := strings.Cut(workload, "/")
	return special.ReplaceAllString(namespace, `\$0`) + "/" + special.ReplaceAllString(name, `\$0`)
}

var special = regexp.MustCompile(`[^\w.-]`)
