package placement

import (
	"cmp"
	"slices"

	"github.com/taintctl/taintctl/internal/cluster"
)

// Stage is how far a move has come.
type Stage int

// The stages of a move.
const (
	// Ready may go now.
	Ready Stage = iota
	// Leaving has been evicted, and its replacement has no node yet.
	Leaving
	// Held will be ready soon, whether or not other pods go.
	Held
	// Later goes only after the pods that are ready or held.
	Later
)

// Move is a pod that a drain takes, and its replacement.
type Move struct {
	Old, New *cluster.Pod
	Stage    Stage
	// Wave orders the moves of a rehearsal.
	Wave int
	// To selects the nodes that it is meant for, and Steer allows steering it away from the room that another needs.
	To    string
	Steer bool
	// HoldsRoom says that the old pod stays until the new one runs.
	HoldsRoom bool
	// MayStray lets it go to a node outside To.
	MayStray bool
	Pends    Pends
	Room     Room
}

// Pends is when a pod may go although its replacement would be Pending.
type Pends int

// The cases in which it may.
const (
	Never Pends = iota
	// ForItsNode is when it lacks something other than room, and so can wait until its own node is given back.
	ForItsNode
	Always
)

// Room is how a drain sees to the room of a replacement.
type Room int

// The ways to see to it.
const (
	// RoomKept keeps other pods out of it.
	RoomKept Room = iota
	// RoomAdded does too, and gets a new node if there is none.
	RoomAdded
	// RoomNotKept lets other pods take it.
	RoomNotKept
)

// Foreseen is the move as seen ahead of its wave. No room need be kept that early for a pod that can get a new node.
func (m Move) Foreseen() Move {
	if m.Room == RoomAdded {
		m.Room = RoomNotKept
	}
	return m
}

func (m Move) keepsRoom() bool { return m.Room != RoomNotKept }

// Step is what to do next. It names moves by their index.
type Step struct {
	// Go has the moves that can be made now, hardest first, and Waits says what each other ready one waits for.
	Go    []int
	Waits map[int]Wait
	// Steer has, for a move that goes, the nodes that the steering taint must keep it off, since others need that room.
	Steer map[int][]string
	// Away has the nodes that the moves are not meant for.
	Away []string
}

// Wait is why a move cannot be made yet.
type Wait struct {
	// For is the move whose replacement must get a node first, or -1 if this one's would find none.
	For int
	// Verdict then says why, of the nodes that it is meant for.
	Verdict Verdict
}

// Planner chooses the order of a drain's evictions, so that every replacement finds a node whichever of the
// feasible ones the scheduler picks. It relies on no score but that the scheduler avoids PreferNoSchedule taints.
type Planner struct {
	// Model is left as it was. It has no steering taint.
	Model *Model
	// Plan is the name in the steering taint.
	Plan string
	// Closing names the nodes that later waves drain. No packing uses them.
	Closing []string
}

// horizon is the most moves that one step keeps room for. They are the hardest.
const horizon = 256

// leg is a move as the planner works with it.
type leg struct {
	*item
	Move
	index int
	old   *podInfo
	from  int
	// meant has the nodes that To selects, and now those of them that would take it if it went now.
	meant, now nodeSet
	danger     danger
}

func (p Planner) legs(moves []Move) []*leg {
	m := p.Model
	m.load()
	closing := m.rules.named(m.nodes.none(), p.Closing...)
	legs := make([]*leg, len(moves))
	for i, move := range moves {
		l := &leg{item: m.newItem(move.New, Wish{To: move.To}), Move: move, index: i, old: m.info(move.Old)}
		l.from, l.meant, l.within = l.old.node, l.within, l.within.clone().drop(closing)
		legs[i] = l
	}
	return legs
}

func itemsOf(legs []*leg) []*item {
	items := make([]*item, len(legs))
	for i, l := range legs {
		items[i] = l.item
	}
	return items
}

func only(legs []*leg, keep func(*leg) bool) []*leg {
	return slices.DeleteFunc(slices.Clone(legs), func(l *leg) bool { return !keep(l) })
}

// vacate takes the old pods off their nodes until the returned function is called.
func vacate(m *Model, legs []*leg) (putBack func()) {
	legs = only(legs, func(l *leg) bool { return l.old.node != noNode && !l.HoldsRoom })
	for _, l := range legs {
		m.move(l.old, noNode)
	}
	return func() {
		for _, l := range legs {
			m.move(l.old, l.from)
		}
	}
}

// Next decides which of the ready moves to make now.
func (p Planner) Next(moves []Move) Step {
	legs := p.legs(moves)
	t := p.turn(legs)
	for _, l := range legs {
		if l.To != "" && l.Stage != Later {
			t.away.add(p.Model.taints.fewestSoftTaints(p.Model.reach(l.pod), l.pod.Spec).drop(l.meant))
		}
	}
	step := Step{Waits: t.waits, Away: p.Model.nodes.names(t.away)}
	if !t.steer.empty() {
		step.Steer = map[int][]string{t.steered.index: p.Model.nodes.names(t.steer)}
	}
	for _, l := range t.going {
		step.Go = append(step.Go, l.index)
	}
	return step
}

// Missing returns the moves that scale up and that the best packing leaves with no node. A node that is drained later counts as room.
func (p Planner) Missing(moves []Move) (missing []int) {
	p.Closing = nil
	m, legs := p.Model, p.legs(moves)
	defer vacate(m, legs)()
	defer m.unbind(itemsOf(legs))
	// The pods that can get no new node have the first choice.
	m.place(itemsOf(only(legs, func(l *leg) bool { return l.Room != RoomAdded || l.Stage == Leaving })))
	legs = only(legs, func(l *leg) bool { return l.Room == RoomAdded && l.Stage != Leaving })
	m.place(itemsOf(legs))
	for _, l := range legs {
		if l.node == noNode {
			missing = append(missing, l.index)
		}
	}
	return missing
}

// turn is one decision.
type turn struct {
	Planner
	going       []*leg
	waits       map[int]Wait
	steer, away nodeSet
	steered     *leg
	// calm says that no order and no choice of nodes could shut any of the moves out.
	calm bool
	// gamble is set if the scheduler could put a pod that goes where it leaves no packing for the rest.
	gamble *gamble
}

func (p Planner) turn(legs []*leg) *turn {
	m := p.Model
	t := &turn{Planner: p, waits: map[int]Wait{}, steer: m.nodes.none(), away: m.nodes.none()}
	defer vacate(m, only(legs, func(l *leg) bool { return l.Stage == Leaving }))()
	for _, l := range legs {
		if l.Stage == Ready || l.Stage == Held {
			t.lookNow(l, legs)
		}
	}
	defer vacate(m, legs)()
	contested := t.contested(legs)
	legs = slices.SortedStableFunc(slices.Values(legs), func(a, b *leg) int { return harder(a.item, b.item) })
	t.release(only(legs, func(l *leg) bool { return !contested[l] }))
	t.pick(only(legs, func(l *leg) bool { return contested[l] }))
	if len(t.going) == 0 && !slices.ContainsFunc(legs, func(l *leg) bool { return l.Stage == Leaving }) {
		t.together(only(legs, func(l *leg) bool { return l.Stage == Ready && l.now.empty() && !t.waits[l.index].Verdict.LacksRoom }))
	}
	return t
}

// lookNow finds the nodes that would take the replacement if the pod alone went now. A ready one that has none waits, unless it may be Pending.
func (t *turn) lookNow(l *leg, all []*leg) {
	defer vacate(t.Model, []*leg{l})()
	l.now = t.Model.feasible(l.pod).keep(l.meant)
	if !l.now.empty() || l.Stage != Ready {
		return
	}
	if v := t.Model.Fit(l.pod); v.Node == "" && (l.Pends == Always || l.Pends == ForItsNode && !v.LacksRoom && !t.followsPartner(l, all)) || v.Node != "" && l.MayStray {
		t.going = append(t.going, l)
	} else {
		t.waits[l.index] = Wait{For: -1, Verdict: t.Model.FitWithin(l.pod, l.To)}
	}
}

// followsPartner reports whether a pod that it must run beside is about to move, and can do so without it.
func (t *turn) followsPartner(l *leg, all []*leg) bool {
	affinity := t.Model.interPod.termsOf(l.pod).affinity
	return affinity != nil && slices.ContainsFunc(all, func(other *leg) bool {
		free := len(affinityTerms(other.pod.Spec)) == 0 && other.Stage != Later
		return other != l && (free || other.Stage == Leaving) && affinity.matches(t.Model.snapshot, other.pod)
	})
}

// contested returns the moves that could be shut out, and those that could take their room.
func (t *turn) contested(legs []*leg) map[*leg]bool {
	t.Model.measure(itemsOf(legs))
	legs = only(legs, func(l *leg) bool { return l.choices > 0 })
	all, wanted := dangers(t.Model, itemsOf(legs)), t.Model.nodes.none()
	for _, l := range legs {
		l.danger = all[l.item]
		if l.danger.shutOut && l.keepsRoom() {
			wanted.add(l.reach)
		}
	}
	t.calm = wanted.empty()
	contested := map[*leg]bool{}
	for _, l := range legs {
		contested[l] = l.reach.meets(wanted)
	}
	return contested
}

// release lets go the moves whose order cannot matter. Of siblings that are tied, one goes at a time.
func (t *turn) release(legs []*leg) {
	busy := map[*matchCounts]*leg{}
	occupy := func(l *leg) {
		for _, tie := range l.danger.ties {
			busy[tie] = l
		}
	}
	for _, l := range legs {
		if l.Stage == Leaving {
			occupy(l)
		}
	}
	for _, l := range legs {
		if l.Stage != Ready || l.now.empty() {
			continue
		}
		if i := slices.IndexFunc(l.danger.ties, func(tie *matchCounts) bool { return busy[tie] != nil }); i >= 0 && l.keepsRoom() {
			t.waits[l.index] = Wait{For: busy[l.danger.ties[i]].index}
		} else {
			t.going = append(t.going, l)
			occupy(l)
		}
	}
}

// pick lets at most one of the contested moves go, and only once the last has landed. They are given hardest first.
func (t *turn) pick(legs []*leg) {
	movable := only(legs, func(l *leg) bool { return (l.Stage == Ready || l.Stage == Held) && !l.now.empty() })
	ready := only(movable, func(l *leg) bool { return l.Stage == Ready })
	if len(ready) == 0 {
		return
	}
	var first *leg
	if i := slices.IndexFunc(legs, func(l *leg) bool { return l.Stage == Leaving }); i >= 0 {
		first = legs[i]
	} else {
		kept := only(legs, func(l *leg) bool { return l.keepsRoom() })
		first = cmp.Or(t.safest(movable, kept[:min(len(kept), horizon)]), ready[0])
	}
	for _, l := range ready {
		if l == first {
			t.going = append(t.going, l)
		} else {
			t.waits[l.index] = Wait{For: first.index}
		}
	}
}

// together lets go the pods that can only move as a group, such as those with affinity to one another.
func (t *turn) together(legs []*leg) {
	items := itemsOf(legs)
	defer t.Model.unbind(items)
	t.Model.scheduleInOrder(items)
	if len(legs) < 2 || len(unplaced(items)) > 0 {
		return
	}
	for _, l := range legs {
		t.going = append(t.going, l)
		delete(t.waits, l.index)
	}
}
