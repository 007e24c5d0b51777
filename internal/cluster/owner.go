package cluster

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ownerTable is what is known of the custom resources that own workloads.
type ownerTable struct {
	// of has the controller of each one whose metadata has been read. That is zero for one at the top.
	of map[Ref]Ref
	// operated has, by namespace, the custom controllers of pods, and the controllers that belong to a custom resource or a pod.
	operated index[string, Ref]
}

// OwnerKind is a kind of custom resource, in one namespace.
type OwnerKind struct {
	APIVersion, Kind, Namespace string
}

// UnreadOwners lists the kinds whose metadata could show that some workloads are members of one set, or that they are not.
func (s *Snapshot) UnreadOwners() []OwnerKind {
	kinds := map[Ref]OwnerKind{}
	for namespace := range s.owners.operated {
		for _, alike := range s.candidatesByImages(namespace) {
			if !slices.ContainsFunc(alike, func(c candidate) bool { return c.root != alike[0].root }) {
				continue
			}
			for _, c := range alike {
				if kind := (Ref{Kind: c.root.Kind, Namespace: namespace}); !c.read {
					kinds[kind] = s.interner.ownerKinds[kind]
				}
			}
		}
	}
	var unread []OwnerKind
	for _, kind := range slices.SortedFunc(maps.Keys(kinds), compareRefs) {
		unread = append(unread, kinds[kind])
	}
	return unread
}

// SetOwners stores who controls each of these objects of the kind.
func (s *Snapshot) SetOwners(kind OwnerKind, objects []metav1.PartialObjectMetadata) {
	for _, o := range objects {
		o.Namespace = kind.Namespace // one that has none can own objects in any
		s.owners.of[Ref{qualifiedKind(kind.APIVersion, kind.Kind), kind.Namespace, o.Name}], _ = s.interner.owner(&o)
	}
}

// rootOwner follows owners to the top, through pods and custom resources. It reports false if it has to stop at one that was not read.
func (s *Snapshot) rootOwner(ref Ref) (root Ref, read bool) {
	for range deepestOwner {
		owner, known := s.owners.of[ref]
		if c := s.controller(ref); c != nil {
			owner = c.owner
		} else if pod := s.Pod(ref.Namespace, ref.Name); ref.Kind == kindDriver && pod != nil {
			owner = pod.Owner
		} else if !known {
			return ref, !customKind(ref.Kind)
		}
		if owner == (Ref{}) {
			break
		}
		ref = owner
	}
	return ref, true
}

// deepestOwner bounds a chain of owners, since their references can form a cycle.
const deepestOwner = 8

// customKind reports whether an owner of this kind is none of Kubernetes' own.
func customKind(kind string) bool {
	switch kind {
	case "", KindReplicaSet, KindDeployment, KindStatefulSet, KindDaemonSet, KindReplicationController, KindJob, KindCronJob, KindNode, KindPod, kindDriver:
		return false
	}
	return true
}

// operated reports whether the controller can have replicas, and belongs to a custom resource or a pod.
func (c *controller) operated() bool {
	return c.desiredReplicas >= 0 && (customKind(c.owner.Kind) || c.owner.Kind == kindDriver)
}
