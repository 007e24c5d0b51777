package cluster

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/words"
)

// MemberSet is the single-replica workloads that run the same images under one top owner, which is how many operators run a database or a storage cluster.
type MemberSet struct {
	// Owner has no name if the members' own owners could not be read. They are then known by having owners of one kind.
	Owner   Ref
	Members []*Workload
}

// candidate is a workload that would be a member if there were another.
type candidate struct {
	workload *Workload
	root     Ref
	read     bool
	instance string
}

// MemberSets lists those of the namespace that have several members.
func (s *Snapshot) MemberSets(namespace string) []MemberSet {
	type key struct {
		owner    Ref
		instance string
	}
	var all []MemberSet
	byImages := s.candidatesByImages(namespace)
	for _, images := range slices.Sorted(maps.Keys(byImages)) {
		var sets []MemberSet
		byKey, byRoot := map[key]int{}, map[Ref]int{}
		for _, c := range byImages[images] {
			k := key{owner: c.root}
			if !c.read {
				k = key{Ref{Kind: c.root.Kind, Namespace: namespace}, c.instance}
			}
			if i, known := byRoot[c.root]; known {
				sets[i].Members = append(sets[i].Members, c.workload)
			} else if i, known := byKey[k]; known {
				sets[i].Owner, sets[i].Members, byRoot[c.root] = k.owner, append(sets[i].Members, c.workload), i
			} else {
				byKey[k], byRoot[c.root] = len(sets), len(sets)
				sets = append(sets, MemberSet{Owner: c.root, Members: []*Workload{c.workload}})
			}
		}
		all = append(all, slices.DeleteFunc(sets, func(set MemberSet) bool { return len(set.Members) < 2 })...)
	}
	return all
}

// MayBeMember is a quick test that spares most workloads the search for their MemberSet.
func (w *Workload) MayBeMember() bool {
	return w.Replicated() && !w.Grouped && (w.DesiredReplicas == 1 && (w.Top != w.Ref || customKind(w.Kind)) || w.DesiredReplicas < 0)
}

func (s *Snapshot) candidatesByImages(namespace string) map[string][]candidate {
	workloads := map[Ref]struct{}{}
	for ref := range s.owners.operated[namespace] {
		workloads[s.WorkloadRef(ref)] = struct{}{}
	}
	byImages := map[string][]candidate{}
	for _, ref := range slices.SortedFunc(maps.Keys(workloads), compareRefs) {
		w := s.workload(ref)
		if !w.MayBeMember() {
			continue
		}
		if pod, images := s.onlyReplica(w); pod != nil && !servesOneHost(w, pod) {
			root, read := s.rootOwner(ref)
			byImages[images] = append(byImages[images], candidate{w, root, read, pod.Labels[conventions.InstanceLabel]})
		}
	}
	return byImages
}

// servesOneHost recognises one of the agents that some operators run as a Deployment for each node: it is named after the node that it selects, and has no claim.
func servesOneHost(w *Workload, pod *Pod) bool {
	host := cmp.Or(pod.Spec.NodeSelector[corev1.LabelHostname], onlyHost(pod.Spec.Affinity))
	return host != "" && strings.HasSuffix(w.Name, "-"+host) && len(pod.PVCs) == 0
}

// onlyReplica returns the workload's template, or else its pod, and the repositories of its images. It returns nil unless there is one replica.
func (s *Snapshot) onlyReplica(w *Workload) (pod *Pod, images string) {
	if w.Template != nil {
		return w.Template, repositories(s.controller(w.Template.Owner).template.images)
	}
	replicas := s.ReplicasOf(w.Ref)
	live := slices.DeleteFunc(slices.Clone(replicas), func(pod *Pod) bool { return pod.Terminating })
	if len(replicas) == 0 || len(live) > 1 {
		return nil, ""
	}
	return replicas[0], repositories(replicas[0].images)
}

// repositories leaves out tags and digests: the members of a set are upgraded one by one.
func repositories(images map[string]string) string {
	var names []string
	for _, image := range images {
		name, _, _ := strings.Cut(image, "@")
		if colon := strings.LastIndexByte(name, ':'); colon > strings.LastIndexByte(name, '/') {
			name = name[:colon]
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " ")
}

// Whole completes "they are members of", for a set with that owner.
func Whole(owner Ref) string {
	if owner.Name == "" {
		return "what seems to be one cluster: they run the same images, and their owners, of kind " + words.OneLine(owner.Kind) + ", could not be read"
	}
	return owner.String()
}

// Siblings lists the other single-replica workloads that have the same owner as this one, whatever they run. It is empty unless this is one too.
func (s *Snapshot) Siblings(w *Workload) []*Workload {
	if !w.OnlyReplicaOfOwner() {
		return nil
	}
	var siblings []*Workload
	for _, ref := range slices.SortedFunc(maps.Keys(s.children[w.Top]), compareRefs) {
		if other := s.workload(s.WorkloadRef(ref)); other.Ref != w.Ref && other.OnlyReplicaOfOwner() {
			siblings = append(siblings, other)
		}
	}
	return siblings
}

// OnlyReplicaOfOwner reports whether the workload has one replica and an owner.
func (w *Workload) OnlyReplicaOfOwner() bool {
	return w.Replicated() && w.DesiredReplicas == 1 && w.Top != w.Ref
}
