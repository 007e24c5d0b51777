package move

import (
	"slices"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/device"
	"github.com/taintctl/taintctl/internal/mark"
)

// Devices lists those of the node that the drain is for. Once it has tainted them, one that fails later is left to the next run.
func (r Rules) Devices(s *cluster.Snapshot, name string) []mark.Device {
	node := s.Node(name)
	if r.Simulated != nil {
		node = r.Simulated.Node(name)
	}
	if node == nil {
		return nil
	}
	if tainted := mark.DevicesOf(node, r.Plan.Name); len(tainted) > 0 {
		return tainted
	}
	return device.Chosen(s, r.Plan, node)
}

// HoldsDevice reports whether the pod has one of them.
func (r Rules) HoldsDevice(s *cluster.Snapshot, pod *cluster.Pod) bool {
	node, held := pod.Node, s.DevicesOf(pod)
	if node == "" && r.Simulated != nil {
		node, held = r.Simulated.NodeOf(pod), r.Simulated.DevicesOf(pod)
	}
	return len(held) > 0 && device.Covers(r.Devices(s, node), held)
}

// ClaimsOnDevices lists the claims by which the pod has them.
func (r Rules) ClaimsOnDevices(s *cluster.Snapshot, pod *cluster.Pod) []*resourcev1.ResourceClaim {
	return slices.DeleteFunc(s.AllocatedTo(pod), func(claim *resourcev1.ResourceClaim) bool {
		return !device.Covers(r.Devices(s, pod.Node), cluster.DevicesIn(claim.Status.Allocation))
	})
}

// MayRetake reports whether a replacement of the pod, with that spec, could take one of the devices though it is tainted.
func (r Rules) MayRetake(s *cluster.Snapshot, pod *cluster.Pod, next *cluster.Spec) bool {
	var claims []*resourcev1.DeviceClaim
	for _, source := range next.ResourceClaims {
		if claim := s.Asked(pod.Namespace, source); claim != nil {
			claims = append(claims, claim)
			continue
		}
		// Where a template cannot be read, the claims that the pod has are the best that is known of it.
		for _, held := range s.AllocatedTo(pod) {
			claims = append(claims, &held.Spec.Devices)
		}
	}
	return len(claims) > 0 && device.MayTake(s, s.Node(pod.Node), r.Devices(s, pod.Node), claims)
}
