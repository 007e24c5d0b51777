package precheck

import (
	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
)

// stays lists the pods that no drain takes off the targets.
func (sim *simulation) stays() []checks.Stay {
	stays := []checks.Stay{}
	for _, name := range sim.scope {
		for _, pod := range sim.Snapshot.PodsOn(name) {
			if !pod.Finished() && !pod.Terminating && !sim.left[pod] {
				stays = append(stays, checks.Stay{Pod: pod.ID(), Node: name, Why: sim.whyStays(pod)})
			}
		}
	}
	return stays
}

func (sim *simulation) whyStays(pod *cluster.Pod) string {
	switch why, drained := sim.kept[pod]; {
	case drained:
		return why
	case pod.Mirror:
		return "is a static pod"
	case pod.Daemon():
		return "belongs to a DaemonSet"
	case len(sim.effects) > 0 && sim.tolerant(pod.Spec):
		return "tolerates the taint"
	case sim.closed(sim.model.Node(pod.Node)) && pod.Owner != cluster.Ref{}:
		return "moves at its next restart"
	default:
		return "is not drained"
	}
}
