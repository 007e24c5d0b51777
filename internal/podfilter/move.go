package podfilter

import (
	"slices"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/autoscaler"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/plan"
)

// MoveOf says on what terms the wave may take the pod, whose replacement is next.
func MoveOf(p *plan.Plan, s *cluster.Snapshot, wave plan.Wave, w *cluster.Workload, fate Fate, pod, next *cluster.Pod) placement.Move {
	waives := func(code checks.Code) bool { return waiver.For(p, code, w) != nil }
	if _, scalesUp := NeedOf(s, wave.Action, pod.Node, next); scalesUp {
		return placement.Move{Old: pod, New: next, Wave: wave.Index, To: wave.Action.To, Steer: wave.Action.Steer, Surges: fate.Surge, ScalesUp: true}
	}
	// An autoscaler adds a node only for a pod that is Pending.
	expendable := waives(checks.NoCapacity)
	return placement.Move{
		Old: pod, New: next, Wave: wave.Index, To: wave.Action.To, Steer: wave.Action.Steer, Surges: fate.Surge,
		MayPend: expendable || waives(checks.Stranded), MayWait: wave.Returns && !fate.Surge, MayStray: wave.Action.To != "" && waives(checks.OffTarget), Expendable: expendable,
	}
}

// NeedOf reports whether the drain asks an autoscaler for a node, should the replacement of a pod on this node find none, and for what kind.
func NeedOf(s *cluster.Snapshot, drain plan.Step, from string, next *cluster.Pod) (autoscaler.Need, bool) {
	if !drain.ScaleUp || next == nil {
		return autoscaler.Need{}, false
	}
	need, ok := autoscaler.NeedOf(s, next, s.Node(from), drain.To)
	return need, ok && autoscaler.Suits(s, need)
}

// Finishes reports whether the drain is expected to wait until the pod has finished, so that it needs no other node.
func Finishes(drain plan.Step, fate Fate, role cluster.Role, pod *cluster.Pod) bool {
	return fate.Completes || RunsOnce(fate, role, pod) && drain.WaitForJobs > 0
}

// RunsOnce reports whether the pod has work of its own that an eviction would cut short.
func RunsOnce(fate Fate, role cluster.Role, pod *cluster.Pod) bool {
	return !fate.Deleted && (role == cluster.RunOnce || role == cluster.Dependent && pod.RunsOnce && !fate.Follows)
}

// Later is the drains that follow a wave before any node is given back or replaced. Their pods compete with its own for the same room.
type Later struct {
	waves []plan.Wave
	// Nodes are those that they empty.
	Nodes []string
}

// LaterOf takes the waves that follow a drain.
func LaterOf(rest []plan.Wave) (later Later) {
	for _, wave := range rest {
		if wave.Action.Kind == plan.StepUntaint || wave.Action.Recreate {
			break
		}
		if wave.Action.Kind == plan.StepDrain {
			later.waves, later.Nodes = append(later.waves, wave), append(later.Nodes, wave.Nodes...)
		}
	}
	return later
}

// lookAhead is the most pods of later waves that a drain keeps room for. It bounds the work of one decision.
const lookAhead = 2000

// Moves lists the first of the moves that the later waves will make of the snapshot's pods, other than those that are taken now.
func (l Later) Moves(p *plan.Plan, s *cluster.Snapshot, now []placement.Move) (moves []placement.Move) {
	taken := map[*cluster.Pod]bool{}
	for _, move := range now {
		taken[move.Old] = true
	}
	for _, wave := range l.waves {
		for _, node := range wave.Nodes {
			if len(moves) >= lookAhead {
				return moves
			}
			for _, pod := range slices.DeleteFunc(slices.Clone(s.PodsOn(node)), func(pod *cluster.Pod) bool { return taken[pod] || pod.Terminating }) {
				w, role := s.WorkloadOf(pod), s.RoleOf(pod)
				fate := FateOf(p, wave.Action, s, w, pod)
				if !fate.Leaves || fate.Follows || role == cluster.PerNode || Finishes(wave.Action, fate, role, pod) {
					continue
				}
				if next := s.Replacement(pod); next != nil {
					move := MoveOf(p, s, wave, w, fate, pod, next)
					move.Stage, move.Expendable, taken[pod] = placement.Later, move.Expendable || move.ScalesUp, true
					moves = append(moves, move)
				}
			}
		}
	}
	return moves
}
