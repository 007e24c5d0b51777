package move

import (
	"slices"
	"strings"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/autoscaler"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/waiver"
)

// Terms tells the planner on what terms the wave may make the move, which must have its Replacement.
func (r Rules) Terms(s *cluster.Snapshot, m Move) placement.Move {
	drain := r.Wave.Action
	terms := placement.Move{Old: m.Pod, New: m.Replacement, Wave: r.Wave.Index, To: r.Destination(s, m.Pod.Node), Steer: drain.Steer, HoldsRoom: m.Method.HoldsRoom}
	if drain.ScaleUp {
		if _, possible := NewNodeFor(s, m.Replacement, m.Pod.Node, drain.To); possible {
			terms.Room = placement.RoomAdded
			return terms
		}
	}

	switch {
	case m.Method.HoldsRoom && r.acceptsPending(m.Workload):
		// No node is expected, so the move would never end.
	case r.waives(checks.NoCapacity, m.Workload):
		// An autoscaler adds a node only for a pod that is Pending.
		terms.Pends, terms.Room = placement.Always, placement.RoomNotKept
	case r.waives(checks.Stranded, m.Workload):
		terms.Pends = placement.Always
	case r.Wave.Returns && !m.Method.HoldsRoom:
		terms.Pends = placement.ForItsNode
	}
	terms.MayStray = terms.To != "" && r.waives(checks.OffTarget, m.Workload)
	return terms
}

// Destination selects the nodes that a pod from the named node is meant for: those of the drain's to that run the same operating system. It is empty for all.
func (r Rules) Destination(s *cluster.Snapshot, from string) string {
	return strings.Trim(r.Wave.Action.To+","+s.SameSystem(from), ",")
}

// ForeseenTerms are those of the move as seen ahead of its wave. By then a surge has either ended, or given way to an eviction.
func (r Rules) ForeseenTerms(s *cluster.Snapshot, m Move) placement.Move {
	m.Method.HoldsRoom = false
	return r.Terms(s, m).Foreseen()
}

func (r Rules) acceptsPending(w *cluster.Workload) bool {
	return slices.ContainsFunc([]checks.Code{checks.NoCapacity, checks.Stranded}, func(code checks.Code) bool {
		allowed := waiver.For(r.Plan, code, w)
		return allowed != nil && allowed.AcceptPending
	})
}

// NewNodeFor reports whether an autoscaler could be asked for a node for the replacement of a pod on the named node, and for what kind.
// The replacement may be nil. The selector is of the nodes that it is meant for, or empty.
func NewNodeFor(s *cluster.Snapshot, replacement *cluster.Pod, from, to string) (autoscaler.Need, bool) {
	if replacement == nil {
		return autoscaler.Need{}, false
	}
	// No placeholder can ask for a whole domain.
	if group := s.GroupOf(replacement); group != nil && group.TopologyKey != "" {
		return autoscaler.Need{}, false
	}
	need, ok := autoscaler.NeedOf(s, replacement, s.Node(from), to)
	return need, ok && autoscaler.Suits(s, need)
}
