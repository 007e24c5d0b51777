package cluster

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Draft is the pod that an owner would ask the API server to create, whole and before admission. Equal drafts are equal values.
type Draft struct {
	Template TemplateID
	// Copied says that it was made from a running pod, since the owner's template is unknown.
	Copied  bool
	encoded encodedPod
}

// TemplateID is equal for the drafts that admission can be expected to treat alike.
type TemplateID struct {
	Owner   Ref
	version string
}

// encodedPod is a pod in protobuf.
type encodedPod string

// DraftOf reports false if no pod will replace this one, or if it is unknown what that would be like.
func (s *Snapshot) DraftOf(pod *Pod) (Draft, bool) {
	w, owner := s.WorkloadOf(pod), s.ownerOf(pod)
	switch {
	case w.Deleted || w.Declared:
		return Draft{}, false
	case pod.draft != "" && (!pod.RunsOnce || s.RoleOf(pod) == Replica):
		return Draft{Template: TemplateID{pod.Owner, fmt.Sprint(pod.images)}, Copied: true, encoded: pod.draft}, true
	// Below its partition, a StatefulSet makes a pod from a template that it no longer shows.
	case owner == nil || owner.draft == "" || owner.partitioned && s.heldBack(owner, pod) && !owner.fromCurrentTemplate(pod):
		return Draft{}, false
	}
	return Draft{Template: TemplateID{pod.Owner, string(owner.draft)}, encoded: owner.draft}, true
}

// Pod returns a pod that is the caller's own. Its name is one that no replica has.
func (d Draft) Pod() *corev1.Pod {
	pod := &corev1.Pod{}
	if err := pod.Unmarshal([]byte(d.encoded)); err != nil {
		panic(fmt.Sprintf("decoding a pod that encodePod wrote: %v", err))
	}
	return pod
}

func encodePod(pod *corev1.Pod) encodedPod {
	data, err := pod.Marshal()
	if err != nil {
		panic(fmt.Sprintf("encoding a pod: %v", err)) // no field of a Pod can fail to encode
	}
	return encodedPod(data)
}

// fromTemplate shares its parts with the template.
func fromTemplate(owner *metav1.ObjectMeta, kind schema.GroupVersionKind, t *corev1.PodTemplateSpec) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: owner.Namespace, GenerateName: owner.Name + "-", Labels: t.Labels, Annotations: t.Annotations,
			OwnerReferences: withoutBlocking(metav1.NewControllerRef(owner, kind)),
		},
		Spec: t.Spec,
	}
}

// withoutBlocking leaves out blockOwnerDeletion, which takes a right on the owner to set.
func withoutBlocking(ref *metav1.OwnerReference) []metav1.OwnerReference {
	plain := *ref
	plain.BlockOwnerDeletion = nil
	return []metav1.OwnerReference{plain}
}

// statefulSetDraft has an ordinal and claims, since webhooks read the one and the template mounts the others.
func statefulSetDraft(s *appsv1.StatefulSet) *corev1.Pod {
	const ordinal = "9999"
	pod := fromTemplate(&s.ObjectMeta, appsv1.SchemeGroupVersion.WithKind(KindStatefulSet), &s.Spec.Template)
	pod.Name = pod.GenerateName + ordinal
	pod.Labels = labels.Merge(pod.Labels, labels.Set{
		appsv1.StatefulSetPodNameLabel: pod.Name, appsv1.PodIndexLabel: ordinal, appsv1.StatefulSetRevisionLabel: s.Status.UpdateRevision,
	})
	pod.Spec.Subdomain, pod.Spec.Volumes = s.Spec.ServiceName, nil
	claimed := map[string]bool{}
	for i := range s.Spec.VolumeClaimTemplates {
		name := s.Spec.VolumeClaimTemplates[i].Name
		claimed[name] = true
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name + "-" + pod.Name}
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}})
	}
	for _, volume := range s.Spec.Template.Spec.Volumes {
		if !claimed[volume.Name] {
			pod.Spec.Volumes = append(pod.Spec.Volumes, volume)
		}
	}
	return pod
}

// copyDraft leaves out what only the API server and the scheduler may set.
func copyDraft(running *corev1.Pod) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: running.Namespace, GenerateName: running.Name + "-", Labels: running.Labels, Annotations: running.Annotations,
			OwnerReferences: withoutBlocking(metav1.GetControllerOfNoCopy(running)),
		},
		Spec: running.Spec,
	}
	spec := &pod.Spec
	spec.NodeName, spec.EphemeralContainers, spec.Priority, spec.PreemptionPolicy, spec.Overhead = "", nil, nil, nil, nil
	return pod
}

// Injected names the pod's containers that its owner's template lacks. It is empty if that template is unknown.
func (s *Snapshot) Injected(pod *Pod) []string {
	origin := s.origin(pod)
	if origin == nil || pod.encoded == "" {
		return nil
	}
	return ContainersAdded(origin.encoded.decode().pod, pod.encoded.decode().pod)
}
