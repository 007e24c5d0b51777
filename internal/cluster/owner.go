package cluster

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// kindDriver is the kind of a pod in its role as the controller of other pods, as a
// Spark driver is. It keeps them apart from the workload that the driver itself is.
const kindDriver = "Pod.v1"

// qualifiedKind adds the group to a custom kind that has a built-in's name.
func qualifiedKind(apiVersion, kind string) string {
	group, _, grouped := strings.Cut(apiVersion, "/")
	if !grouped {
		return kind
	}
	switch kind {
	case KindReplicaSet, KindDeployment, KindStatefulSet, KindDaemonSet:
		if group == appsv1.GroupName || group == "extensions" {
			return kind
		}
	case KindJob, KindCronJob:
		if group == batchv1.GroupName {
			return kind
		}
	case KindPod, KindReplicationController:
	default:
		return kind
	}
	return kind + "." + group
}

// owner returns the object's controller, or zero.
func (in *interner) owner(o metav1.Object) (Ref, types.UID) {
	ref := metav1.GetControllerOfNoCopy(o)
	if ref == nil {
		return Ref{}, ""
	}
	kind := qualifiedKind(ref.APIVersion, ref.Kind)
	if kind == KindPod {
		kind = kindDriver
	}
	return Ref{in.text(kind), in.text(o.GetNamespace()), in.text(ref.Name)}, types.UID(in.text(string(ref.UID)))
}

func (s *Snapshot) controller(ref Ref) *controller {
	if t := s.controllers[ref.Kind]; t != nil {
		return t.items[Key{ref.Namespace, ref.Name}]
	}
	return nil
}

// incarnation returns the controller unless it merely has the name of an earlier one with that UID.
func (s *Snapshot) incarnation(ref Ref, uid types.UID) *controller {
	c := s.controller(ref)
	if c == nil || uid != "" && c.uid != "" && uid != c.uid {
		return nil
	}
	return c
}

func (s *Snapshot) ownerOf(pod *Pod) *controller { return s.incarnation(pod.Owner, pod.ownerUID) }

// visible reports whether the snapshot would hold an owner of this kind, if it existed.
func (s *Snapshot) visible(kind string) bool {
	return s.controllers[kind] != nil && !s.Lacks(controllerResources()[kind])
}

// namesake is the Deployment that would give a ReplicaSet its name, by adding a hash.
func namesake(replicaSet Ref) Ref {
	name := replicaSet.Name
	return Ref{KindDeployment, replicaSet.Namespace, name[:max(0, strings.LastIndexByte(name, '-'))]}
}

// workloadRef returns the workload that the pods of this owner belong to.
func (s *Snapshot) workloadRef(owner Ref) Ref {
	c := s.controller(owner)
	switch {
	case c == nil:
		// A pod can be seen before its ReplicaSet, or outlive it, or come from a file that has none.
		if owner.Kind == KindReplicaSet && s.controller(namesake(owner)) != nil {
			return namesake(owner)
		}
	case c.owner == Ref{}:
	case owner.Kind == KindReplicaSet, owner.Kind == KindReplicationController, owner.Kind == KindJob && c.owner.Kind == KindCronJob:
		return c.owner
	}
	return owner
}

// members lists the workload and the ReplicaSets or Jobs through which it has pods.
func (s *Snapshot) members(workload Ref) []Ref {
	refs := []Ref{workload}
	for child := range s.children[workload] {
		if s.workloadRef(child) == workload {
			refs = append(refs, child)
		}
	}
	for child := range s.namesakes[workload] {
		if s.controller(child) == nil && s.workloadRef(child) == workload {
			refs = append(refs, child)
		}
	}
	slices.SortFunc(refs[1:], compareRefs)
	return refs
}

// top follows owners as far as the snapshot knows them.
func (s *Snapshot) top(ref Ref) Ref {
	const deepest = 8 // owner references can form a cycle
	for range deepest {
		c := s.controller(ref)
		if c == nil || c.owner == (Ref{}) {
			break
		}
		ref = c.owner
	}
	if ref.Kind == kindDriver {
		ref.Kind = KindPod
	}
	return ref
}

func (s *Snapshot) reindexController(before, after *controller) {
	if before != nil {
		s.children.drop(before.owner, before.ref)
		delete(s.workloads, before.ref)
		delete(s.workloads, before.owner)
	}
	if after != nil {
		if after.owner != (Ref{}) {
			s.children.add(after.owner, after.ref)
		}
		delete(s.workloads, after.ref)
		delete(s.workloads, after.owner)
	}
}

// MissingOwners returns the kinds of the owners that living objects name and the snapshot lacks.
func (s *Snapshot) MissingOwners() map[string]bool {
	missing := map[string]bool{}
	note := func(owner Ref) {
		if s.controller(owner) == nil && s.visible(owner.Kind) {
			missing[owner.Kind] = true
		}
	}
	for owner := range s.podsByOwner {
		note(owner)
	}
	for owner := range s.children {
		note(owner)
	}
	if missing[KindReplicaSet] {
		missing[KindDeployment] = s.visible(KindDeployment)
	}
	if missing[KindJob] {
		missing[KindCronJob] = s.visible(KindCronJob)
	}
	return missing
}
