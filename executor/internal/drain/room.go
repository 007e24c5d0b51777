package drain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/podfilter"
	"github.com/taintctl/taintctl/plan"
)

// replacedWithin is how long room is kept for a replacement that its owner has yet to make, once the old pod has gone.
const replacedWithin = 30 * time.Second

// room is what a drain knows of the nodes that its pods need.
type room struct {
	later podfilter.Later
	// flights has the replacements that are due and have no node yet, oldest first.
	flights []flight
	// away has the nodes that the drain's to leaves out, and that a pod could have landed on.
	away []string
	// stray is a replacement that has landed outside the drain's to, or nil.
	stray *cluster.Pod
}

// flight is the replacement of a pod that has been told to leave.
type flight struct {
	eviction *eviction
	move     placement.Move
	// known has the pods of the workload that are not this replacement.
	known sets.Set[types.UID]
	// steer has the nodes that it must be kept off.
	steer []string
	// goneAt is when the old pod was first seen to be gone, or zero.
	goneAt time.Time
}

// newRoom takes the waves that remain, of which this one may be the first.
func newRoom(wave plan.Wave, remaining []plan.Wave) room {
	if len(remaining) > 0 && remaining[0].Index == wave.Index {
		remaining = remaining[1:]
	}
	return room{later: podfilter.LaterOf(remaining)}
}

// begin notes a flight, before its pod's owner has had the news.
func (r *room) begin(snapshot *cluster.Snapshot, f flight) {
	f.known = sets.New[types.UID]()
	for _, pod := range snapshot.PodsOf(f.eviction.workload.Ref) {
		f.known.Insert(pod.UID)
	}
	r.flights = append(r.flights, f)
}

// steering lists the nodes that must have the steering taint while these moves are made.
func (r room) steering(due []move) []string {
	nodes := sets.New(r.away...)
	for _, f := range r.flights {
		nodes.Insert(f.steer...)
	}
	for _, m := range due {
		if m.flight != nil {
			nodes.Insert(m.flight.steer...)
		}
	}
	return sets.List(nodes)
}

// landed returns the room without the flights that have ended, and the Pending pods that stand for the others.
func (r room) landed(snapshot *cluster.Snapshot, now time.Time) (_ room, pending sets.Set[types.UID]) {
	var flights []flight
	// Owners do not say which pod replaces which, so each flight takes the first new one that no other has taken.
	taken, pending, settled := sets.New[types.UID](), sets.New[types.UID](), map[cluster.Ref][]types.UID{}
	for _, f := range r.flights {
		if !f.eviction.sent() {
			continue
		}
		if old := current(snapshot, f.eviction.pod); old != nil {
			f.move.Old = old
		} else if f.goneAt.IsZero() {
			f.goneAt = now
		}
		next, owner, gone := f.replacement(snapshot, taken), f.eviction.workload.Ref, !f.goneAt.IsZero()
		if next != nil {
			taken.Insert(next.UID)
		}
		switch {
		// One that the scheduler has refused is a Pending pod like any other.
		case next != nil && (next.Node != "" || next.Unschedulable != "" && gone):
			settled[owner] = append(settled[owner], next.UID)
			if r.strays(f, snapshot.Node(next.Node)) {
				r.stray = next
			}
		case gone && now.Sub(f.goneAt) >= replacedWithin:
		case next != nil:
			flights, pending = append(flights, f), pending.Insert(next.UID)
		default:
			flights = append(flights, f)
		}
	}
	for i, f := range flights {
		if uids := settled[f.eviction.workload.Ref]; len(uids) > 0 {
			flights[i].known = f.known.Clone().Insert(uids...)
		}
	}
	r.flights = flights
	return r, pending
}

// strays reports whether the node, which may be nil, is no place for the replacement. From one that is drained later, it moves again.
func (r room) strays(f flight, node *corev1.Node) bool {
	return node != nil && !f.move.MayStray && !podfilter.Matches(f.move.To, node.Labels) && !slices.Contains(r.later.Nodes, node.Name)
}

// offTarget ends the drain at the first stray. A steering taint is only a preference, which others can outweigh.
func (r room) offTarget(to string) error {
	if r.stray == nil {
		return nil
	}
	return failure.BlockedBy(checks.OffTarget, []string{r.stray.Node}, fmt.Sprintf("Pod %s has landed on %s, outside %s", r.stray.ID(), r.stray.Node, to),
		"give its workload a nodeSelector for those nodes, or waive off-target to let it land elsewhere.")
}

// replacement returns a new pod of the workload that is not taken, if possible one with a node, or nil.
func (f flight) replacement(snapshot *cluster.Snapshot, taken sets.Set[types.UID]) (found *cluster.Pod) {
	for _, pod := range snapshot.PodsOf(f.eviction.workload.Ref) {
		if !f.known.Has(pod.UID) && !taken.Has(pod.UID) && (found == nil || pod.Node != "") {
			found = pod
		}
	}
	return found
}

// othersLeaving has the StatefulSet pods that an earlier process, another run or anyone else has told to stop. Their replacements are made
// only once they have gone, and need room then. One that outlasts the drain's patience keeps its room, but no other pod waits for it.
func (r room) othersLeaving(p *Pods, snapshot *cluster.Snapshot, now time.Time) (moves []placement.Move) {
	for pod := range snapshot.Pods() {
		if !pod.Terminating || pod.Owner.Kind != cluster.KindStatefulSet || !cluster.Ready(snapshot.Node(pod.Node)) ||
			slices.ContainsFunc(r.flights, func(f flight) bool { return f.eviction.pod.UID == pod.UID }) {
			continue
		}
		if next := snapshot.Replacement(pod); next != nil {
			move := placement.Move{Old: pod, New: next, Stage: placement.Later}
			if p.patient(now) {
				move.Stage = placement.Leaving
			}
			moves = append(moves, move)
		}
	}
	slices.SortFunc(moves, func(a, b placement.Move) int { return cmp.Compare(a.Old.ID(), b.Old.ID()) })
	return moves
}

// patient reports whether pods still wait for one that should go before them. A budget may never let it go, and it may never stop.
func (p *Pods) patient(now time.Time) bool { return now.Before(p.began.Add(p.wave.Action.Timeout / 2)) }

// current returns the snapshot's version of the pod, or nil if it is gone.
func current(snapshot *cluster.Snapshot, pod *cluster.Pod) *cluster.Pod {
	if now := snapshot.Pod(pod.Namespace, pod.Name); now != nil && now.UID == pod.UID {
		return now
	}
	return nil
}
