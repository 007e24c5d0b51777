package manifest

import (
	"cmp"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
)

// noteName keeps the name of an object that pods may need, and nothing else of it.
func (p *parser) noteName(head metav1.TypeMeta, it item) {
	kind, named := cluster.NamedKindOf(head.Kind)
	if !named || kind.Group != head.GroupVersionKind().Group {
		return
	}
	var object struct {
		Metadata struct{ Namespace, Name string }
	}
	if json.Unmarshal(it.json, &object) == nil && object.Metadata.Name != "" {
		p.named = append(p.named, cluster.Ref{Kind: kind.Name, Namespace: object.Metadata.Namespace, Name: object.Metadata.Name})
	}
}

// namedIn returns the objects whose names were kept. Those that need a namespace and have none get the one given.
func (p *parser) namedIn(namespace string) []cluster.Ref {
	refs := make([]cluster.Ref, len(p.named))
	for i, ref := range p.named {
		ref.Namespace = cmp.Or(ref.Namespace, namespace)
		if kind, _ := cluster.NamedKindOf(ref.Kind); !kind.Namespaced {
			ref.Namespace = ""
		}
		refs[i] = ref
	}
	return refs
}

// takeInventory has a saved cluster speak for a kind in each namespace where it has one, and in all if it says that it has them all.
func (p *parser) takeInventory(s *cluster.Snapshot) {
	autoscalerStatus := cluster.Ref{Kind: cluster.KindConfigMap, Namespace: metav1.NamespaceSystem, Name: conventions.AutoscalerStatus}
	for _, ref := range p.namedIn(metav1.NamespaceDefault) {
		s.NoteObject(ref)
		// That one is saved by itself.
		if ref != autoscalerStatus {
			s.NoteListed(ref.Kind, ref.Namespace)
		}
	}
	for _, kind := range cluster.NamedKinds() {
		if p.saved[kind.Resource] {
			s.NoteListed(kind.Name, "")
		}
	}
}
