package move

import (
	"slices"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
)

// Occupants lists the pods on the node that the drain would move. It leaves out a per-node pod, which its operator puts straight back.
func (r Rules) Occupants(s *cluster.Snapshot, node string) []*cluster.Pod {
	return slices.DeleteFunc(slices.Clone(s.PodsOn(node)), func(pod *cluster.Pod) bool {
		m := r.Of(s, s.WorkloadOf(pod), pod)
		return !m.Method.Leaves || m.Role == cluster.PerNode
	})
}

// Replacements predicts, for the pods on the nodes that the drain would move, those that will need a node in their place.
func (r Rules) Replacements(s *cluster.Snapshot, nodes ...string) (pods []*cluster.Pod) {
	for _, node := range nodes {
		for _, pod := range s.PodsOn(node) {
			if terms, needsNode := r.laterTerms(s, pod); needsNode {
				pods = append(pods, terms.New)
			}
		}
	}
	return pods
}

// MayPend reports whether the drain would move the pod even if its replacement found no node.
func (r Rules) MayPend(s *cluster.Snapshot, pod *cluster.Pod) bool {
	w := s.WorkloadOf(pod)
	if !r.waives(checks.Stranded, w) && !r.waives(checks.NoCapacity, w) {
		return false
	}
	_, needsNode := r.laterTerms(s, pod)
	return needsNode
}
