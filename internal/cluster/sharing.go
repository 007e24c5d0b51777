package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Sharing is how far two pods of one template can use its volumes and devices at the same time.
type Sharing uint8

// The degrees, of which a pod has the last that applies.
const (
	// SharesNothing has no volume that outlives it and that it may write to.
	SharesNothing Sharing = iota
	// SharesWrites may write to a claim or a network volume.
	SharesWrites
	// CannotShare has an inline disk, or names a resource claim.
	CannotShare
)

func sharingOf(spec *corev1.PodSpec) Sharing {
	if slices.ContainsFunc(spec.ResourceClaims, func(c corev1.PodResourceClaim) bool { return c.ResourceClaimName != nil }) {
		return CannotShare
	}
	sharing := SharesNothing
	for i := range spec.Volumes {
		v := &spec.Volumes[i]
		if isInlineDisk(v) {
			return CannotShare
		}
		if isWritableShare(v) && mountedForWriting(spec, v.Name) {
			sharing = SharesWrites
		}
	}
	return sharing
}

func isInlineDisk(v *corev1.Volume) bool {
	return v.AWSElasticBlockStore != nil || v.GCEPersistentDisk != nil || v.AzureDisk != nil || v.Cinder != nil || v.VsphereVolume != nil ||
		v.ISCSI != nil || v.FC != nil || v.RBD != nil || v.PortworxVolume != nil
}

func isWritableShare(v *corev1.Volume) bool {
	return v.PersistentVolumeClaim != nil && !v.PersistentVolumeClaim.ReadOnly || v.NFS != nil && !v.NFS.ReadOnly ||
		v.AzureFile != nil && !v.AzureFile.ReadOnly || v.CephFS != nil && !v.CephFS.ReadOnly || v.Glusterfs != nil && !v.Glusterfs.ReadOnly ||
		v.CSI != nil && (v.CSI.ReadOnly == nil || !*v.CSI.ReadOnly)
}

// mountedForWriting is false only if the volume has mounts, and all of them are read-only. One with none may be a block device.
func mountedForWriting(spec *corev1.PodSpec, volume string) bool {
	mounted := false
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			for _, m := range containers[i].VolumeMounts {
				if m.Name == volume && !m.ReadOnly {
					return true
				}
				mounted = mounted || m.Name == volume
			}
		}
	}
	return !mounted
}

// LastingClaims names the pod's PersistentVolumeClaims that outlive it, and that its replacement would therefore use too.
func (p *Pod) LastingClaims() []string { return slices.Clip(p.PVCs[:len(p.PVCs)-p.ephemeral]) }
