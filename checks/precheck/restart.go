package precheck

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
)

// settle judges what a hard taint does with no drain: nothing now, and then each pod that cannot come back
// to its node needs another at its next restart. It places them all together, and puts them back.
//
// Taints only accumulate between untaints, so the moment before one, and the end, are the worst cases.
func (sim *simulation) settle() {
	if len(sim.unsettled) == 0 {
		return
	}
	var movers []*mover
	for _, name := range slices.Sorted(maps.Keys(sim.unsettled)) {
		node := sim.model.Node(name)
		for _, m := range sim.residents(name) {
			if sim.spared[m.workload.Ref] {
				continue
			}
			if sim.replace(m); m.next != nil && sim.shutOut(m.next.Spec, node) {
				movers = append(movers, m)
				sim.model.Remove(m.pod)
			}
		}
	}
	clear(sim.unsettled)

	sim.land(movers)
	if sim.closedForGood && !sim.Evicting {
		sim.closedForGood = false
		sim.judgeNewcomers()
	}
	sim.measureRoom()

	for _, m := range movers {
		if m.outcome == landed {
			sim.model.Remove(m.next)
		}
		sim.model.Bind(m.pod, m.from)
	}
}

// shutOut reports whether one of the plan's hard taints keeps the spec off the node.
func (sim *simulation) shutOut(spec *cluster.Spec, node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return cluster.Hard(t.Effect) && sim.planned(t) && spec.Toleration(t) == nil
	})
}
