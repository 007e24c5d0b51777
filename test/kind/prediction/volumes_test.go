package prediction_test

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/test/kind/harness"
)

func volumeConstraints() []constraint {
	return []constraint{
		{name: "volume node affinity", apply: always(func(c *scenario, w *workload) {
			reach := pick(c, requirement(host, corev1.NodeSelectorOpIn, pick(c, c.nodes...).Name), requirement(zone, corev1.NodeSelectorOpIn, pick(c, "a", "b")))
			c.volumeFor(w, harness.CSIDriver).Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{reach}}},
			}}
		})},
		{name: "volume zone", apply: always(func(c *scenario, w *workload) {
			c.volumeFor(w, harness.CSIDriver).Labels = map[string]string{pick(c, zone, corev1.LabelFailureDomainBetaZone): pick(c, "a", "b", "b__c")}
		})},
		{name: "attach limit", apply: always(attachLimit)},
	}
}

// attachLimit gives the workload a driver of its own, whose slots are partly taken by pods and by leftover attachments.
func attachLimit(c *scenario, w *workload) {
	driver := w.name + ".csi.example.com"
	for range 1 + c.IntN(2) {
		c.volumeFor(w, driver)
	}
	for _, node := range c.spares {
		c.drivers[node.Name] = append(c.drivers[node.Name], storagev1.CSINodeDriver{
			Name: driver, NodeID: node.Name, Allocatable: &storagev1.VolumeNodeResources{Count: new(pick[int32](c, 1, 2, 2, 3))},
		})
		claim := c.nextVolume()
		volume := c.volume(claim, driver)
		if c.oneIn(3) {
			c.attachments = append(c.attachments, &storagev1.VolumeAttachment{
				ObjectMeta: metav1.ObjectMeta{Name: volume.Name},
				Spec:       storagev1.VolumeAttachmentSpec{Attacher: driver, NodeName: node.Name, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &volume.Name}},
			})
			continue
		}
		for range 1 + c.IntN(2) {
			mount(&c.fixedPod(node, nil).Spec, "data", claim)
		}
	}
}

func (c *scenario) nextVolume() string { return fmt.Sprintf("%s-v%d", c.name, len(c.volumes)) }

func (c *scenario) volumeFor(w *workload, driver string) *corev1.PersistentVolume {
	name := c.nextVolume()
	if w.kind == statefulSet {
		w.claimTemplates = append(w.claimTemplates, name)
		return c.volume(name+"-"+w.name+"-0", driver)
	}
	mount(&w.pod.Spec, name, name)
	return c.volume(name, driver)
}

func (c *scenario) volume(claimName, driver string) *corev1.PersistentVolume {
	name := c.nextVolume()
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: claimName}, Spec: claimSpec(name)}
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
		Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes,
	}}
	volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: name}
	c.claims, c.volumes = append(c.claims, claim), append(c.volumes, volume)
	return volume
}

func claimSpec(volume string) corev1.PersistentVolumeClaimSpec {
	return corev1.PersistentVolumeClaimSpec{
		AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany},
		Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		StorageClassName: new(""),
		VolumeName:       volume,
	}
}

func mount(spec *corev1.PodSpec, name, claim string) {
	source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
}
