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
	// Claims lacks those that do not exist.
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
		if asked := s.Asked(namespace, source); asked != nil {
			e.Claims = append(e.Claims, asked)
		}
	}
	return e
}

// Equips reports whether the node has some of each kind, be it in use or tainted. Devices that could not be read may be on any node.
func (l *Ledger) Equips(node *corev1.Node, e Equipment) bool {
	for _, name := range e.Resources {
		if listed := node.Status.Allocatable[name]; listed.IsZero() && !l.driverProvides(node, name) {
			return false
		}
	}
	for _, claim := range e.Claims {
		for _, request := range claim.Requests {
			if !slices.ContainsFunc(optionsOf(request), func(o option) bool { return l.offers(node, o) }) {
				return false
			}
		}
	}
	return true
}

func (l *Ledger) driverProvides(node *corev1.Node, name corev1.ResourceName) bool {
	if !l.fromClass(name) {
		return false
	}
	class := l.snapshot.ClassProviding(name)
	if class == nil {
		return l.snapshot.Lacks(cluster.DeviceClasses)
	}
	return l.offers(node, option{class: class.Name})
}

// offers reports whether the node can reach a device that the option selects.
func (l *Ledger) offers(node *corev1.Node, o option) bool {
	if l.snapshot.Lacks(cluster.ResourceSlices) || l.snapshot.Lacks(cluster.DeviceClasses) {
		return true
	}
	class := l.snapshot.DeviceClass(o.class)
	if class == nil {
		return false
	}
	at, selectors := l.siteOf(node), slices.Concat(class.Spec.Selectors, o.selectors)
	for place := range at.devices {
		if at.selects(selectors, place) {
			return true
		}
	}
	return false
}
