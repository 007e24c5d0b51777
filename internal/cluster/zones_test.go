package cluster

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestTheEmptyZoneOfAnAzureDiskIsNoZone(t *testing.T) {
	for zone, want := range map[string][]string{"": nil, "westeurope-1,": nil, "westeurope-1": {"westeurope-1"}} {
		in := corev1.NodeSelectorRequirement{Key: "topology.disk.csi.azure.com/zone", Operator: corev1.NodeSelectorOpIn, Values: strings.Split(zone, ",")}
		disk := &corev1.PersistentVolume{}
		disk.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{in}}},
		}}
		if zones, zonal := volumeZones(disk); !zonal || !slices.Equal(zones, want) {
			t.Errorf("a disk in %q has the zones %q, and zonal is %t", zone, zones, zonal)
		}
	}
}
