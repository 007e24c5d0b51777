package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// ClaimGroup is the pods of one node that are tied together by claims which attach to one node at a time.
type ClaimGroup struct {
	Pods []*Pod
	// PVCs and ResourceClaims name the claims that they share.
	PVCs, ResourceClaims []string
}

// Claims names the shared claims of both kinds.
func (group *ClaimGroup) Claims() []string { return slices.Concat(group.PVCs, group.ResourceClaims) }

// ClaimGroupOf returns the group that the pod is in, itself included. It is empty if the pod shares no such claim.
func (s *Snapshot) ClaimGroupOf(pod *Pod) ClaimGroup {
	if len(pod.LastingClaims())+len(s.nodeBoundClaims(pod)) == 0 {
		return ClaimGroup{}
	}
	// A pod that is owned by another goes with it, whatever they share.
	neighbours := slices.DeleteFunc(s.PodsOn(pod.Node), func(other *Pod) bool {
		return other.Namespace != pod.Namespace || other.Finished() || s.OwnerPod(other) != nil
	})
	group := ClaimGroup{Pods: []*Pod{pod}}
	// The group grows as its members are visited.
	for visited := 0; visited < len(group.Pods); {
		member := group.Pods[visited]
		for _, claim := range member.LastingClaims() {
			shared := group.join(member, neighbours, func(other *Pod) bool { return slices.Contains(other.PVCs, claim) && s.attachesToOneNode(member, claim) })
			if shared {
				group.PVCs = append(group.PVCs, claim)
			}
		}
		for _, claim := range s.nodeBoundClaims(member) {
			shared := group.join(member, neighbours, func(other *Pod) bool { return slices.Contains(other.Spec.ResourceClaims, ClaimSource{Name: claim}) })
			if shared {
				group.ResourceClaims = append(group.ResourceClaims, claim)
			}
		}
		visited++
	}
	if len(group.Pods) == 1 {
		return ClaimGroup{}
	}
	slices.SortFunc(group.Pods, comparePods)
	slices.Sort(group.PVCs)
	slices.Sort(group.ResourceClaims)
	group.PVCs, group.ResourceClaims = slices.Compact(group.PVCs), slices.Compact(group.ResourceClaims)
	return group
}

// join adds to the group the neighbours that share a claim with one of its pods, and reports whether any does.
func (group *ClaimGroup) join(member *Pod, neighbours []*Pod, shares func(*Pod) bool) (shared bool) {
	for _, other := range neighbours {
		if other.UID == member.UID || !shares(other) {
			continue
		}
		shared = true
		if !slices.ContainsFunc(group.Pods, func(known *Pod) bool { return known.UID == other.UID }) {
			group.Pods = append(group.Pods, other)
		}
	}
	return shared
}

// attachesToOneNode goes by the access modes, unless the workload shows that its storage does not enforce them, as NFS does not.
func (s *Snapshot) attachesToOneNode(pod *Pod, name string) bool {
	claim := s.Claim(pod.Namespace, name)
	if claim == nil {
		return false
	}
	modes := claim.Spec.AccessModes
	if volume := s.Volume(claim.Spec.VolumeName); volume != nil {
		modes = slices.Concat(modes, volume.Spec.AccessModes)
	}
	if !slices.Contains(modes, corev1.ReadWriteOnce) || slices.Contains(modes, corev1.ReadWriteMany) || slices.Contains(modes, corev1.ReadOnlyMany) {
		return false
	}
	return !slices.ContainsFunc(s.PodsOf(s.WorkloadOf(pod).Ref), func(other *Pod) bool {
		return other.Node != pod.Node && other.Serving() && slices.Contains(other.PVCs, name)
	})
}

// SharersOf lists the unfinished pods, on whichever node, that have one of this pod's claims which attach to one node at a time. It is among them.
func (s *Snapshot) SharersOf(pod *Pod) []*Pod {
	claims := slices.DeleteFunc(slices.Clone(pod.LastingClaims()), func(name string) bool { return !s.attachesToOneNode(pod, name) })
	if len(claims) == 0 {
		return nil
	}
	var sharers []*Pod
	for other := range s.Pods() {
		if other.Namespace == pod.Namespace && !other.Finished() && slices.ContainsFunc(claims, func(name string) bool { return slices.Contains(other.PVCs, name) }) {
			sharers = append(sharers, other)
		}
	}
	slices.SortFunc(sharers, comparePods)
	return sharers
}
