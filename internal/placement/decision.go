package placement

import "slices"

// horizon is the most moves that one decision keeps room for. They are the hardest.
const horizon = 256

// decision says which moves go now, and what the other ready ones wait for.
type decision struct {
	going []*plannedMove
	waits map[int]Wait
	// steered is the move that the steering taint must keep off the nodes in steerOff.
	steered  *plannedMove
	steerOff nodeSet
	// anyOrder says that no order and no choice of nodes could leave any of the moves with no node.
	anyOrder bool
	// riskyMove is set if the scheduler could put the chosen pod where it leaves no packing for the rest.
	riskyMove *moveRisk
}

// decide follows the five steps in the package comment. It leaves the model as it was.
func (p Planner) decide(moves []*plannedMove) *decision {
	m := p.Model
	d := &decision{waits: map[int]Wait{}, steerOff: m.nodes.none()}

	leaving := only(moves, (*plannedMove).leaving)
	putBackLeaving := removeOldPods(m, leaving)
	defer putBackLeaving()
	for _, pm := range moves {
		if pm.readyOrHeld() {
			d.tryAlone(m, pm, moves)
		}
	}

	putBackRest := removeOldPods(m, moves)
	defer putBackRest()
	scarce := scarceNodes(m, moves)
	d.anyOrder = scarce.empty()
	contested := func(pm *plannedMove) bool { return pm.item.reach.meets(scarce) }

	hardestFirst := slices.Clone(moves)
	slices.SortStableFunc(hardestFirst, func(a, b *plannedMove) int { return harder(a.item, b.item) })
	d.admitUncontested(only(hardestFirst, func(pm *plannedMove) bool { return !contested(pm) }))
	d.admitOneContested(p, only(hardestFirst, contested))
	if len(d.going) == 0 && len(leaving) == 0 {
		d.admitAsGroup(m, hardestFirst)
	}
	return d
}

// tryAlone finds the nodes that would take the replacement if the pod alone went now.
// A ready move that has none waits, unless it may be Pending or land outside its selector.
func (d *decision) tryAlone(m *Model, pm *plannedMove, all []*plannedMove) {
	putBack := removeOldPods(m, []*plannedMove{pm})
	defer putBack()
	pm.feasibleNow = m.feasible(pm.move.New).keep(pm.selected)
	if !pm.feasibleNow.empty() || !pm.ready() {
		return
	}
	if goesAnyway(m, pm, all) {
		d.going = append(d.going, pm)
		return
	}
	d.waits[pm.index] = Wait{For: -1, Fit: m.FitWithin(pm.move.New, pm.move.To)}
}

// goesAnyway reports whether a move is made although none of its selected nodes would take the replacement.
func goesAnyway(m *Model, pm *plannedMove, all []*plannedMove) bool {
	fit := m.Fit(pm.move.New)
	switch {
	case fit.Node != "":
		return pm.move.MayStray
	case pm.move.Pends == ForItsNode:
		return !fit.LacksRoom && !followsPartner(m, pm, all)
	default:
		return pm.move.Pends == Always
	}
}

// followsPartner reports whether a pod that it must run beside is about to move, and can do so without it.
func followsPartner(m *Model, pm *plannedMove, all []*plannedMove) bool {
	affinity := m.interPod.termsOf(pm.move.New).affinity
	if affinity == nil {
		return false
	}
	return slices.ContainsFunc(all, func(other *plannedMove) bool {
		independent := len(other.move.New.Spec.RequiredPodAffinity()) == 0 && other.move.Stage != Later
		return other != pm && (independent || other.leaving()) && affinity.matches(m.snapshot, other.move.New)
	})
}

// scarceNodes returns the reach of the moves that the others could leave with no node. It measures each move, and sets its contention.
func scarceNodes(m *Model, moves []*plannedMove) nodeSet {
	m.measure(itemsOf(moves))
	placeable := only(moves, func(pm *plannedMove) bool { return pm.item.choices > 0 })
	byItem := contentions(m, itemsOf(placeable))
	scarce := m.nodes.none()
	for _, pm := range placeable {
		pm.contention = byItem[pm.item]
		if pm.contention.mayFindNoNode && pm.keepsRoom() {
			scarce.add(pm.item.reach)
		}
	}
	return scarce
}

// admitUncontested lets go the moves whose order cannot matter. Of siblings that share a term, one goes at a time.
func (d *decision) admitUncontested(moves []*plannedMove) {
	underWay := map[*matchCounts]*plannedMove{}
	start := func(pm *plannedMove) {
		for _, term := range pm.contention.sharedTerms {
			underWay[term] = pm
		}
	}
	siblingUnderWay := func(pm *plannedMove) *plannedMove {
		for _, term := range pm.contention.sharedTerms {
			if underWay[term] != nil {
				return underWay[term]
			}
		}
		return nil
	}
	for _, pm := range moves {
		if pm.leaving() {
			start(pm)
		}
	}
	for _, pm := range moves {
		if !pm.ready() || pm.feasibleNow.empty() {
			continue
		}
		sibling := siblingUnderWay(pm)
		if sibling != nil && pm.keepsRoom() {
			d.waits[pm.index] = Wait{For: sibling.index}
			continue
		}
		d.going = append(d.going, pm)
		start(pm)
	}
}

// admitOneContested lets at most one of the moves go, and only once the last has a node. They are given hardest first.
func (d *decision) admitOneContested(p Planner, moves []*plannedMove) {
	movable := only(moves, func(pm *plannedMove) bool { return pm.readyOrHeld() && !pm.feasibleNow.empty() })
	ready := only(movable, (*plannedMove).ready)
	if len(ready) == 0 {
		return
	}
	first := ready[0]
	if i := slices.IndexFunc(moves, (*plannedMove).leaving); i >= 0 {
		first = moves[i]
	} else {
		kept := only(moves, (*plannedMove).keepsRoom)
		safest := p.safest(movable, kept[:min(len(kept), horizon)])
		if safest != nil {
			first = safest.planned
			d.prepareFor(safest)
		}
	}
	for _, pm := range ready {
		if pm == first {
			d.going = append(d.going, pm)
		} else {
			d.waits[pm.index] = Wait{For: first.index}
		}
	}
}

// prepareFor records the risk of the move that comes first, and the steering that lessens it.
func (d *decision) prepareFor(r *moveRisk) {
	if !r.safe() {
		d.riskyMove = r
	}
	if r.planned.ready() && r.steering != noSteering {
		d.steered = r.planned
		d.steerOff = r.harmful
	}
}

// admitAsGroup lets go the pods that can only move together, such as those with affinity to one another.
func (d *decision) admitAsGroup(m *Model, moves []*plannedMove) {
	group := only(moves, func(pm *plannedMove) bool {
		return pm.ready() && pm.feasibleNow.empty() && !d.waits[pm.index].Fit.LacksRoom
	})
	items := itemsOf(group)
	defer m.unbind(items)
	m.scheduleInOrder(items)
	if len(group) < 2 || len(unplaced(items)) > 0 {
		return
	}
	for _, pm := range group {
		d.going = append(d.going, pm)
		delete(d.waits, pm.index)
	}
}
