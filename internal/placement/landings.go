package placement

import (
	"cmp"
	"slices"

	"github.com/taintctl/taintctl/internal/cluster"
)

// gamble is a move with the nodes that the scheduler may give it, and those of them that would leave no packing for the rest.
type gamble struct {
	leg               *leg
	landings, harmful nodeSet
	// loser is a move that would then be left over.
	loser *leg
	// risk ranks the gambles where no move is safe. It is the share of harmful nodes, and more if the emptiest is one, since most schedulers prefer that.
	risk float64
	// hold is what steering would do for it, where that is allowed and leaves it a node.
	hold hold
}

// safest returns the move to make first, so that the kept moves still have a packing. It returns nil if they have none now.
func (t *turn) safest(movable, kept []*leg) *leg {
	found, _ := t.Model.pack(itemsOf(kept), nil, thorough)
	if found == nil {
		return nil
	}
	var best *gamble
	var safeButHeld *leg
	for i, l := range movable {
		if i > 0 && l.Stage == movable[i-1].Stage && twins(l.item, movable[i-1].item) || best != nil && t.Model.exhausted() {
			continue
		}
		g := t.weigh(l, kept, found)
		switch {
		case !g.harmful.empty() && g.hold != firmHold:
			if best == nil || g.risk < best.risk {
				best = g
			}
		case l.Stage == Ready:
			t.steered, t.steer = l, g.harmful
			return l
		default:
			safeButHeld = cmp.Or(safeButHeld, l)
		}
	}
	if safeButHeld != nil {
		return safeButHeld
	}
	t.gamble = best
	if best.hold == looseHold && best.leg.Stage == Ready {
		t.steered, t.steer = best.leg, best.harmful
	}
	return best.leg
}

// weigh tries the move on each node that the scheduler may give it.
func (t *turn) weigh(l *leg, kept []*leg, found packing) *gamble {
	m := t.Model
	g := &gamble{leg: l, landings: m.taints.fewestSoftTaints(l.now.clone(), l.pod.Spec), harmful: m.nodes.none()}
	rest := only(kept, func(other *leg) bool { return other != l })
	items, used := itemsOf(rest), m.nodes.none()
	for _, it := range items {
		used.put(found[it], true)
	}
	own, packed := found[l.item]
	loose := m.interPod.ignores(l.pod)
	for node := range g.landings.members() {
		// From a node that is drained later it moves again, and the packing still has its place.
		if packed && node == own || !l.within.has(node) || loose && !used.has(node) {
			continue
		}
		m.move(l.podInfo, node)
		if m.exhausted() || !packs(m, items, found) {
			g.harmful.put(node, true)
			if i := slices.IndexFunc(rest, func(other *leg) bool { return found[other.item] == node }); g.loser == nil && i >= 0 {
				g.loser = rest[i]
			}
		}
		m.move(l.podInfo, noNode)
	}
	if g.loser == nil && len(rest) > 0 {
		g.loser = rest[0]
	}
	g.risk = float64(g.harmful.size()) / float64(g.landings.size())
	if emptiest, _ := m.choose(l.pod, g.landings.clone()); g.harmful.has(emptiest) {
		g.risk++
	}
	if l.Steer && g.harmful.size() < g.landings.size() {
		g.hold = t.holdOn(l.pod, m.reach(l.pod))
	}
	if g.hold == looseHold {
		g.risk /= 4
	}
	return g
}

func packs(m *Model, items []*item, hint packing) bool {
	found, _ := m.pack(items, hint, quick)
	return found != nil
}

// ignores reports whether no term of any pod counts this one, so that it matters only to the node that it is on.
func (c *interPodState) ignores(pod *cluster.Pod) bool {
	for t := range c.matchingIndex.candidates(pod) {
		if t.counts(c.snapshot, pod) {
			return false
		}
	}
	return len(c.antiAffinityOf(pod)) == 0
}
