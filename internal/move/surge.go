package move

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
)

// CanSurge reports whether a rollout restart would move the pod with no gap. A volume
// that attaches to one node at a time would keep the new pod waiting for the old one, and a pod that is not Ready has no gap to avoid.
func CanSurge(s *cluster.Snapshot, w *cluster.Workload, pod *cluster.Pod) bool {
	exclusive := func(name string) bool {
		claim := s.Claim(pod.Namespace, name)
		return claim != nil && !slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany) &&
			!slices.Contains(claim.Spec.AccessModes, corev1.ReadOnlyMany)
	}
	return pod.Ready && w.Surges && w.DesiredReplicas == 1 && !w.Deleted && !slices.ContainsFunc(pod.PVCs, exclusive)
}
