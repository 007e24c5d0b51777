package precheck

import (
	"slices"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
)

// atRisk lists the movers whose replacements find no node if they come in the order that packs worst.
func (sim *simulation) atRisk(movers []*mover) []*mover {
	if sim.Evicting {
		return nil
	}
	var unlucky []*mover
	replaced, pods := withReplacements(movers)
	for i, risk := range sim.model.AtRisk(pods) {
		if risk {
			unlucky = append(unlucky, replaced[i])
		}
	}
	return unlucky
}

// judgeOrder warns of those that landed all the same, since only the best order gave them a node.
// Where a blocker already says that the node is short of room, that would only say the same again.
func (sim *simulation) judgeOrder(atRisk []*mover, refused map[*mover]placement.Verdict) {
	// Among replicas that cannot all land, order decides only which one is left over.
	short := map[cluster.Ref]bool{}
	for m := range refused {
		short[m.workload.Ref] = true
	}
	atRisk = slices.DeleteFunc(atRisk, func(m *mover) bool { return m.outcome != landed || short[m.workload.Ref] })
	for blocked, verdict := range refused {
		for _, group := range verdict.Groups {
			if blocked.outcome == noRoom && group.Cause == placement.NoRoom {
				atRisk = slices.DeleteFunc(atRisk, func(m *mover) bool {
					_, full := slices.BinarySearch(group.Nodes, m.to)
					return full
				})
			}
		}
	}
	for _, m := range atRisk {
		sim.found.raise(checks.NoCapacity, warns, m.workload, m.origin, func() wording {
			return wording{
				says:   "may find no node with room",
				detail: []string{"it fits if it is scheduled before the other displaced pods, but not after them"},
				fix:    "add a node, take fewer nodes out, or give it a higher priority.",
			}
		})
	}
}
