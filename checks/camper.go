package checks

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
)

// judgeCampers tells of the pods that stay on the targets without being meant for them.
func (sim *simulation) judgeCampers() {
	if len(sim.effects) == 0 {
		return
	}
	for _, node := range sim.scope {
		for _, pod := range sim.Snapshot.PodsOn(node) {
			if !holdsPlace(pod) || pod.Mirror || daemonPod(pod) || sim.left[pod] || !sim.tolerant(pod.Spec) {
				continue
			}
			w := sim.Snapshot.WorkloadOf(pod)
			switch {
			case globsName(sim.Plan.Intended, w):
			case sim.keyless(pod.Spec):
				sim.found.raise(Camper, warns, w, pod, func() wording {
					return wording{
						says: "stays on these nodes, since a toleration with no key matches every taint",
						fix:  "narrow that toleration to the keys that it needs. If it belongs there, add " + w.Top.ID() + " to intended.",
					}
				})
			case len(sim.Plan.Intended) > 0:
				sim.found.raise(Camper, warns, w, pod, func() wording {
					return wording{
						says: "stays on these nodes, since it tolerates the taint, but is not intended for them",
						fix:  "remove its toleration. If it belongs there, add " + w.Top.ID() + " to intended.",
					}
				})
			}
		}
	}
}

// keyless reports whether the spec would not tolerate the plan's taints but for a toleration that has no key.
func (sim *simulation) keyless(spec *cluster.Spec) bool {
	keyed := slices.DeleteFunc(slices.Clone(spec.Tolerations), func(t corev1.Toleration) bool { return t.Key == "" })
	return !sim.tolerant(&cluster.Spec{Tolerations: keyed})
}
