package drain

import (
	"fmt"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/plan"
)

// RequireEmpty is the last look before NoExecute or a reboot, neither of which respects a budget. The snapshot must have
// just listed the nodes' pods. It fails with pods-remain if the step would hit one of them.
// A waiver lets a pod go down in a reboot, but none lets NoExecute delete it.
func RequireEmpty(snapshot *cluster.Snapshot, p *plan.Plan, step plan.Step, nodes ...string) error {
	harm := "NoExecute would delete"
	if step.TakesDown() {
		harm = "A reboot would take down"
	}
	var findings []checks.Finding
	for _, node := range nodes {
		for _, pod := range snapshot.PodsOn(node) {
			// A per-node pod that is still here is one that its operator has put straight back, as a DaemonSet would.
			if !move.Hits(p, step, pod) || snapshot.RoleOf(pod) == cluster.PerNode {
				continue
			}
			w := snapshot.WorkloadOf(pod)
			if step.TakesDown() && waiver.For(p, checks.PodsRemain, w) != nil {
				continue
			}
			finding := failure.Blocker(checks.PodsRemain, []string{node}, fmt.Sprintf("%s pod %s, which is still on %s", harm, pod.ID(), node),
				"move it, and keep it off the node: it may have a toleration or a nodeName that brings it back.")
			finding.Workload, finding.Kind = w.Top.ID(), w.Top.Kind
			findings = append(findings, finding)
		}
	}
	return failure.Blocked(findings)
}
