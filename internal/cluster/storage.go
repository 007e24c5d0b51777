package cluster

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/taintctl/taintctl/internal/conventions"
)

type attachment struct{ node, volume string }

func trimAttachment(a *storagev1.VolumeAttachment) *attachment {
	if a.Spec.Source.PersistentVolumeName == nil {
		return nil
	}
	return &attachment{a.Spec.NodeName, *a.Spec.Source.PersistentVolumeName}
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

// ZonesOf returns the zones in which a new node could reach the pod's volumes, or none for any. It reports false if one is tied to anything narrower, such as a node.
func (s *Snapshot) ZonesOf(pod *Pod) (zones []string, zonal bool) {
	for _, name := range pod.PVCs {
		var volume *corev1.PersistentVolume
		if claim := s.Claim(pod.Namespace, name); claim != nil {
			volume = s.Volume(claim.Spec.VolumeName)
		}
		if volume == nil {
			continue
		}
		own, zonal := volumeZones(volume)
		switch {
		case !zonal:
			return nil, false
		case zones == nil:
			zones = own
		case own != nil:
			zones = slices.DeleteFunc(zones, func(zone string) bool { return !slices.Contains(own, zone) })
		}
	}
	return zones, true
}

// volumeZones returns the zones that the volume is tied to, if any. It reports false if it is tied to anything narrower, such as a node.
func volumeZones(v *corev1.PersistentVolume) (zones []string, zonal bool) {
	if label := cmp.Or(v.Labels[corev1.LabelTopologyZone], v.Labels[corev1.LabelFailureDomainBetaZone]); label != "" {
		zones = strings.Split(label, "__")
	}
	if v.Spec.NodeAffinity == nil || v.Spec.NodeAffinity.Required == nil {
		return zones, true
	}
	for _, term := range v.Spec.NodeAffinity.Required.NodeSelectorTerms {
		for _, r := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			switch {
			case conventions.NamesZone(r.Key) && r.Operator == corev1.NodeSelectorOpIn:
				zones = append(zones, r.Values...)
			case !conventions.NamesRegion(r.Key):
				return nil, false
			}
		}
	}
	// An Azure disk that a node in no zone can reach names the empty one, which no autoscaler can be asked for.
	if slices.Contains(zones, "") {
		return nil, true
	}
	return slices.Compact(slices.Sorted(slices.Values(zones))), true
}

// HoldLocalVolumes picks the nodes that have a bound volume which no other node can reach.
func (s *Snapshot) HoldLocalVolumes(nodes []string) sets.Set[string] {
	holding := sets.New[string]()
	for _, v := range s.volumes.items {
		if _, zonal := volumeZones(v); zonal || v.Spec.ClaimRef == nil {
			continue
		}
		affinity := nodeaffinity.NewLazyErrorNodeSelector(v.Spec.NodeAffinity.Required)
		reaches := func(node *corev1.Node) bool {
			matches, _ := affinity.Match(node) // A term that does not parse matches no node.
			return matches
		}
		i := slices.IndexFunc(nodes, func(name string) bool { return reaches(s.Node(name)) })
		if i >= 0 && !holding.Has(nodes[i]) && !slices.ContainsFunc(s.Nodes(), func(other *corev1.Node) bool { return other.Name != nodes[i] && reaches(other) }) {
			holding.Insert(nodes[i])
		}
	}
	return holding
}
