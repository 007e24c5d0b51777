package drain

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/waiver"
)

// memberWait takes the single-replica workloads of one owner one at a time.
func (p *pacer) memberWait(t *task) (event.Wait, bool) {
	w := t.workload()
	if !t.servingReplica() || !t.move.Method.Paced || t.phase.going() {
		return event.Wait{}, false
	}
	waitFor := func(peer *cluster.Workload, whole string) (event.Wait, bool) {
		return wait.For(event.ReasonPace, "%s to be %s again before %s goes: both are part of %s", peer.Ref, gates.ReadyWord(peer), w.Ref, whole), true
	}
	for _, sibling := range p.snapshot.Siblings(w) {
		if p.missing(sibling) > p.excused[sibling.Ref] {
			return waitFor(sibling, w.Top.String())
		}
	}
	baseline := p.pods.record.Baseline
	set := baseline.MemberSetOf(w.Ref)
	if set == nil {
		return event.Wait{}, false
	}
	for _, member := range set.Members {
		peer := baseline.Workload(p.snapshot, set.Ref(member))
		if peer == nil || peer.Ref == w.Ref || p.missing(peer) <= 0 {
			continue
		}
		// Members that wait for one node have no other way to leave it.
		together := member.Node == t.pod().Node || move.ShareABudget(p.snapshot, t.pod(), peer.Ref) || waiver.For(p.pods.rules.Plan, checks.LastReplica, w) != nil
		if p.excused[peer.Ref] == 0 || !together {
			return waitFor(peer, cluster.Whole(set.Owner()))
		}
	}
	return event.Wait{}, false
}

// missing counts the replicas that the workload has yet to get back.
func (p *pacer) missing(w *cluster.Workload) int {
	count := p.count(w)
	return max(count.Expected, count.expectation.Ready) - count.Available
}

// leaveStrandedForLast puts off a pod that would stay down, while a fellow member or another pod of its Service has yet to move to a node that
// takes it. That one would otherwise be held for as long as the first is down.
func (o *ordering) leaveStrandedForLast(planner func() placement.Planner, moves []placement.Move, planned []candidate) {
	var stranded []int
	movable := sets.New[string]()
	for i, c := range planned {
		switch {
		case len(c.task.shares) == 0 || !c.task.servingReplica():
		case moves[i].Pends != placement.Never && planner().Model.Fit(moves[i].New).Hopeless():
			stranded = append(stranded, i)
		default:
			movable.Insert(c.task.shares...)
		}
	}
	for _, i := range stranded {
		shares := planned[i].task.shares
		if j := slices.IndexFunc(shares, movable.Has); j >= 0 && moves[i].Stage == placement.Ready {
			moves[i].Stage = placement.Later
			o.waits = append(o.waits, wait.For(event.ReasonOrder, "the other pods of %s to move first: pod %s has no other node", shares[j], moves[i].Old.ID()))
		}
	}
}
