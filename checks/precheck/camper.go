package precheck

import (
	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/toleration"
)

// judgeCampers tells of the pods that stay on the targets without being meant for them.
func (sim *simulation) judgeCampers() {
	if len(sim.effects) == 0 {
		return
	}
	for _, node := range sim.scope {
		for _, pod := range sim.Snapshot.PodsOn(node) {
			if !pod.Placed() || pod.Mirror || pod.Daemon() || sim.left[pod] || !sim.tolerant(pod.Spec) {
				continue
			}
			w := sim.Snapshot.WorkloadOf(pod)
			switch {
			case w.Named(sim.Plan.Intended.Match):
			case !sim.tolerant(toleration.Keyed(pod.Spec)):
				sim.found.raise(checks.Camper, warns, w, pod, func() wording {
					return wording{
						says: "stays on these nodes, since a toleration with no key matches every taint",
						fix:  "narrow that toleration to the keys that it needs. If it belongs there, add " + w.Top.ID() + " to intended.",
					}
				})
			case len(sim.Plan.Intended) > 0:
				sim.found.raise(checks.Camper, warns, w, pod, func() wording {
					return wording{
						says: "stays on these nodes, since it tolerates the taint, but is not intended for them",
						fix:  "remove its toleration. If it belongs there, add " + w.Top.ID() + " to intended.",
					}
				})
			}
		}
	}
}
