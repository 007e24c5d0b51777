package placement

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// Forecast is what a rehearsal has found. It names moves by their index.
type Forecast struct {
	// Nodes has each move's place in a packing of them all. It is nil if any choice of nodes will do, or none.
	Nodes []string
	// Risks is empty if the drain can make a packing come true.
	Risks []Risk
	// CutShort says that no packing was found, in a search that ended before it had tried every way.
	CutShort bool
}

// Risk is a move that the scheduler's choices could leave with no node.
type Risk struct {
	Move int
	// Taker is the move that could take its room, or -1.
	Taker int
	// Steering says that allowing it would save the drain.
	Steering bool
}

// Rehearse simulates the moves wave by wave, in the order that Next would choose, with a scheduler that spreads pods, one that packs them, and some that pick at random.
func (p Planner) Rehearse(moves []Move) (f Forecast) {
	m := p.Model
	planned := p.plannedMoves(moves)
	nextNode := m.nextNode
	defer func() { m.nextNode = nextNode }()

	f.Nodes, f.CutShort = p.packAll(planned)
	if f.Nodes == nil {
		return f
	}
	planned = only(planned, func(pm *plannedMove) bool { return f.Nodes[pm.index] != "" })
	f.Risks = p.simulateSchedulers(planned)
	if len(f.Risks) == 0 || !slices.ContainsFunc(planned, func(pm *plannedMove) bool { return !pm.move.Steer }) {
		return f
	}
	for _, pm := range planned {
		pm.move.Steer = true
	}
	steeredRisks := p.simulateSchedulers(planned)
	for i := range f.Risks {
		f.Risks[i].Steering = len(steeredRisks) == 0
	}
	return f
}

// packAll gives the Nodes of a forecast. A move that no node could take, or that no room is kept for, may have none.
func (p Planner) packAll(moves []*plannedMove) (nodes []string, cutShort bool) {
	m := p.Model
	putBack := removeOldPods(m, moves)
	defer putBack()
	scarce := scarceNodes(m, moves)
	if scarce.empty() {
		return nil, false
	}
	defer m.unbind(itemsOf(moves))
	cut := m.place(itemsOf(only(moves, (*plannedMove).keepsRoom)))
	nodes = make([]string, len(moves))
	for i, pm := range moves {
		if pm.item.bound() {
			nodes[i] = m.nodes.list[pm.item.info.node].Name
		} else if pm.keepsRoom() && pm.item.choices > 0 && pm.move.Pends == Never && !pm.move.MayStray {
			return nil, cut[pm.item]
		}
	}
	return nodes, false
}

// scheduler picks one of the nodes for the item.
type scheduler func(*item, nodeSet) int

// simulateSchedulers returns the risks of the first scheduler that has any.
func (p Planner) simulateSchedulers(moves []*plannedMove) []Risk {
	// Only a rare series of choices may lead to a risky move. The simulations that look for one leave most of the effort to other searches.
	const randomRuns, randomEffort = 100, modelEffort / 4
	random := rand.New(rand.NewPCG(1, 1))
	emptiest := func(it *item, nodes nodeSet) int {
		node, _ := p.Model.choose(it.info.pod, nodes)
		return node
	}
	fullest := func(it *item, nodes nodeSet) int {
		return slices.MinFunc(slices.Collect(nodes.members()), it.fuller)
	}
	atRandom := func(_ *item, nodes nodeSet) int {
		return slices.Collect(nodes.members())[random.IntN(nodes.size())]
	}
	risks := p.simulate(moves, emptiest)
	// Past the horizon there is only an estimate, which is the same for every scheduler.
	if len(moves) > horizon {
		return risks
	}
	if len(risks) == 0 {
		risks = p.simulate(moves, fullest)
	}
	for range randomRuns {
		if len(risks) > 0 || p.Model.effort >= randomEffort {
			break
		}
		risks = p.simulate(moves, atRandom)
	}
	return risks
}

// simulate makes the moves until the rest cannot fail, or one might. It leaves the model as it was.
func (p Planner) simulate(moves []*plannedMove, schedule scheduler) []Risk {
	m := p.Model
	defer func() {
		m.unbind(itemsOf(moves))
		for _, pm := range moves {
			m.move(pm.old, pm.from)
		}
	}()
	left := slices.Clone(moves)
	for len(left) > 0 && len(left) <= horizon && !m.exhausted() {
		readyFirstWave(left)
		d := p.decide(left)
		m.effort += effort(4 * len(left))
		switch {
		case d.anyOrder:
			return nil
		case m.exhausted():
			// The decision may rest on searches that were cut short.
			return estimateRisks(m, left)
		case d.riskyMove != nil:
			return []Risk{{Move: d.riskyMove.leftOver.index, Taker: d.riskyMove.planned.index}}
		case len(d.going) == 0:
			stuck := left[slices.IndexFunc(left, (*plannedMove).ready)]
			return []Risk{{Move: stuck.index, Taker: -1}}
		}
		makeMoves(m, d, schedule)
		left = only(left, func(pm *plannedMove) bool { return !slices.Contains(d.going, pm) })
	}
	return estimateRisks(m, left)
}

// readyFirstWave makes the moves of the earliest wave Ready, and the others Later.
func readyFirstWave(moves []*plannedMove) {
	first := slices.MinFunc(moves, byWave).move.Wave
	for _, pm := range moves {
		pm.move.Stage = Later
		if pm.move.Wave == first {
			pm.move.Stage = Ready
		}
	}
}

func byWave(a, b *plannedMove) int { return cmp.Compare(a.move.Wave, b.move.Wave) }

// makeMoves evicts the pods that go, and binds their replacements.
func makeMoves(m *Model, d *decision, schedule scheduler) {
	for _, pm := range d.going {
		m.move(pm.old, noNode)
	}
	for _, pm := range d.going {
		nodes := m.taints.fewestSoftTaints(m.open(pm.item), pm.move.New.Spec)
		if pm == d.steered {
			harmless := nodes.clone().drop(d.steerOff)
			if !harmless.empty() {
				nodes = harmless
			}
		}
		if !nodes.empty() {
			m.move(pm.item.info, schedule(pm.item, nodes))
		}
	}
}

// estimateRisks stands in for a simulation that would take too long. It places each wave hardest first, and looks no further ahead.
// The caller puts the pods back.
func estimateRisks(m *Model, moves []*plannedMove) (risks []Risk) {
	removeOldPods(m, moves)
	m.measure(itemsOf(moves))
	slices.SortStableFunc(moves, func(a, b *plannedMove) int { return cmp.Or(byWave(a, b), harder(a.item, b.item)) })
	m.scheduleInOrder(itemsOf(moves))
	for _, pm := range moves {
		if !pm.item.bound() && !pm.move.Steer {
			risks = append(risks, Risk{Move: pm.index, Taker: -1})
		}
	}
	return risks
}
