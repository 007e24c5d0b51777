package drain

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/waiver"
)

// memberWait takes the single-replica workloads of one owner one at a time.
func (p *pacer) memberWait(t *task) (event.Wait, bool) {
	w := t.workload()
	if !t.servingReplica() || !t.move.Method.Paced || t.phase.going() {
		return event.Wait{}, false
	}
	for _, sibling := range p.snapshot.Siblings(w) {
		if p.count(sibling).Short() {
			return peerWait(w, sibling, w.Top.String()), true
		}
	}
	if set := p.pods.record.Baseline.MemberSetOf(w.Ref); set != nil {
		return p.setWait(t, set)
	}
	return event.Wait{}, false
}

// setWait holds a member while another is down that was not before the run, or if no other is up.
func (p *pacer) setWait(t *task, set *gates.MemberSet) (event.Wait, bool) {
	w := t.workload()
	own, waived := set.Member(w.Ref), waiver.For(p.pods.rules.Plan, checks.LastReplica, w) != nil
	var longDown *cluster.Workload
	anyUp := false
	for _, member := range set.Members {
		peer := p.pods.record.Baseline.Workload(p.snapshot, set.Ref(member))
		if peer == nil || member == own {
			continue
		}
		// Members that wait for one node have no other way to leave it.
		together := p.excused[peer.Ref] > 0 && (member.Node == t.pod().Node || member.Budget != "" && member.Budget == own.Budget)
		switch count := p.count(peer); {
		case count.Available > 0:
			anyUp = true
		case count.Short(), count.expectation.Ready > 0 && !together && !waived:
			return peerWait(w, peer, cluster.Whole(set.Owner())), true
		case count.expectation.Ready == 0 && count.Wanted > 0:
			longDown = peer
		}
	}
	if longDown != nil && !anyUp && !waived {
		return peerWait(w, longDown, cluster.Whole(set.Owner())), true
	}
	return event.Wait{}, false
}

func peerWait(w, peer *cluster.Workload, whole string) event.Wait {
	return wait.For(event.ReasonPace, "%s to be %s again before %s goes: both are part of %s", peer.Ref, gates.ReadyWord(peer), w.Ref, whole)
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
