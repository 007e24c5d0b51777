package conventions

import (
	"path"

	corev1 "k8s.io/api/core/v1"
)

// CSIDisk names a volume as its CSI driver knows it, or is empty. It also knows the built-in cloud disks, which CSI drivers have taken over.
func CSIDisk(pv *corev1.PersistentVolume) (driver, handle string) {
	switch source := pv.Spec.PersistentVolumeSource; {
	case source.CSI != nil:
		return source.CSI.Driver, source.CSI.VolumeHandle
	case source.AWSElasticBlockStore != nil:
		return "ebs.csi.aws.com", source.AWSElasticBlockStore.VolumeID
	case source.GCEPersistentDisk != nil:
		return "pd.csi.storage.gke.io", source.GCEPersistentDisk.PDName
	case source.AzureDisk != nil:
		return "disk.csi.azure.com", source.AzureDisk.DataDiskURI
	case source.Cinder != nil:
		return "cinder.csi.openstack.org", source.Cinder.VolumeID
	}
	return "", ""
}

// NamesZone reports whether a topology key is a zone's. CSI drivers have keys of their own, such as topology.ebs.csi.aws.com/zone.
func NamesZone(key string) bool { return path.Base(key) == "zone" }

// NamesRegion is NamesZone for regions.
func NamesRegion(key string) bool { return path.Base(key) == "region" }
