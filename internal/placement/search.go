package placement

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// effort counts the work that a model's searches have done, in tries of one pod on a small cluster. A try takes about two microseconds.
type effort int

const (
	// modelEffort is what all of a model's searches share. Past it, each still gets a few passes.
	modelEffort  effort = 600_000
	searchEffort effort = 150_000
	fewestPasses        = 4
)

func (m *Model) exhausted() bool { return m.effort >= modelEffort }

// depth is how hard a search tries: so many passes, and then perhaps every packing.
type depth struct {
	passes     int
	exhaustive bool
}

var (
	thorough = depth{passes: 400, exhaustive: true}
	quick    = depth{passes: 25}
)

// search looks for a packing of items that have no node. It is bounded, and always gives the same answer.
type search struct {
	m      *Model
	items  []*item
	until  effort
	random *rand.Rand
}

// pack returns a packing, or nil and whether there may still be one. Its first pass keeps to the hint where it can. It leaves the model as it was.
func (m *Model) pack(items []*item, hint packing, d depth) (_ packing, cutShort bool) {
	if m.oversubscribed(items) {
		return nil, false
	}
	s := &search{m: m, items: sorted(items, packFirst), until: min(m.effort+searchEffort, modelEffort), random: rand.New(rand.NewPCG(1, 1))}
	defer m.unbind(items)
	order := slices.Clone(s.items)
	for pass := 0; pass < d.passes && (pass < fewestPasses || m.effort < s.until); pass++ {
		left := s.pass(order, hint, pass)
		if left < 0 {
			return nodesOf(items), false
		}
		m.unbind(items)
		// The item that was left over goes earlier next time, unless it needs others to be there first.
		it := order[left]
		to := s.random.IntN(left/2 + 1)
		if len(it.info.pod.Spec.RequiredPodAffinity()) > 0 && pass%2 == 1 {
			to = len(order) - 1
		}
		order = slices.Delete(order, left, left+1)
		order = slices.Insert(order, to, it)
		hint = nil
	}
	if !d.exhaustive {
		return nil, true
	}
	packed := s.tryAll(0, m.nodes.none())
	if packed {
		return nodesOf(items), false
	}
	return nil, m.effort >= s.until
}

// packFirst puts the largest first, and keeps replicas together. Those with affinity come after the pods that they may need.
func packFirst(a, b *item) int {
	needs := func(it *item) int { return min(len(it.info.pod.Spec.RequiredPodAffinity()), 1) }
	return cmp.Or(cmp.Compare(needs(a), needs(b)), harder(a, b), cmp.Compare(a.info.pod.Namespace, b.info.pod.Namespace), cmp.Compare(a.info.pod.Owner.Name, b.info.pod.Owner.Name))
}

// oversubscribed reports whether the items want more of some resource than is free on the nodes that they can reach.
func (m *Model) oversubscribed(items []*item) bool {
	wanted := map[*resourceState]int64{}
	reach := m.nodes.none()
	for _, it := range items {
		reach.add(it.reach)
		for _, d := range it.info.requests {
			wanted[d.resource] += d.amount
		}
	}
	for resource, amount := range wanted {
		for node := range reach.members() {
			amount -= max(resource.free.values[node], 0)
			if amount <= 0 {
				break
			}
		}
		if amount > 0 {
			return true
		}
	}
	return m.devices.oversubscribed(items, reach)
}

// open returns the nodes that take the item now, and counts the effort of finding them.
func (s *search) open(it *item) nodeSet {
	open := s.m.open(it)
	s.m.effort += effort(1 + len(open)/8 + open.size()/64)
	return open
}

// pass gives each item in turn the node that it fills best, with some noise after the first passes. It returns the place of the first that has none, or -1.
func (s *search) pass(order []*item, hint packing, pass int) (left int) {
	for i, it := range order {
		open := s.open(it)
		best, hinted := hint[it]
		if !hinted || !open.has(best) {
			best = noNode
			var least float64
			for node := range open.members() {
				spare := it.spare(node)
				if pass > 1 {
					spare *= 1 + s.random.Float64()*float64(pass%4)
				}
				if best == noNode || spare < least {
					best, least = node, spare
				}
			}
		}
		if best == noNode {
			return i
		}
		s.m.move(it.info, best)
	}
	return -1
}

// spare is what would be left on the node of the resources that the item requests, as shares of the largest node.
func (it *item) spare(node int) (shares float64) {
	for _, d := range it.info.requests[:max(len(it.info.requests)-1, 1)] {
		shares += d.resource.share(d.resource.free.values[node] - d.amount)
	}
	return shares
}

// fuller orders nodes by how well the item fills them.
func (it *item) fuller(a, b int) int { return cmp.Compare(it.spare(a), it.spare(b)) }

// tryAll places the items from the given one on, in every way. A node that an interchangeable item has tried in vain is not tried again.
func (s *search) tryAll(next int, tried nodeSet) bool {
	if next == len(s.items) {
		return true
	}
	it := s.items[next]
	if next == 0 || !interchangeable(s.items[next-1], it) {
		tried = s.m.nodes.none()
	}
	tried = tried.clone()
	untried := s.open(it).drop(tried)
	for _, node := range slices.SortedStableFunc(untried.members(), it.fuller) {
		if s.m.effort >= s.until {
			break
		}
		s.m.move(it.info, node)
		packed := s.tryAll(next+1, tried)
		if packed {
			return true
		}
		s.m.move(it.info, noNode)
		tried.put(node, true)
	}
	return false
}

// interchangeable reports whether the two could swap nodes in any packing.
func interchangeable(a, b *item) bool {
	p, q := a.info.pod, b.info.pod
	return p.Spec == q.Spec && p.Owner == q.Owner && len(p.PVCs)+len(q.PVCs) == 0 && !a.dependent() && slices.Equal(a.within, b.within)
}
