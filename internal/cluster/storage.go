package cluster

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Claim looks up a PersistentVolumeClaim. It keeps its annotations, owners, spec and phase.
func (s *Snapshot) Claim(namespace, name string) *corev1.PersistentVolumeClaim {
	return s.claims.items[Key{namespace, name}]
}

// Volume looks up a PersistentVolume. It keeps its labels, annotations, spec and phase.
func (s *Snapshot) Volume(name string) *corev1.PersistentVolume {
	return s.volumes.items[Key{Name: name}]
}

// StorageClass looks up a StorageClass. It keeps its annotations, provisioner, binding mode and topologies.
func (s *Snapshot) StorageClass(name string) *storagev1.StorageClass {
	return s.classes.items[Key{Name: name}]
}

// CSINode looks up the CSI drivers of a node.
func (s *Snapshot) CSINode(name string) *storagev1.CSINode { return s.csiNodes.items[Key{Name: name}] }

// AttachedTo names the PersistentVolumes that have a VolumeAttachment on the node.
func (s *Snapshot) AttachedTo(node string) []string {
	var volumes []string
	for a := range s.attachedTo[node] {
		volumes = append(volumes, a.volume)
	}
	slices.Sort(volumes)
	return slices.Compact(volumes)
}

type attachment struct{ node, volume string }

func trimAttachment(a *storagev1.VolumeAttachment) *attachment {
	if a.Spec.Source.PersistentVolumeName == nil {
		return nil
	}
	return &attachment{a.Spec.NodeName, *a.Spec.Source.PersistentVolumeName}
}

func (s *Snapshot) reindexAttachment(before, after *attachment) {
	if before != nil {
		s.attachedTo.drop(before.node, before)
	}
	if after != nil {
		s.attachedTo.add(after.node, after)
	}
}

// reindexClaim outdates the StatefulSets whose Template may name the claim, which is called template-set-ordinal.
func (s *Snapshot) reindexClaim(before, after *corev1.PersistentVolumeClaim) {
	if before != nil && after != nil {
		return
	}
	claim := cmp.Or(before, after)
	name := claim.Name[:max(0, strings.LastIndexByte(claim.Name, '-'))]
	for more := true; more; {
		_, name, more = strings.Cut(name, "-")
		delete(s.workloads, Ref{KindStatefulSet, claim.Namespace, name})
	}
}

func trimMeta(m *metav1.ObjectMeta) metav1.ObjectMeta {
	annotations := m.Annotations
	if _, ok := annotations[corev1.LastAppliedConfigAnnotation]; ok {
		annotations = maps.Clone(annotations)
		delete(annotations, corev1.LastAppliedConfigAnnotation)
	}
	return metav1.ObjectMeta{
		Namespace: m.Namespace, Name: m.Name, UID: m.UID, Annotations: annotations, DeletionTimestamp: m.DeletionTimestamp,
	}
}

func trimClaim(c *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	out := &corev1.PersistentVolumeClaim{ObjectMeta: trimMeta(&c.ObjectMeta), Spec: c.Spec}
	out.OwnerReferences = c.OwnerReferences
	out.Status.Phase = c.Status.Phase
	return out
}

func trimVolume(v *corev1.PersistentVolume) *corev1.PersistentVolume {
	out := &corev1.PersistentVolume{ObjectMeta: trimMeta(&v.ObjectMeta), Spec: v.Spec}
	out.Labels = v.Labels
	out.Status.Phase = v.Status.Phase
	if csi := v.Spec.CSI; csi != nil {
		out.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: csi.Driver, VolumeHandle: csi.VolumeHandle}
	}
	return out
}

func trimClass(c *storagev1.StorageClass) *storagev1.StorageClass {
	out := &storagev1.StorageClass{
		ObjectMeta: trimMeta(&c.ObjectMeta), Provisioner: c.Provisioner,
		VolumeBindingMode: c.VolumeBindingMode, AllowedTopologies: c.AllowedTopologies,
	}
	if out.VolumeBindingMode == nil {
		out.VolumeBindingMode = new(storagev1.VolumeBindingImmediate)
	}
	return out
}

func trimCSINode(n *storagev1.CSINode) *storagev1.CSINode {
	return &storagev1.CSINode{ObjectMeta: trimMeta(&n.ObjectMeta), Spec: n.Spec}
}
