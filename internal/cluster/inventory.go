package cluster

import "k8s.io/apimachinery/pkg/util/sets"

// inventory has the names of the objects of NamedKinds that files hold.
type inventory struct {
	names sets.Set[Ref]
	// listed has, with no name, each kind and namespace of which it has all. With no namespace either, that holds for every one.
	listed sets.Set[Ref]
}

// NoteObject records that an object of one of NamedKinds exists.
func (s *Snapshot) NoteObject(ref Ref) { s.inventory.names.Insert(ref) }

// NoteListed records that NoteObject is told of every object of the kind in the namespace, or in all if that is empty.
func (s *Snapshot) NoteListed(kind, namespace string) {
	s.inventory.listed.Insert(Ref{Kind: kind, Namespace: namespace})
}

// Holds reports whether an object that a pod needs exists, and whether the snapshot can tell.
func (s *Snapshot) Holds(ref Ref) (exists, known bool) {
	switch ref.Kind {
	case KindClaim:
		return s.Claim(ref.Namespace, ref.Name) != nil, !s.Lacks(Claims)
	case KindStorageClass:
		return s.StorageClass(ref.Name) != nil, !s.Lacks(StorageClasses)
	}
	exists = s.inventory.names.Has(ref)
	return exists, exists || s.inventory.listed.HasAny(Ref{Kind: ref.Kind}, Ref{Kind: ref.Kind, Namespace: ref.Namespace})
}
