package cluster

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Group is the pods that fail together, and so are one replica: a leader, and the workers of the StatefulSet that it owns.
type Group struct {
	// Name is the leader's.
	Name string
	// Pods are the unfinished ones, the leader first. A worker that has outlived its leader is alone in a group.
	Pods []*Pod
	// TopologyKey is the node label of which all its pods must share one value, or empty.
	TopologyKey string
	// Missing counts the workers that do not exist. It is 1 while their StatefulSet does not.
	Missing int

	// doomed says that all its pods are about to be deleted, and leaderless that this is since the leader has gone.
	doomed, leaderless bool
}

// GroupOf returns nil for a pod that is in no group.
func (s *Snapshot) GroupOf(pod *Pod) *Group {
	set := s.controller(pod.Owner)
	if set == nil || set.group == nil {
		return nil
	}
	if set.group.Leads() {
		return s.groupLedBy(pod, set)
	}
	leader := s.Pod(pod.Namespace, set.owner.Name)
	if leader == nil || s.ownerOf(pod) == nil || !sameUID(leader.UID, set.ownerUID) {
		return &Group{Name: set.owner.Name, Pods: []*Pod{pod}, doomed: true, leaderless: true}
	}
	return s.groupLedBy(leader, set)
}

// groupLedBy takes the StatefulSet of any member.
func (s *Snapshot) groupLedBy(leader *Pod, set *controller) *Group {
	g := &Group{Name: leader.Name, Pods: []*Pod{leader}, TopologyKey: set.group.TopologyKey, Missing: 1}
	for ref := range s.children[Ref{kindDriver, leader.Namespace, leader.Name}] {
		workers := s.controller(ref)
		if workers.group == nil || !sameUID(leader.UID, workers.ownerUID) {
			continue
		}
		pods := slices.DeleteFunc(s.podsByOwner.list(ref), func(pod *Pod) bool { return pod.Finished() || s.ownerOf(pod) == nil })
		g.Pods = append(g.Pods, pods...)
		g.Missing, g.doomed = max(0, workers.desiredReplicas-len(pods)), workers.deleting
	}
	return g
}

// Stopping reports whether a member is on its way out, which takes the others with it.
func (g *Group) Stopping() bool {
	return g.doomed || slices.ContainsFunc(g.Pods, func(pod *Pod) bool { return pod.Terminating })
}

// Placed reports whether the group has all its pods, and the scheduler has had its say on each.
func (g *Group) Placed() bool {
	refused := slices.ContainsFunc(g.Pods, func(pod *Pod) bool { return pod.Unschedulable != "" })
	return !g.Stopping() && (refused || g.Missing == 0 && !slices.ContainsFunc(g.Pods, func(pod *Pod) bool { return pod.Node == "" }))
}

// InDomain reports whether the named node is in the domain that the group has to itself.
func (g *Group) InDomain(s *Snapshot, node string) bool {
	own, other := s.Node(g.Pods[0].Node), s.Node(node)
	return g.TopologyKey != "" && own != nil && other != nil && own.Labels[g.TopologyKey] == other.Labels[g.TopologyKey]
}

// PodsByTemplate is PodsOf, with a list for each template that the workload has at one time. Leaders and workers have two.
func (s *Snapshot) PodsByTemplate(workload Ref) [][]*Pod {
	pods, leaders := s.PodsOf(workload), s.leadersOf(workload)
	if leaders == nil {
		return [][]*Pod{pods}
	}
	return [][]*Pod{s.podsByOwner.list(leaders.ref), slices.DeleteFunc(pods, func(pod *Pod) bool { return pod.Owner == leaders.ref })}
}

// asReplica is the group as one pod, with its leader's UID: a copy of the member that is furthest from being available.
func (g *Group) asReplica() *Pod {
	distance := func(pod *Pod) int {
		return slices.Index([]bool{pod.Ready, !pod.Failing() && pod.Node != "", pod.Node != "", true}, true)
	}
	replica := *slices.MaxFunc(g.Pods, func(a, b *Pod) int {
		if distance(a) != distance(b) {
			return distance(a) - distance(b)
		}
		return a.ReadyChanged.Compare(b.ReadyChanged)
	})
	replica.UID, replica.Terminating = g.Pods[0].UID, g.Stopping()
	if replica.Ready && g.Missing > 0 {
		replica.Ready, replica.Waiting = false, fmt.Sprintf("its group %s lacks a worker", g.Name)
	}
	return &replica
}

// ReplicaOf is what counts as a replica of the pod's workload: the pod, or its whole group as one pod.
func (s *Snapshot) ReplicaOf(pod *Pod) *Pod {
	if g := s.GroupOf(pod); g != nil {
		return g.asReplica()
	}
	return pod
}

// ReplicaName is the name of the pod's group, or else its own.
func (s *Snapshot) ReplicaName(pod *Pod) string {
	if g := s.GroupOf(pod); g != nil {
		return g.Name
	}
	return pod.Name
}

// leadersOf returns the StatefulSet of the leaders of a workload whose replicas are groups, or nil.
func (s *Snapshot) leadersOf(workload Ref) *controller {
	if c := s.controller(Ref{KindStatefulSet, workload.Namespace, workload.Name}); c != nil && c.group != nil && c.group.Leads() && c.groupsOwner() == workload {
		return c
	}
	return nil
}

// groupsOwner is the workload of a StatefulSet that has leaders or workers.
func (c *controller) groupsOwner() Ref { return Ref{c.group.Kind, c.ref.Namespace, c.group.Name} }

// groupsUpdate goes by the leaders, whose partition the controller lowers each time that a group is whole again.
func (s *Snapshot) groupsUpdate(w *Workload) Update {
	leaders := s.leadersOf(w.Ref)
	if leaders == nil {
		return Update{}
	}
	between := differs(leaders.revision, leaders.previousRevision) && slices.ContainsFunc(s.ReplicasOf(w.Ref), func(group *Pod) bool { return !group.Serving() })
	if s.hasOutdatedPods(leaders) {
		return Update{Active: true, Unavailable: leaders.update.unavailable}
	}
	return Update{Active: between || leaders.update.unobserved}
}

// followLeader ties a worker's replacement to the domain of its group, in place of the node selector that its controller wrote for the old leader's.
func (s *Snapshot) followLeader(next *Pod) {
	set := s.controller(next.Owner)
	if set == nil || set.group == nil || set.group.Leads() || next.Spec.NodeSelector[set.group.TopologyKey] == "" {
		return
	}
	spec := next.encoded.decode()
	delete(spec.pod.NodeSelector, set.group.TopologyKey)
	spec.pod.Affinity = cmp.Or(spec.pod.Affinity, &corev1.Affinity{})
	affinity := cmp.Or(spec.pod.Affinity.PodAffinity, &corev1.PodAffinity{})
	affinity.RequiredDuringSchedulingIgnoredDuringExecution = append(affinity.RequiredDuringSchedulingIgnoredDuringExecution,
		corev1.PodAffinityTerm{TopologyKey: set.group.TopologyKey, LabelSelector: &metav1.LabelSelector{MatchLabels: set.group.Group}})
	spec.pod.Affinity.PodAffinity = affinity
	next.encoded, next.Spec = s.interner.spec(spec)
}
