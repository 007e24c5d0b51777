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
	var refused, absent []string
	for _, gap := range sim.Snapshot.Gaps() {
		if gap.Forbidden {
			refused = append(refused, string(gap.Resource))
		} else {
			absent = append(absent, string(gap.Resource))
		}
	}
	slices.Sort(refused)
	slices.Sort(absent)
	if len(refused) > 0 {
		sim.found.raiseGeneral(checks.Forbidden, bars, nil, wording{
			says:  "You may not list " + strings.Join(refused, ", ") + ", which the check needs",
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
}
