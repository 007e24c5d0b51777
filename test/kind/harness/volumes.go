package harness

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// CSIDriver is the driver of the volumes that [Cluster.NetworkVolume] makes. Nothing implements it.
const CSIDriver = "disk.csi.example.com"

// localVolume creates a claim bound to a volume that only one node can reach.
func (c *Cluster) localVolume(claim, node string) {
	c.t.Helper()
	c.volume(claim, func(spec *corev1.PersistentVolumeSpec) {
		spec.Local = &corev1.LocalVolumeSource{Path: "/mnt/disks/data"}
		spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
				{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}},
			}}},
		}}
	})
}

// NetworkVolume creates a claim bound to a CSI volume that any node can reach, and returns the volume's name,
// pv-<namespace>-<claim>. Pods mount it with [Claim]. No VolumeAttachment appears unless the test creates one.
func (c *Cluster) NetworkVolume(claim string) string {
	c.t.Helper()
	return c.volume(claim, func(spec *corev1.PersistentVolumeSpec) {
		spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: CSIDriver, VolumeHandle: claim}
	})
}

// SharedVolume is [Cluster.NetworkVolume] for one that many nodes may write to at once.
func (c *Cluster) SharedVolume(claim string) {
	c.t.Helper()
	c.volume(claim, func(spec *corev1.PersistentVolumeSpec) {
		spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: CSIDriver, VolumeHandle: claim}
		spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	})
}

func (c *Cluster) volume(claimName string, setSource func(*corev1.PersistentVolumeSpec)) string {
	c.t.Helper()
	c.needSandbox("a made-up volume")
	meta := objectMeta(claimName)
	name := "pv-" + meta.Namespace + "-" + meta.Name
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: claimSpec(name)}
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
		Capacity:    claim.Spec.Resources.Requests,
		AccessModes: claim.Spec.AccessModes,
	}}
	setSource(&volume.Spec)
	claim.Spec.AccessModes = volume.Spec.AccessModes

	c.Create(volume)
	c.Eventually("the volume controller to see "+name, func() bool {
		now, err := c.Client.CoreV1().PersistentVolumes().Get(c.t.Context(), name, metav1.GetOptions{})
		c.must(err)
		return now.Status.Phase == corev1.VolumeAvailable
	})
	c.Create(claim)
	c.Eventually("the claim "+claimName+" to be bound", func() bool {
		now, err := c.Client.CoreV1().PersistentVolumeClaims(meta.Namespace).Get(c.t.Context(), meta.Name, metav1.GetOptions{})
		c.must(err)
		return now.Status.Phase == corev1.ClaimBound
	})
	return name
}

func claimSpec(volume string) corev1.PersistentVolumeClaimSpec {
	return corev1.PersistentVolumeClaimSpec{
		AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:        corev1.VolumeResourceRequirements{Requests: quantities([]string{"storage=1Gi"})},
		StorageClassName: new(""),
		VolumeName:       volume,
	}
}
