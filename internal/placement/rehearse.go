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

// Rehearse plays the moves wave by wave, in the order that Next would choose, with a scheduler that spreads pods, one that packs them, and some that pick at random.
func (p Planner) Rehearse(moves []Move) (f Forecast) {
	m, legs := p.Model, p.legs(moves)
	defer func(next int) { m.nextNode = next }(m.nextNode)
	f.Nodes, f.CutShort = p.packing(legs)
	if f.Nodes == nil {
		return f
	}
	legs = only(legs, func(l *leg) bool { return f.Nodes[l.index] != "" })
	f.Risks = p.playAll(legs)
	if len(f.Risks) == 0 || !slices.ContainsFunc(legs, func(l *leg) bool { return !l.Steer }) {
		return f
	}
	for _, l := range legs {
		l.Steer = true
	}
	steering := len(p.playAll(legs)) == 0
	for i := range f.Risks {
		f.Risks[i].Steering = steering
	}
	return f
}

// packing gives the Nodes of a forecast. A move that no node could take, or that no room is kept for, may have none.
func (p Planner) packing(legs []*leg) (nodes []string, cutShort bool) {
	m, items, t := p.Model, itemsOf(legs), &turn{Planner: p}
	defer vacate(m, legs)()
	t.contested(legs)
	if t.calm {
		return nil, false
	}
	defer m.unbind(items)
	cut := m.place(itemsOf(only(legs, func(l *leg) bool { return l.keepsRoom() })))
	nodes = make([]string, len(legs))
	for i, l := range legs {
		if l.node != noNode {
			nodes[i] = m.nodes.list[l.node].Name
		} else if l.keepsRoom() && l.choices > 0 && l.Pends == Never && !l.MayStray {
			return nil, cut[l.item]
		}
	}
	return nodes, false
}

func (p Planner) playAll(legs []*leg) []Risk {
	// A gamble may lie at the end of a rare path. The plays that look for it leave most of the effort to other searches.
	const atRandom, enough = 100, modelEffort / 4
	spreading := func(l *leg, nodes nodeSet) int {
		node, _ := p.Model.choose(l.pod, nodes)
		return node
	}
	packing := func(l *leg, nodes nodeSet) int {
		return slices.MinFunc(slices.Collect(nodes.members()), func(a, b int) int { return cmp.Compare(l.spare(a), l.spare(b)) })
	}
	risks := p.play(legs, spreading)
	if len(risks) == 0 {
		risks = p.play(legs, packing)
	}
	random := rand.New(rand.NewPCG(1, 1))
	for i := 0; i < atRandom && len(risks) == 0 && len(legs) <= horizon && p.Model.effort < enough; i++ {
		risks = p.play(legs, func(_ *leg, nodes nodeSet) int { return slices.Collect(nodes.members())[random.IntN(nodes.size())] })
	}
	return risks
}

// play makes the moves until the rest cannot fail, or one might. It leaves the model as it was.
func (p Planner) play(legs []*leg, schedule func(*leg, nodeSet) int) []Risk {
	m := p.Model
	defer func() {
		m.unbind(itemsOf(legs))
		for _, l := range legs {
			m.move(l.old, l.from)
		}
	}()
	left := slices.Clone(legs)
	for len(left) > 0 && len(left) <= horizon && !m.exhausted() {
		wave := slices.MinFunc(left, func(a, b *leg) int { return cmp.Compare(a.Wave, b.Wave) }).Wave
		for _, l := range left {
			l.Stage = Later
			if l.Wave == wave {
				l.Stage = Ready
			}
		}
		t := p.turn(left)
		m.effort += effort(4 * len(left))
		switch g := t.gamble; {
		case t.calm:
			return nil
		case m.exhausted():
		case g != nil:
			return []Risk{{Move: g.loser.index, Taker: g.leg.index}}
		case len(t.going) == 0:
			return []Risk{{Move: left[slices.IndexFunc(left, func(l *leg) bool { return l.Stage == Ready })].index, Taker: -1}}
		default:
			t.land(schedule)
			left = only(left, func(l *leg) bool { return !slices.Contains(t.going, l) })
		}
	}
	return leftOver(m, left)
}

// land makes the moves that go.
func (t *turn) land(schedule func(*leg, nodeSet) int) {
	m := t.Model
	for _, l := range t.going {
		m.move(l.old, noNode)
	}
	for _, l := range t.going {
		nodes := m.taints.fewestSoftTaints(m.open(l.item), l.pod.Spec)
		if steered := nodes.clone().drop(t.steer); l == t.steered && !steered.empty() {
			nodes = steered
		}
		if !nodes.empty() {
			m.move(l.podInfo, schedule(l, nodes))
		}
	}
}

// leftOver stands in for a rehearsal that would take too long. It places each wave hardest first, and looks no further ahead.
func leftOver(m *Model, legs []*leg) (risks []Risk) {
	vacate(m, legs)
	m.measure(itemsOf(legs))
	slices.SortStableFunc(legs, func(a, b *leg) int { return cmp.Or(cmp.Compare(a.Wave, b.Wave), harder(a.item, b.item)) })
	m.scheduleInOrder(itemsOf(legs))
	for _, l := range legs {
		if l.node == noNode && !l.Steer {
			risks = append(risks, Risk{Move: l.index, Taker: -1})
		}
	}
	return risks
}
