package placement

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
)

// gamble is a move with the nodes that the scheduler may give it, and those of them that would leave no packing for the rest.
type gamble struct {
	leg               *leg
	landings, harmful nodeSet
	// loser is a move that would then be left over.
	loser *leg
	// risk ranks the gambles where no move is safe. It is the share of harmful nodes, and more if the emptiest is one, since most schedulers prefer that.
	risk float64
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
		case !g.harmful.empty() && (!l.Steer || !t.steerable(g)):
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

func (t *turn) steerable(g *gamble) bool {
	return g.harmful.size() < g.landings.size() && heeds(g.leg.pod.Spec, t.Plan)
}

// heeds reports whether the steering taint outweighs the pod's own preferences. One kind of them it does, but not two.
func heeds(spec *cluster.Spec, plan string) bool {
	a := cmp.Or(spec.Affinity, &corev1.Affinity{})
	forNodes := a.NodeAffinity != nil && len(a.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0
	forPods := a.PodAffinity != nil && len(a.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0 ||
		a.PodAntiAffinity != nil && len(a.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0
	return spec.Toleration(mark.SteeringTaint(plan)) == nil && (!forNodes || !forPods)
}

// Stray is why a pod may land outside the nodes that it is meant for.
type Stray int

// The ways to stray.
const (
	// Refused says that none of those nodes takes it.
	Refused Stray = iota
	// Avoided says that those which do have more PreferNoSchedule taints than others.
	Avoided
	// Unsteerable says that the steering taint does not move it.
	Unsteerable
	// Unseen says that so many other nodes take it that the scheduler may stop looking before it has come to one of those.
	Unseen
)

// nodesScored is how many feasible nodes the scheduler, as it is configured by default, finds before it chooses among them.
func nodesScored(nodes int) int { return max(100, nodes*max(5, 50-nodes/125)/100) }

// Strays returns a node outside the selector that the scheduler may give the pod in spite of steering, or "".
func (p Planner) Strays(pod *cluster.Pod, to string) (node string, why Stray) {
	m := p.Model
	defer m.removeTemporarily(pod)()
	feasible, meant := m.feasible(pod), m.selected(to)
	landings := m.taints.fewestSoftTaints(feasible.clone(), pod.Spec)
	switch {
	case !feasible.meets(meant):
		why = Refused
	case !landings.meets(meant):
		why = Avoided
	case !heeds(pod.Spec, p.Plan):
		why = Unsteerable
	case feasible.drop(meant).size() >= nodesScored(len(m.nodes.list)):
		why, landings = Unseen, feasible
	default:
		return "", why
	}
	for node := range landings.drop(meant).members() {
		return m.nodes.list[node].Name, why
	}
	return "", why
}
