package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
)

// Roomiest returns, of the nodes that would take the pod but for room, the one that has the most of a
// resource free, and how much: millicores of CPU, or whole units. With no such node the name is empty.
func (m *Model) Roomiest(pod *cluster.Pod, resource corev1.ResourceName) (node string, free int64) {
	defer m.lift(pod)()
	others := slices.DeleteFunc(m.obstacles(pod), func(o obstacle) bool { return o.Cause == NoRoom })
	values := m.room.gauge(resource).free.values
	best := nowhere
	for i := range clearOf(m.nodes, others).members() {
		if best == nowhere || values[i] > values[best] {
			best = i
		}
	}
	if best == nowhere {
		return "", 0
	}
	return m.nodes.list[best].Name, max(values[best], 0)
}
