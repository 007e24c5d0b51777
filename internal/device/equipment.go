package device

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
)

// Equipment is what a pod asks for that only some nodes have. It draws the pod to those nodes as a selector does.
type Equipment struct {
	// Resources are those with a domain, in order.
	Resources []corev1.ResourceName
	// Claims has nil for one that the snapshot lacks.
	Claims []*resourcev1.DeviceClaim
}

// EquipmentOf is for a pod of this spec in the namespace.
func EquipmentOf(s *cluster.Snapshot, namespace string, spec *cluster.Spec) (e Equipment) {
	for name, asked := range spec.Requests {
		if conventions.HasDomain(name) && !asked.IsZero() {
			e.Resources = append(e.Resources, name)
		}
	}
	slices.Sort(e.Resources)
	for _, source := range spec.ResourceClaims {
		e.Claims = append(e.Claims, s.Asked(namespace, source))
	}
	return e
}
