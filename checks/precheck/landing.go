package precheck

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
)

// landing is what becomes of a mover's replacement.
type landing int

const (
	unreplaced landing = iota
	landed
	// waitsForNode can run again once its batch is given back.
	waitsForNode
	// pendingAccepted has no node, and the plan accepts that.
	pendingAccepted
	// nodeExpected has no node or no room, and the plan's waiver counts on some being added.
	nodeExpected
	// noNode and noRoom block the plan.
	noNode
	noRoom
	// pendingBefore had no node when the simulation began.
	pendingBefore
)

// staysDown reports whether a run that goes ahead has a Ready replica fewer for this mover.
func (m *mover) staysDown() bool {
	return m.pod.Ready && (m.outcome == waitsForNode || m.outcome == pendingAccepted)
}

// land places the movers' replacements together, and raises a finding for each that has no place.
func (sim *simulation) land(movers []*mover) {
	var homeless, hopeful []*mover
	verdicts := map[*mover]placement.Verdict{}
	atRisk := sim.atRisk(movers)
	sim.placeEach(movers, func(m *mover, v placement.Verdict) {
		sim.placed[m.workload.Ref] = true
		sim.judgeUnmodelled(m.workload, m.origin, m.next)
		if v.Node != "" {
			m.outcome, m.to = landed, v.Node
			return
		}
		homeless, verdicts[m] = append(homeless, m), v
		// A surge ends only when the new pod runs, so it cannot wait for the node.
		if sim.returning[m.from] && !v.LacksRoom && !m.fate.Surge {
			hopeful = append(hopeful, m)
		}
	})
	sim.tryReturn(hopeful)

	for _, m := range homeless {
		if m.outcome == waitsForNode {
			sim.found.raise(checks.WaitsForNode, warns, m.workload, m.origin, func() wording { return sim.wordWaitsForNode(m, verdicts[m]) })
		} else {
			sim.raiseHomeless(m, verdicts[m])
		}
	}
	sim.judgeOrder(atRisk, verdicts)
}

// placeEach binds the replacements that fit, and tells of each.
func (sim *simulation) placeEach(movers []*mover, tell func(*mover, placement.Verdict)) {
	replaced, pods := withReplacements(movers)
	if len(pods) == 0 {
		return
	}
	for i, verdict := range sim.model.PlaceAll(pods) {
		tell(replaced[i], verdict)
	}
}

// withReplacements returns the movers that are replaced, and their replacements in the same order.
func withReplacements(movers []*mover) (replaced []*mover, pods []*cluster.Pod) {
	for _, m := range movers {
		if m.next != nil {
			replaced, pods = append(replaced, m), append(pods, m.next)
		}
	}
	return replaced, pods
}

// tryReturn marks the movers that would run again once their nodes are given back. It leaves the model as it was.
func (sim *simulation) tryReturn(movers []*mover) {
	closed := map[string]*corev1.Node{}
	for _, m := range movers {
		if closed[m.from] == nil {
			closed[m.from] = sim.model.Node(m.from)
			sim.model.SetNode(sim.released(m.from, sim.adopts()))
		}
	}
	sim.placeEach(movers, func(m *mover, v placement.Verdict) {
		if v.Node != "" {
			m.outcome = waitsForNode
			sim.model.Remove(m.next)
		}
	})
	for _, node := range closed {
		sim.model.SetNode(node)
	}
}

// landAgain places the pods that waited for nodes that have now been given back.
func (sim *simulation) landAgain(movers []*mover) {
	sim.placeEach(movers, func(m *mover, v placement.Verdict) {
		switch {
		case v.Node != "" && (m.staysDown() || m.outcome == pendingBefore):
			sim.down[m.workload.Ref]--
			for _, b := range sim.Snapshot.BudgetsOf(m.origin) {
				sim.budgets.spent[b.Ref()]--
			}
		case v.Node == "" && m.outcome == waitsForNode:
			sim.raiseHomeless(m, v)
		}
	})
}

// raiseHomeless raises stranded or no-capacity.
func (sim *simulation) raiseHomeless(m *mover, v placement.Verdict) {
	when := onEviction
	switch {
	case !m.fate.Leaves:
		when = onRestart
	case sim.returning[m.from] && !m.fate.Surge && !v.LacksRoom:
		when = onReturn
	}
	code := sim.raiseUnplaced(m.workload, m.origin, m.next, v, when)
	switch allowed := waiver.For(sim.Plan, code, m.workload); {
	case allowed != nil && allowed.AcceptPending:
		m.outcome = pendingAccepted
	case allowed != nil:
		m.outcome = nodeExpected
	case code == checks.NoCapacity:
		m.outcome = noRoom
	default:
		m.outcome = noNode
	}
}

// raiseUnplaced reports that next has no place. The pod that it replaces may be nil.
func (sim *simulation) raiseUnplaced(w *cluster.Workload, pod, next *cluster.Pod, v placement.Verdict, when occasion) checks.Code {
	if v.LacksRoom {
		sim.found.raise(checks.NoCapacity, blocks, w, pod, func() wording { return sim.wordNoCapacity(w, next, v, when) })
		return checks.NoCapacity
	}
	sim.found.raise(checks.Stranded, blocks, w, pod, func() wording { return sim.wordStranded(next, v, when) })
	return checks.Stranded
}

func (sim *simulation) judgeUnmodelled(w *cluster.Workload, pod, next *cluster.Pod) {
	constraints := sim.model.Unchecked(next)
	if len(constraints) == 0 {
		return
	}
	sim.found.raise(checks.Unchecked, warns, w, pod, func() wording {
		return wording{
			says: "has " + words.Some(constraints) + ", which taintctl does not model",
			fix:  "make sure yourself that it can run on another node, or drain one node first and watch it.",
		}
	})
}
