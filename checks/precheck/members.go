package precheck

import (
	"slices"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/remedy"
)

// memberSets finds the set of a workload, and looks at each namespace once.
type memberSets struct {
	snapshot *cluster.Snapshot
	searched map[string]bool
	of       map[cluster.Ref]*cluster.MemberSet
}

func newMemberSets(s *cluster.Snapshot) *memberSets {
	return &memberSets{snapshot: s, searched: map[string]bool{}, of: map[cluster.Ref]*cluster.MemberSet{}}
}

// setOf returns nil for a workload that is no member.
func (m *memberSets) setOf(w *cluster.Workload) *cluster.MemberSet {
	if w.MayBeMember() && !m.searched[w.Namespace] {
		m.searched[w.Namespace] = true
		for _, set := range m.snapshot.MemberSets(w.Namespace) {
			for _, member := range set.Members {
				m.of[member.Ref] = &set
			}
		}
	}
	return m.of[w.Ref]
}

// checkMembers blocks the move of a member while another, from another node, stays down. The drain moves first those that come back at once.
func checkMembers(s *cluster.Snapshot, sets *memberSets, account *replicaAccount, displaced []*displacedPod, found *findingSet) {
	for _, d := range displaced {
		set := sets.setOf(d.workload)
		if set == nil || !d.pod.Ready || !d.move.Method.Paced || d.next == nil {
			continue
		}
		inTheWay := func(other *displacedPod) bool {
			budget := move.BudgetName(s, d.origin)
			return other.from != d.from && sets.setOf(other.workload) == set && (budget == "" || budget != move.BudgetName(s, other.origin))
		}
		// Any of those that stay down may be the first to go.
		down := account.downOf(set.Members)
		if d.staysDown() {
			down = append(down, slices.DeleteFunc(slices.Clone(displaced), func(other *displacedPod) bool { return !other.staysDown() })...)
		}
		if i := slices.IndexFunc(down, inTheWay); i >= 0 {
			found.add(checks.LastReplica, blocker, d.workload, d.origin, func() message { return describeTwoMembers(set, down[i]) })
		} else if broken := lastMember(set, account, d, down, displaced); broken != nil {
			found.add(checks.LastReplica, blocker, d.workload, d.origin, func() message {
				return message{
					says:   "is the last Ready one of its members, which a drain never evicts",
					detail: []string{broken.String() + " is not Ready", "both are part of " + cluster.Whole(set.Owner)},
					fix:    orReadOwners(set, remedy.Text("get another member Ready first.")),
					waive:  acceptOutage,
				}
			})
		}
	}
}

// lastMember returns a member that was down before the run, if no other would be up while this one moves.
func lastMember(set *cluster.MemberSet, account *replicaAccount, d *displacedPod, down, displaced []*displacedPod) (broken *cluster.Workload) {
	for _, member := range set.Members {
		// One that is starting on a drained node goes at once, and may not get another.
		losesItsNode := slices.ContainsFunc(displaced, func(other *displacedPod) bool {
			return other.workload.Ref == member.Ref && !other.pod.Ready && (other.outcome == waitsForNode || other.outcome == pendingAccepted)
		})
		switch {
		case member.Ref == d.workload.Ref, slices.ContainsFunc(down, func(other *displacedPod) bool { return other.workload.Ref == member.Ref }):
		case account.left(member) > 0 && !losesItsNode:
			return nil
		default:
			broken = member
		}
	}
	return broken
}

// orReadOwners adds the other way out, for a set that is only a guess.
func orReadOwners(set *cluster.MemberSet, fix remedy.Phrase) remedy.Phrase {
	if set.Owner.Name != "" {
		return fix
	}
	return remedy.Format("%s If they are independent, check the live cluster under a role that may list their owners.", fix)
}

func describeTwoMembers(set *cluster.MemberSet, other *displacedPod) message {
	msg := message{
		says:   "would be down together with " + other.workload.String() + ", and such members go one at a time",
		detail: []string{"both are part of " + cluster.Whole(set.Owner)},
		fix:    remedy.Text("give them other nodes to run on."),
		waive:  "To have both down",
	}
	if other.outcome == waitsForNode {
		msg.fix = keepApart()
	}
	msg.fix = orReadOwners(set, msg.fix)
	return msg
}
