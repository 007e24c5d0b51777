package drain

import (
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/podfilter"
	"github.com/taintctl/taintctl/internal/words"
)

// candidate is a pod that has yet to be told to leave.
type candidate struct {
	move
	stage placement.Stage
}

// seating is the planner's answer for the candidates that are ready.
type seating struct {
	// order has those that have room, hardest first, and waits what the others wait for.
	order []move
	waits []event.Wait
	room  room
	// ask has the placeholders to make, and stale those that are of no more use.
	ask   []*corev1.Pod
	stale []*cluster.Pod
}

// seat decides which of the ready candidates can go, so that every replacement finds a node. It changes none of its arguments.
func seat(p *Pods, snapshot *cluster.Snapshot, candidates []candidate, now time.Time) (s seating) {
	var pending sets.Set[types.UID]
	s.room, pending = p.room.landed(snapshot, now)
	var taken seats
	taken, s.stale = seatsOf(p, snapshot, candidates)

	// Each of the moves is that of the candidate in the same place in unseated.
	var moves []placement.Move
	var unseated, seated []move
	for _, c := range candidates {
		m, needsNode := p.moveOf(snapshot, c)
		switch c.seat = taken[c.eviction]; {
		case needsNode && c.seat == nil:
			moves, unseated = append(moves, m), append(unseated, c.move)
		case c.stage == placement.Ready:
			seated = append(seated, c.move)
		}
	}
	anyReady := slices.ContainsFunc(moves, func(m placement.Move) bool { return m.Stage == placement.Ready })
	mayAsk := slices.ContainsFunc(moves, func(m placement.Move) bool { return m.ScalesUp })
	for _, f := range s.room.flights {
		f.move.Stage = placement.Leaving
		moves = append(moves, f.move)
	}
	if anyReady || mayAsk {
		moves = append(moves, s.room.othersLeaving(p, snapshot, now)...)
	}
	planner := sync.OnceValue(func() placement.Planner {
		model, queue := placement.Current(snapshot, p.plan.Name)
		slices.DeleteFunc(queue, func(pod *cluster.Pod) bool { return pending.Has(pod.UID) }).Admit(model)
		return placement.Planner{Model: model, Plan: p.plan.Name, Closing: s.room.later.Nodes}
	})

	// No pod goes until all the room is there.
	if s.waits = taken.waits(snapshot); mayAsk {
		s.askFor(p.scaling.missing(p, snapshot, planner(), moves))
	}
	if len(s.waits) > 0 {
		return s
	}
	if anyReady {
		moves = append(moves, s.room.later.Moves(p.plan, snapshot, moves)...)
		s.follow(planner().Next(moves), moves, unseated)
	}
	s.order = append(s.order, seated...)
	return s
}

// askFor holds the placeholders back while a replacement has no node, since one of them could take its room.
func (s *seating) askFor(missing []*corev1.Pod) {
	switch {
	case len(missing) == 0:
	case len(s.room.flights) > 0:
		s.waits = append(s.waits, wait.For(event.ReasonOrder, "the replacement of pod %s to get a node before more nodes are asked for", s.room.flights[0].move.Old.ID()))
	default:
		s.ask, s.waits = missing, append(s.waits, wait.For(event.ReasonNode, "new nodes for %s", words.Count(len(missing), "pod")))
	}
}

func (s *seating) follow(step placement.Step, moves []placement.Move, candidates []move) {
	for _, i := range step.Go {
		candidates[i].flight = &flight{eviction: candidates[i].eviction, move: moves[i], steer: step.Steer[i]}
		s.order = append(s.order, candidates[i])
	}
	for _, i := range slices.Sorted(maps.Keys(step.Waits)) {
		s.waits = append(s.waits, roomWait(moves, i, step.Waits[i]))
	}
	s.room.away = sets.List(sets.New(s.room.away...).Insert(step.Away...))
}

// moveOf returns the candidate's move, unless no pod will need a node in its place.
func (p *Pods) moveOf(snapshot *cluster.Snapshot, c candidate) (_ placement.Move, needsNode bool) {
	e, pod := c.eviction, current(snapshot, c.eviction.pod)
	if pod == nil || e.fate.Follows || e.fate.Deleted || e.role == cluster.PerNode || p.surged(snapshot, e) ||
		c.stage != placement.Ready && podfilter.Finishes(p.wave.Action, e.fate, e.role, pod) {
		return placement.Move{}, false
	}
	move := podfilter.MoveOf(p.plan, snapshot, p.wave, e.workload, e.fate, pod, snapshot.Replacement(pod))
	move.Stage = c.stage
	return move, move.New != nil
}

func roomWait(moves []placement.Move, i int, w placement.Wait) event.Wait {
	pod := moves[i].Old.ID()
	switch {
	case w.For >= 0 && moves[w.For].Stage == placement.Held:
		return wait.For(event.ReasonOrder, "pod %s to go first: pod %s could take its room", moves[w.For].Old.ID(), pod)
	case w.For >= 0:
		return wait.For(event.ReasonOrder, "the replacement of pod %s to get a node before pod %s goes", moves[w.For].Old.ID(), pod)
	case len(w.Verdict.Groups) == 0:
		return wait.For(event.ReasonRoom, "room for pod %s: no node matches %s", pod, moves[i].To)
	}
	nearest := w.Verdict.Groups[0]
	return wait.For(event.ReasonRoom, "room for pod %s, which stays until then: %s %s", pod, words.Count(len(nearest.Nodes), "node"), nearest.Phrase(len(nearest.Nodes)))
}
