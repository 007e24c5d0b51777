package cluster

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/taintctl/taintctl/internal/conventions"
)

// The kinds of the objects that a pod may need.
const (
	KindConfigMap      = "ConfigMap"
	KindSecret         = "Secret"
	KindServiceAccount = "ServiceAccount"
	KindPriorityClass  = "PriorityClass"
	KindRuntimeClass   = "RuntimeClass"
	KindClaim          = "PersistentVolumeClaim"
	KindStorageClass   = "StorageClass"
)

// NamedKind is a kind of which only the names matter. It is served at v1.
type NamedKind struct {
	Name, Group string
	Resource    Resource
	Namespaced  bool
	// Admitted says that admission refuses a pod whose object is missing. For the others, the kubelet does not start it.
	Admitted bool
}

// NamedKinds lists those that pods need, and that a snapshot does not hold.
func NamedKinds() []NamedKind {
	return []NamedKind{
		{Name: KindConfigMap, Resource: ConfigMaps, Namespaced: true},
		{Name: KindSecret, Resource: "secrets", Namespaced: true},
		{Name: KindServiceAccount, Resource: "serviceaccounts", Namespaced: true, Admitted: true},
		{Name: KindPriorityClass, Group: "scheduling.k8s.io", Resource: "priorityclasses", Admitted: true},
		{Name: KindRuntimeClass, Group: "node.k8s.io", Resource: "runtimeclasses", Admitted: true},
	}
}

// NamedKindOf looks up one of NamedKinds.
func NamedKindOf(name string) (NamedKind, bool) {
	kinds := NamedKinds()
	if i := slices.IndexFunc(kinds, func(k NamedKind) bool { return k.Name == name }); i >= 0 {
		return kinds[i], true
	}
	return NamedKind{}, false
}

// Needs lists the objects without which the pod is not admitted or does not start. It leaves out those that Kubernetes or the owner would make.
func (d Draft) Needs() []Ref {
	pod := d.Pod()
	n := needs{namespace: pod.Namespace, refs: sets.New[Ref]()}
	mounted := sets.New[string]()
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		n.addEnvironment(&c)
		for _, mount := range c.VolumeMounts {
			mounted.Insert(mount.Name)
		}
	}
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		// The kubelet passes over a volume that no container mounts. The scheduler does not.
		if mounted.Has(volume.Name) {
			n.addContent(volume)
		}
		claim := volume.PersistentVolumeClaim
		if claim != nil && !d.Copied && (pod.Name == "" || !strings.HasSuffix(claim.ClaimName, "-"+pod.Name)) {
			n.add(KindClaim, claim.ClaimName, nil)
		}
		if volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil {
			n.refs.Insert(Ref{Kind: KindStorageClass, Name: ptr.Deref(volume.Ephemeral.VolumeClaimTemplate.Spec.StorageClassName, "")})
		}
	}
	n.add(KindServiceAccount, pod.Spec.ServiceAccountName, nil)
	n.refs.Insert(Ref{Kind: KindPriorityClass, Name: pod.Spec.PriorityClassName}, Ref{Kind: KindRuntimeClass, Name: ptr.Deref(pod.Spec.RuntimeClassName, "")})
	n.refs.Delete(Ref{KindConfigMap, pod.Namespace, conventions.RootCA}, Ref{KindServiceAccount, pod.Namespace, "default"})

	refs := slices.DeleteFunc(n.refs.UnsortedList(), func(r Ref) bool {
		return r.Name == "" || r.Kind == KindPriorityClass && systemPriority(r.Name) != 0
	})
	slices.SortFunc(refs, compareRefs)
	return refs
}

// needs gathers those of one pod.
type needs struct {
	namespace string
	refs      sets.Set[Ref]
}

func (n needs) add(kind, name string, optional *bool) {
	if !ptr.Deref(optional, false) {
		n.refs.Insert(Ref{kind, n.namespace, name})
	}
}

func (n needs) addEnvironment(c *corev1.Container) {
	for _, from := range c.EnvFrom {
		if ref := from.ConfigMapRef; ref != nil {
			n.add(KindConfigMap, ref.Name, ref.Optional)
		}
		if ref := from.SecretRef; ref != nil {
			n.add(KindSecret, ref.Name, ref.Optional)
		}
	}
	for _, variable := range c.Env {
		from := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
		if ref := from.ConfigMapKeyRef; ref != nil {
			n.add(KindConfigMap, ref.Name, ref.Optional)
		}
		if ref := from.SecretKeyRef; ref != nil {
			n.add(KindSecret, ref.Name, ref.Optional)
		}
	}
}

func (n needs) addContent(v *corev1.Volume) {
	switch {
	case v.ConfigMap != nil:
		n.add(KindConfigMap, v.ConfigMap.Name, v.ConfigMap.Optional)
	case v.Secret != nil:
		n.add(KindSecret, v.Secret.SecretName, v.Secret.Optional)
	case v.CSI != nil && v.CSI.NodePublishSecretRef != nil:
		n.add(KindSecret, v.CSI.NodePublishSecretRef.Name, nil)
	case v.Projected != nil:
		for _, source := range v.Projected.Sources {
			if ref := source.ConfigMap; ref != nil {
				n.add(KindConfigMap, ref.Name, ref.Optional)
			}
			if ref := source.Secret; ref != nil {
				n.add(KindSecret, ref.Name, ref.Optional)
			}
		}
	}
}
