package precheck

import (
	"slices"
	"strings"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/words"
)

// judgeGaps reports what the snapshot lacks, so that nothing passes for want of being seen.
func (sim *simulation) judgeGaps() {
	var forbidden, absent []string
	for _, gap := range sim.Snapshot.Gaps() {
		if gap.Forbidden {
			forbidden = append(forbidden, string(gap.Resource))
		} else {
			absent = append(absent, string(gap.Resource))
		}
	}
	if len(forbidden) > 0 {
		sim.found.raiseGeneral(checks.Forbidden, bars, nil, wording{
			says:  "You may not list " + strings.Join(forbidden, ", ") + ", which the check needs",
			fix:   "ask for a role that allows it. This prints the least that runs the plan:",
			paste: []string{"taintctl rbac PLAN"},
		})
	}
	if len(absent) > 0 {
		sim.found.raiseGeneral(checks.Unchecked, warns, nil, wording{
			says:   "The snapshot lacks " + words.Count(len(absent), "kind") + " of object, so nothing that depends on them was checked",
			detail: []string{strings.Join(absent, ", ")},
			fix:    "save it again with this, which also records the kinds of which the cluster has none:",
			paste:  cluster.SaveCommand(),
		})
	}
	if kinds := sim.Snapshot.Unapplied(); len(kinds) > 0 {
		sim.found.raiseGeneral(checks.Unchecked, warns, nil, wording{
			says: "The manifests bring no workload or budget to check; skipped: " + words.Some(kinds),
			fix:  "if they are meant to bring workloads, pipe in the output of helm template or kustomize build.",
		})
	}
}

// refused reports whether RBAC kept one of the resources out of the snapshot.
func refused(s *cluster.Snapshot, resources ...cluster.Resource) bool {
	return slices.ContainsFunc(s.Gaps(), func(gap cluster.Gap) bool { return gap.Forbidden && slices.Contains(resources, gap.Resource) })
}
