package placement

import "github.com/taintctl/taintctl/internal/cluster"

// Clings reports whether the pod's required affinity is to pods like itself. While one of them is left, no other can leave its domain.
func (m *Model) Clings(pod *cluster.Pod) bool {
	if len(affinityTerms(pod.Spec)) == 0 {
		return false
	}
	m.load()
	return m.company.wishesOf(pod).friends.matches(m.snapshot, pod)
}
