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
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/plan"
)

// replacedWithin is how long room is kept for a replacement that its owner has yet to make, once the old pod has gone.
const replacedWithin = 30 * time.Second

// room is what a drain knows of the nodes that its pods need.
type room struct {
	later move.Later
	// pending has the replacements that are due and have no node yet, oldest first.
	pending []pendingReplacement
	// to selects the nodes that the pods now moving are meant for. away has the others on which they could have landed.
	to   string
	away []string
	// stray is a replacement that has landed outside the nodes that strayFrom selects, or nil.
	stray      *cluster.Pod
	strayFrom  string
	meeting    meeting
	regrouping regrouping
}

// pendingReplacement is that of a pod which has been told to leave, until it has a node. Its owner may have yet to make it.
type pendingReplacement struct {
	task  *task
	terms placement.Move
	// known has the pods of the workload that are not this replacement.
	known sets.Set[types.UID]
	// steer has the nodes that it must be kept off.
	steer []string
	// goneAt is when the old pod was first seen to be gone, or zero.
	goneAt time.Time
}

// newRoom takes the waves that remain, of which this one may be the first.
func newRoom(rules move.Rules, remaining []plan.Wave) room {
	if len(remaining) > 0 && remaining[0].Index == rules.Wave.Index {
		remaining = remaining[1:]
	}
	return room{later: rules.Later(remaining)}
}

// expect notes a replacement, before the old pod's owner has had the news.
func (r *room) expect(snapshot *cluster.Snapshot, due pendingReplacement) {
	due.known = sets.New[types.UID]()
	for _, pod := range snapshot.PodsOf(due.task.workload().Ref) {
		due.known.Insert(pod.UID)
	}
	r.pending = append(r.pending, due)
}

// steering lists the nodes that must have the steering taint while these pods are moved.
func (r room) steering(due []candidate) []string {
	nodes := sets.New(r.away...).Insert(r.meeting.steer...).Insert(r.regrouping.steer...)
	for _, replacement := range r.pending {
		nodes.Insert(replacement.steer...)
	}
	for _, c := range due {
		if c.replacement != nil {
			nodes.Insert(c.replacement.steer...)
		}
	}
	return sets.List(nodes)
}

// landed returns the room without the replacements that are no longer pending, and the Pending pods that stand for the others.
func (r room) landed(snapshot *cluster.Snapshot, now time.Time) (_ room, pods sets.Set[types.UID]) {
	var pending []pendingReplacement
	// Owners do not say which pod replaces which, so each move takes the first new one that no other has taken.
	taken, pods, settled := sets.New[types.UID](), sets.New[types.UID](), map[cluster.Ref][]types.UID{}
	for _, due := range r.pending {
		if !due.task.phase.begun() {
			continue
		}
		if old := current(snapshot, due.task.pod()); old != nil {
			due.terms.Old = old
		} else if due.goneAt.IsZero() {
			due.goneAt = now
		}
		next, owner, gone := due.find(snapshot, taken), due.task.workload().Ref, !due.goneAt.IsZero()
		if next != nil {
			taken.Insert(next.UID)
		}
		switch {
		// One that the scheduler has refused is a Pending pod like any other.
		case next != nil && (next.Node != "" || next.Unschedulable != "" && gone):
			settled[owner] = append(settled[owner], next.UID)
			if r.strays(due.terms, snapshot.Node(next.Node)) {
				r.stray, r.strayFrom = next, due.terms.To
			}
		case gone && now.Sub(due.goneAt) >= replacedWithin:
		case next != nil:
			pending, pods = append(pending, due), pods.Insert(next.UID)
		default:
			pending = append(pending, due)
		}
	}
	for i, due := range pending {
		if uids := settled[due.task.workload().Ref]; len(uids) > 0 {
			pending[i].known = due.known.Clone().Insert(uids...)
		}
	}
	r.pending = pending
	return r, pods
}

// strays reports whether the node, which may be nil, is no place for the replacement. From one that is drained later, it moves again.
func (r room) strays(terms placement.Move, node *corev1.Node) bool {
	return node != nil && !terms.MayStray && !cluster.Matches(terms.To, node.Labels) && !slices.Contains(r.later.Nodes, node.Name)
}

// offTarget ends the drain at the first stray. A steering taint is only a preference, which others can outweigh.
func (r room) offTarget() error {
	if r.stray == nil {
		return nil
	}
	return failure.BlockedBy(checks.OffTarget, []string{r.stray.Node}, fmt.Sprintf("Pod %s has landed on %s, outside %s", r.stray.ID(), r.stray.Node, r.strayFrom),
		"give its workload a nodeSelector for those nodes, or waive off-target to let it land elsewhere.")
}

// find returns a new pod of the workload that is not taken, if possible one with a node, or nil.
func (r pendingReplacement) find(snapshot *cluster.Snapshot, taken sets.Set[types.UID]) (found *cluster.Pod) {
	for _, pod := range snapshot.PodsOf(r.task.workload().Ref) {
		if !r.known.Has(pod.UID) && !taken.Has(pod.UID) && (found == nil || pod.Node != "") {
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
			slices.ContainsFunc(r.pending, func(due pendingReplacement) bool { return due.task.pod().UID == pod.UID }) {
			continue
		}
		if next := p.rules.Replacement(snapshot, pod); next != nil {
			terms := placement.Move{Old: pod, New: next, Stage: placement.Later}
			if p.patient(now) {
				terms.Stage = placement.Leaving
			}
			moves = append(moves, terms)
		}
	}
	slices.SortFunc(moves, func(a, b placement.Move) int { return cmp.Compare(a.Old.ID(), b.Old.ID()) })
	return moves
}

// patient reports whether pods still wait for one that should go before them. A budget may never let it go, and it may never stop.
func (p *Pods) patient(now time.Time) bool {
	return now.Before(p.start.At.Add(p.rules.Wave.Action.Timeout / 2))
}

// current returns the snapshot's version of the pod, or nil if it is gone.
func current(snapshot *cluster.Snapshot, pod *cluster.Pod) *cluster.Pod {
	if now := snapshot.Pod(pod.Namespace, pod.Name); now != nil && now.UID == pod.UID {
		return now
	}
	return nil
}
