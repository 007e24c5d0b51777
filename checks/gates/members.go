package gates

import (
	"slices"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
)

// MemberSet is a cluster.MemberSet as the run found it. A custom controller is known only by its pods, so the snapshot forgets a member that is down.
type MemberSet struct {
	Namespace string `json:"namespace"`
	// OwnerKind and OwnerName are those of cluster.MemberSet.Owner.
	OwnerKind string   `json:"ownerKind"`
	OwnerName string   `json:"ownerName,omitempty"`
	Members   []Member `json:"members"`
}

// Member is one workload of a set.
type Member struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Node is where its pod was, and Budget names the PodDisruptionBudget that it had. An operator may lift that once a member is down.
	Node   string `json:"node,omitempty"`
	Budget string `json:"budget,omitempty"`
}

// Owner is as in cluster.MemberSet.
func (set *MemberSet) Owner() cluster.Ref {
	return cluster.Ref{Kind: set.OwnerKind, Namespace: set.Namespace, Name: set.OwnerName}
}

// Ref names a member's workload.
func (set *MemberSet) Ref(m Member) cluster.Ref {
	return cluster.Ref{Kind: m.Kind, Namespace: set.Namespace, Name: m.Name}
}

// Member returns what the set has of one of its workloads.
func (set *MemberSet) Member(workload cluster.Ref) Member {
	return set.Members[set.index(workload)]
}

func (set *MemberSet) index(workload cluster.Ref) int {
	return slices.IndexFunc(set.Members, func(m Member) bool { return set.Ref(m) == workload })
}

// MemberSetOf returns nil for a workload that is in none.
func (b *Baseline) MemberSetOf(workload cluster.Ref) *MemberSet {
	for _, set := range b.MemberSets {
		if set.Namespace == workload.Namespace && set.index(workload) >= 0 {
			return set
		}
	}
	return nil
}

// NoteMemberOn notes the node that a member is about to leave. It does nothing for any other workload.
func (b *Baseline) NoteMemberOn(workload cluster.Ref, node string) {
	if set := b.MemberSetOf(workload); set != nil {
		set.Members[set.index(workload)].Node = node
	}
}

// coverPeers adds the workloads that must not be down together with this one.
func (b *Baseline) coverPeers(s *cluster.Snapshot, w *cluster.Workload, setsIn func(namespace string) []cluster.MemberSet) {
	peers := s.Siblings(w)
	if w.MayBeMember() && b.MemberSetOf(w.Ref) == nil {
		for _, set := range setsIn(w.Namespace) {
			if slices.ContainsFunc(set.Members, func(member *cluster.Workload) bool { return member.Ref == w.Ref }) {
				b.MemberSets = append(b.MemberSets, memberSetAsFound(s, set))
			}
		}
	}
	if set := b.MemberSetOf(w.Ref); set != nil {
		for _, member := range set.Members {
			peers = append(peers, b.Workload(s, set.Ref(member)))
		}
	}
	for _, peer := range peers {
		if peer != nil && b.pods[peer.Ref] == nil {
			b.Cover(s, peer)
		}
	}
}

// CoverPeers is for a workload that this process has yet to cover: its pod has reached a target since the baseline was taken, or the run was resumed.
func (b *Baseline) CoverPeers(s *cluster.Snapshot, w *cluster.Workload) {
	if b.pods[w.Ref] == nil {
		b.coverPeers(s, w, s.MemberSets)
	}
}

func memberSetAsFound(s *cluster.Snapshot, set cluster.MemberSet) *MemberSet {
	found := &MemberSet{Namespace: set.Owner.Namespace, OwnerKind: set.Owner.Kind, OwnerName: set.Owner.Name}
	for _, w := range set.Members {
		member := Member{Kind: w.Kind, Name: w.Name}
		for _, pod := range s.ReplicasOf(w.Ref) {
			member.Node, member.Budget = pod.Node, move.BudgetName(s, pod)
		}
		found.Members = append(found.Members, member)
	}
	return found
}
