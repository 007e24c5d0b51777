package checks

import "slices"

// atRisk lists the movers whose replacements find no node if they come in the order that packs worst.
func (sim *simulation) atRisk(movers []*mover) []*mover {
	if sim.evicting {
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
// Beside a blocker for want of room, that would only say the same again.
func (sim *simulation) judgeOrder(atRisk, homeless []*mover) {
	if slices.ContainsFunc(homeless, func(m *mover) bool { return m.outcome == noRoom }) {
		return
	}
	for _, m := range atRisk {
		if m.outcome != landed {
			continue
		}
		sim.found.raise(NoCapacity, warns, m.workload, m.origin, func() wording {
			return wording{
				says:   "may find no node with room",
				detail: []string{"it fits if it is scheduled before the other displaced pods, but not after them"},
				fix:    "add a node, take fewer nodes out, or give it a higher priority.",
			}
		})
	}
}
