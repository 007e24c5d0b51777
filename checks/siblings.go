package checks

import "github.com/taintctl/taintctl/internal/cluster"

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
