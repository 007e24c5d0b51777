package audit

import (
	"slices"

	"github.com/taintctl/taintctl/checks/precheck"
	"github.com/taintctl/taintctl/internal/cluster"
)

// checkReleased reports the released pods of the plans that no process is known to be running.
func (a *auditor) checkReleased() {
	left := slices.DeleteFunc(a.in.Snapshot.ReleasedPods(), func(pod *cluster.Pod) bool {
		elsewhere := a.in.Namespace != "" && pod.Namespace != a.in.Namespace || a.in.Nodes != nil && !a.onSelectedNode(pod)
		return elsewhere || a.in.Runs[pod.Release.Plan].Live
	})
	for _, f := range precheck.LeftReleased(left) {
		a.add(nil, f)
	}
}
