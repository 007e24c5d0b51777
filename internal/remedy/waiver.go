package remedy

import (
	"strings"

	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// AllowYAML gives the lines to paste into a plan for these waivers.
func AllowYAML(waivers ...plan.Waiver) []string {
	lines := []string{"allow:"}
	for _, w := range waivers {
		fields := []string{"finding: " + w.Finding}
		if len(w.Workloads) > 0 {
			fields = append(fields, "workloads: "+list(w.Workloads))
		}
		if w.Kind != "" {
			fields = append(fields, "kind: "+words.YAML(w.Kind))
		}
		if len(w.Volumes) > 0 {
			fields = append(fields, "volumes: "+list(w.Volumes))
		}
		if w.AcceptPending {
			fields = append(fields, "acceptPending: true")
		}
		lines = append(lines, "  - {"+strings.Join(fields, ", ")+"}")
	}
	return lines
}

func list(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = words.YAML(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// AllowFlags gives the same as arguments.
func AllowFlags(waivers ...plan.Waiver) (flags []string) {
	for _, w := range waivers {
		if w.Workloads == nil {
			flags = append(flags, "--allow", w.Finding)
		}
		for _, workload := range w.Workloads {
			if len(w.Volumes) > 0 {
				workload += ":" + strings.Join(w.Volumes, ",")
			}
			flags = append(flags, "--allow", w.Finding+"="+workload)
		}
		if w.AcceptPending {
			flags = append(flags, "--accept-pending")
		}
	}
	return flags
}
