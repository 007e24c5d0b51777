package cluster

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

type namespace struct{ labels labels.Set }

func trimNamespace(n *corev1.Namespace) *namespace {
	return &namespace{labels.Merge(n.Labels, labels.Set{corev1.LabelMetadataName: n.Name})}
}

// NamespaceLabels returns the namespace's labels. One that the snapshot lacks
// has only the name label, which the API server gives to all.
func (s *Snapshot) NamespaceLabels(name string) labels.Set {
	if n := s.namespaces.items[Key{Name: name}]; n != nil {
		return n.labels
	}
	return labels.Set{corev1.LabelMetadataName: name}
}

// LacksNamespace reports whether the snapshot has all the namespaces, and not this one.
func (s *Snapshot) LacksNamespace(name string) bool {
	return !s.Lacks(Namespaces) && len(s.namespaces.items) > 0 && !s.namespaces.has(Key{Name: name})
}
