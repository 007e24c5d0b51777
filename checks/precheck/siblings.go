package precheck

import (
	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/words"
)

// landBesideSiblings is land for a drain, which never evicts all of a workload's Ready replicas at once.
// Replacements that must run beside their own kind are therefore tied to where the last old one still is.
func (sim *simulation) landBesideSiblings(movers []*mover) {
	clinging := map[cluster.Ref]int{}
	var anchors []*cluster.Pod
	for _, m := range movers {
		if m.pod.Ready && m.evicted() && m.next != nil && sim.model.Clings(m.next) {
			if clinging[m.workload.Ref]++; clinging[m.workload.Ref] == 2 {
				sim.model.Bind(m.pod, m.from)
				anchors = append(anchors, m.pod)
			}
		}
	}
	sim.land(movers)
	for _, pod := range anchors {
		sim.model.Remove(pod)
	}
}

// judgePredecessors raises stranded for a Ready pod that its StatefulSet would not make again.
func (sim *simulation) judgePredecessors(m *mover) {
	// In mid-drain, a pod may be unready only because the drain has just moved it.
	if sim.Evicting || !m.pod.Ready || m.outcome != landed && m.outcome != waitsForNode {
		return
	}
	var stuck []string
	for _, pod := range sim.Snapshot.Predecessors(m.origin) {
		if !pod.Serving() && !pod.Finished() && !sim.recovers(pod) && !sim.awaited[pod] {
			stuck = append(stuck, pod.Name)
		}
	}
	if len(stuck) == 0 {
		return
	}
	sim.found.raise(checks.Stranded, blocks, m.workload, m.origin, func() wording {
		return wording{
			says:   "would not get " + m.origin.Name + " back, since it makes no pod while an earlier one is not Ready",
			detail: []string{"not Ready: " + words.Some(stuck), "its podManagementPolicy is OrderedReady"},
			fix:    "get those pods Ready first.",
		}
	})
}
