package move

import (
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/plan"
)

// lookAhead is the most pods of later waves that a drain keeps room for. It bounds the work of one decision.
const lookAhead = 2000

// Later is the drains that follow a wave before any node is given back or replaced. Their pods compete with its own for the same room.
type Later struct {
	drains []Rules
	// Nodes are those that they empty.
	Nodes []string
}

// Later takes the waves that follow this one.
func (r Rules) Later(rest []plan.Wave) Later {
	var later Later
	for _, wave := range rest {
		if wave.Action.Kind == plan.StepUntaint || wave.Action.Recreate {
			break
		}
		if wave.Action.Kind == plan.StepDrain {
			drain := r
			drain.Wave = wave
			later.drains = append(later.drains, drain)
			later.Nodes = append(later.Nodes, wave.Nodes...)
		}
	}
	return later
}

// Moves lists the first of the moves that the later waves will make of the snapshot's pods, other than those that are taken now.
func (l Later) Moves(s *cluster.Snapshot, now []placement.Move) []placement.Move {
	taken := map[*cluster.Pod]bool{}
	for _, move := range now {
		taken[move.Old] = true
	}
	var moves []placement.Move
	for _, drain := range l.drains {
		for _, node := range drain.Wave.Nodes {
			if len(moves) >= lookAhead {
				return moves
			}
			for _, pod := range s.PodsOn(node) {
				if taken[pod] || pod.Terminating {
					continue
				}
				if terms, ok := drain.laterTerms(s, pod); ok {
					taken[pod] = true
					moves = append(moves, terms)
				}
			}
		}
	}
	return moves
}

// laterTerms reports false if no pod will need a node in this one's place.
func (r Rules) laterTerms(s *cluster.Snapshot, pod *cluster.Pod) (placement.Move, bool) {
	m := r.Of(s, s.WorkloadOf(pod), pod)
	if !m.NeedsNode() {
		return placement.Move{}, false
	}
	m.Replacement = r.Replacement(s, pod)
	if m.Replacement == nil {
		return placement.Move{}, false
	}
	terms := r.ForeseenTerms(s, m)
	terms.Stage = placement.Later
	return terms, true
}
