package drain

import (
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/words"
)

// ordering is the planner's answer for the candidates that nothing else holds.
type ordering struct {
	// ready has those that have room, hardest first, and waits what the others wait for.
	ready []candidate
	waits []event.Wait
	room  room
	// barred has the pods that hold their room and have none, but could go if they were evicted first.
	barred []*task
	// create has the placeholders to make, and stale those that are of no more use.
	create []*corev1.Pod
	stale  []*cluster.Pod
}

// order decides which of the candidates can go, so that every replacement finds a node. It changes none of its arguments.
func order(p *Pods, snapshot *cluster.Snapshot, candidates []candidate, now time.Time) ordering {
	room, pending := p.memory.room.landed(snapshot, now)
	held, stale := placeholdersOf(p, snapshot, candidates)
	o := ordering{room: room, stale: stale, waits: held.waits(snapshot)}

	// The first of the moves are those of the planned candidates, in the same order.
	var moves []placement.Move
	var planned, unplanned []candidate
	for _, c := range candidates {
		c.placeholder = held[c.task]
		terms, needsNode := p.termsOf(snapshot, c)
		switch {
		case needsNode && c.placeholder == nil:
			moves, planned = append(moves, terms), append(planned, c)
		case c.stage == placement.Ready:
			unplanned = append(unplanned, c)
		}
	}
	anyReady := slices.ContainsFunc(moves, func(m placement.Move) bool { return m.Stage == placement.Ready })
	scalesUp := slices.ContainsFunc(moves, func(m placement.Move) bool { return m.Room == placement.RoomAdded })
	for _, r := range room.pending {
		r.terms.Stage = placement.Leaving
		moves = append(moves, r.terms)
	}
	if anyReady || scalesUp {
		moves = append(moves, room.othersLeaving(p, snapshot, now)...)
	}

	planner := sync.OnceValue(func() placement.Planner {
		model, queue := placement.Current(snapshot, p.rules.Plan.Name)
		slices.DeleteFunc(queue, func(pod *cluster.Pod) bool { return pending.Has(pod.UID) }).Admit(model)
		return placement.Planner{Model: model, Plan: p.rules.Plan.Name, Closing: room.later.Nodes}
	})
	if scalesUp {
		o.askFor(p.memory.scaling.missing(p, snapshot, planner(), moves))
	}
	// No pod goes until all the room is there.
	if len(o.waits) > 0 {
		return o
	}
	o.keepToOneDestination(moves, planned)
	o.leaveStrandedForLast(planner, moves, planned)
	groups := regrouper{ordering: &o, pods: p, snapshot: snapshot, planner: planner}
	if !groups.regroup(moves, planned, now) && !o.meet(p, snapshot, planner, moves, planned, now) && anyReady {
		for i, c := range planned {
			if p.pendsInVain(snapshot, planner().Model, c.task, moves[i]) {
				moves[i].Pends = placement.Never
			}
		}
		moves = append(moves, room.later.Moves(snapshot, moves)...)
		step := planner().Next(moves)
		o.follow(step, moves, planned)
		o.barred = barredBySurge(p, snapshot, planner(), step, moves, planned)
	}
	o.ready = append(o.ready, unplanned...)
	return o
}

// keepToOneDestination puts off the pods that are meant for other nodes than those now moving, as on another operating system.
// One taint steers them all, so it cannot hold both at once.
func (o *ordering) keepToOneDestination(moves []placement.Move, planned []candidate) {
	moves = moves[:len(planned)]
	ready := func(m placement.Move) bool { return m.Stage == placement.Ready }
	meantForIt := func(m placement.Move) bool { return ready(m) && m.To == o.room.to }
	pending := slices.ContainsFunc(o.room.pending, func(due pendingReplacement) bool { return due.terms.To == o.room.to })
	if first := slices.IndexFunc(moves, ready); first >= 0 && !pending && !slices.ContainsFunc(moves, meantForIt) {
		o.room.to, o.room.away = moves[first].To, nil
	}
	for i := range moves {
		if moves[i].To == o.room.to {
			continue
		}
		if ready(moves[i]) {
			o.waits = append(o.waits, wait.For(event.ReasonOrder, "the pods that are meant for %s to get their nodes before pod %s goes", o.room.to, moves[i].Old.ID()))
		}
		moves[i].Stage = placement.Later
	}
}

// askFor holds the placeholders back while a replacement has no node, since one of them could take its room.
func (o *ordering) askFor(missing []*corev1.Pod) {
	switch {
	case len(missing) == 0:
	case len(o.room.pending) > 0:
		o.waits = append(o.waits, wait.For(event.ReasonOrder, "the replacement of pod %s to get a node before more nodes are asked for", o.room.pending[0].terms.Old.ID()))
	default:
		o.create = missing
		o.waits = append(o.waits, wait.For(event.ReasonNode, "new nodes for %s", words.Count(len(missing), "pod")))
	}
}

func (o *ordering) follow(step placement.Step, moves []placement.Move, planned []candidate) {
	for _, i := range step.Go {
		c := planned[i]
		c.replacement = &pendingReplacement{task: c.task, terms: moves[i], steer: step.Steer[i]}
		o.ready = append(o.ready, c)
	}
	for _, i := range slices.Sorted(maps.Keys(step.Waits)) {
		o.waits = append(o.waits, roomWait(moves, i, step.Waits[i]))
	}
	o.room.away = sets.List(sets.New(o.room.away...).Insert(step.Away...))
}

// pendsInVain recognises a surge that the preview has not promised, and whose replacement a waiver would let be Pending although it needs
// the old pod's node, or that pod to be gone.
func (p *Pods) pendsInVain(snapshot *cluster.Snapshot, model *placement.Model, t *task, terms placement.Move) bool {
	if !terms.HoldsRoom || terms.Pends != placement.Always || p.start.NoGap.Has(t.workload().Ref) {
		return false
	}
	if !p.rules.Wave.Returns && !move.CountsItself(snapshot, terms.Old) {
		return false
	}
	fit := model.Fit(terms.New)
	return fit.Node == "" && !fit.LacksRoom
}

// barredBySurge plans again as if the pods that hold their room and found no node were evicted first, and returns those that could then go.
// The old pod is in the new one's way, or the new one may wait for the node to come back.
func barredBySurge(p *Pods, snapshot *cluster.Snapshot, planner placement.Planner, step placement.Step, moves []placement.Move, planned []candidate) []*task {
	moves = slices.Clone(moves)
	changed := sets.New[int]()
	for i, w := range step.Waits {
		if w.For < 0 && moves[i].HoldsRoom {
			m := p.rules.EvictFirst(snapshot, planned[i].task.move, move.NoNode)
			m.Pod, m.Replacement = moves[i].Old, moves[i].New
			moves[i] = p.rules.Terms(snapshot, m)
			changed.Insert(i)
		}
	}
	if changed.Len() == 0 {
		return nil
	}
	var barred []*task
	for _, i := range planner.Next(moves).Go {
		if changed.Has(i) {
			barred = append(barred, planned[i].task)
		}
	}
	return barred
}

// termsOf returns the candidate's move for the planner. It reports false if the drain has no request to make that would leave a pod in need of a node.
func (p *Pods) termsOf(snapshot *cluster.Snapshot, c candidate) (placement.Move, bool) {
	m := c.task.move
	m.Pod = current(snapshot, m.Pod)
	if c.stage == placement.Ready {
		m.Finishes = false // It has had its time.
	}
	if m.Pod == nil || !m.NeedsNode() || !m.Method.Asks() {
		return placement.Move{}, false
	}
	m.Replacement = p.rules.Replacement(snapshot, m.Pod)
	terms := p.rules.Terms(snapshot, m)
	terms.Stage = c.stage
	return terms, m.Replacement != nil
}

func roomWait(moves []placement.Move, i int, w placement.Wait) event.Wait {
	pod := moves[i].Old.ID()
	switch {
	case w.For >= 0 && moves[w.For].Stage == placement.Held:
		return wait.For(event.ReasonOrder, "pod %s to go first: pod %s could take its room", moves[w.For].Old.ID(), pod)
	case w.For >= 0:
		return wait.For(event.ReasonOrder, "the replacement of pod %s to get a node before pod %s goes", moves[w.For].Old.ID(), pod)
	case len(w.Fit.Groups) == 0:
		return wait.For(event.ReasonRoom, "room for pod %s: no node matches %s", pod, moves[i].To)
	}
	nearest := w.Fit.Groups[0]
	return wait.For(event.ReasonRoom, "room for pod %s, which stays until then: %s %s", pod, words.Count(len(nearest.Nodes), "node"), nearest.Phrase(len(nearest.Nodes)))
}
