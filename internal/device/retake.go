package device

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
)

// MayTake reports whether a request of the claims tolerates the taint of one of the node's chosen devices, and selects that device.
func MayTake(s *cluster.Snapshot, node *corev1.Node, chosen []mark.Device, claims []*resourcev1.DeviceClaim) bool {
	if node == nil || len(chosen) == 0 {
		return false
	}
	tolerant := tolerantOptions(claims, TaintOf(chosen[0]))
	if len(tolerant) == 0 {
		return false
	}
	at := newSite(s, node)
	for place, d := range at.devices {
		id := cluster.DeviceID{Driver: d.id.Driver.String(), Pool: d.id.Pool.String(), Name: d.Name}
		selects := func(o option) bool {
			class := s.DeviceClass(o.class)
			return class != nil && at.selects(slices.Concat(class.Spec.Selectors, o.selectors), place)
		}
		if Covers(chosen, []cluster.DeviceID{id}) && slices.ContainsFunc(tolerant, selects) {
			return true
		}
	}
	return false
}

// tolerantOptions lists the ways in which the claims could take a device that has the taint. Admin access takes none.
func tolerantOptions(claims []*resourcev1.DeviceClaim, taint resourcev1.DeviceTaint) (tolerant []option) {
	for _, claim := range claims {
		for _, request := range claim.Requests {
			for _, o := range optionsOf(request) {
				if o.takes > 0 && o.tolerates(taint) {
					tolerant = append(tolerant, o)
				}
			}
		}
	}
	return tolerant
}
