package placement

import "slices"

// Planner chooses the order of a drain's evictions, so that every replacement finds a node whichever of the
// feasible ones the scheduler picks. It relies on no score but that the scheduler avoids PreferNoSchedule taints.
// The package comment describes the algorithm.
type Planner struct {
	// Model is left as it was. It has no steering taint.
	Model *Model
	// Plan is the name in the steering taint.
	Plan string
	// Closing names the nodes that later waves drain. No packing uses them.
	Closing []string
}

// Next decides which of the ready moves to make now.
func (p Planner) Next(moves []Move) Step {
	m := p.Model
	planned := p.plannedMoves(moves)
	d := p.decide(planned)
	away := m.nodes.none()
	for _, pm := range planned {
		if pm.move.To != "" && pm.move.Stage != Later {
			candidates := m.taints.fewestSoftTaints(m.reach(pm.move.New), pm.move.New.Spec)
			away.add(candidates.drop(pm.selected))
		}
	}
	step := Step{Waits: d.waits, Away: m.nodes.names(away)}
	if !d.steerOff.empty() {
		step.Steer = map[int][]string{d.steered.index: m.nodes.names(d.steerOff)}
	}
	for _, pm := range d.going {
		step.Go = append(step.Go, pm.index)
	}
	return step
}

// Missing returns the moves that scale up and that the best packing leaves with no node. A node that is drained later counts as room.
func (p Planner) Missing(moves []Move) (missing []int) {
	p.Closing = nil
	m := p.Model
	planned := p.plannedMoves(moves)
	putBack := removeOldPods(m, planned)
	defer putBack()
	defer m.unbind(itemsOf(planned))

	var others, scalingUp []*plannedMove
	for _, pm := range planned {
		if pm.move.Room == RoomAdded && !pm.leaving() {
			scalingUp = append(scalingUp, pm)
		} else {
			others = append(others, pm)
		}
	}
	// The pods that can get no new node have the first choice.
	m.place(itemsOf(others))
	m.place(itemsOf(scalingUp))
	for _, pm := range scalingUp {
		if !pm.item.bound() {
			missing = append(missing, pm.index)
		}
	}
	return missing
}

// plannedMove is a move with what the planner has worked out about it.
type plannedMove struct {
	move Move
	// index is its place among the caller's moves.
	index int
	// item is the replacement.
	item *item
	// old is the pod that it replaces, and from the node that this is on.
	old  *podInfo
	from int
	// selected has the nodes that To selects, and feasibleNow those of them that would take it if it went now.
	selected, feasibleNow nodeSet
	contention            contention
}

func (pm *plannedMove) ready() bool       { return pm.move.Stage == Ready }
func (pm *plannedMove) readyOrHeld() bool { return pm.move.Stage == Ready || pm.move.Stage == Held }
func (pm *plannedMove) leaving() bool     { return pm.move.Stage == Leaving }
func (pm *plannedMove) keepsRoom() bool   { return pm.move.Room != RoomNotKept }

func (p Planner) plannedMoves(moves []Move) []*plannedMove {
	m := p.Model
	m.load()
	closing := m.rules.named(m.nodes.none(), p.Closing...)
	planned := make([]*plannedMove, len(moves))
	for i, move := range moves {
		it := m.newItem(move.New, Hint{To: move.To})
		old := m.info(move.Old)
		planned[i] = &plannedMove{move: move, index: i, item: it, old: old, from: old.node, selected: it.within}
		it.within = it.within.clone().drop(closing)
	}
	return planned
}

func itemsOf(moves []*plannedMove) []*item {
	items := make([]*item, len(moves))
	for i, pm := range moves {
		items[i] = pm.item
	}
	return items
}

func only(moves []*plannedMove, keep func(*plannedMove) bool) []*plannedMove {
	return slices.DeleteFunc(slices.Clone(moves), func(pm *plannedMove) bool { return !keep(pm) })
}

// removeOldPods takes the old pods off their nodes until the returned function is called. Those that hold their room stay.
func removeOldPods(m *Model, moves []*plannedMove) (putBack func()) {
	removed := only(moves, func(pm *plannedMove) bool { return pm.old.node != noNode && !pm.move.HoldsRoom })
	for _, pm := range removed {
		m.move(pm.old, noNode)
	}
	return func() {
		for _, pm := range removed {
			m.move(pm.old, pm.from)
		}
	}
}
