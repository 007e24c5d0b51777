package checks

import (
	"time"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/plan"
)

// Fate is what a drain does with one pod.
type Fate struct {
	// Leaves says that the drain waits until the pod is off the node, or has finished.
	Leaves bool
	// After is how long the pod is left alone first: its tolerationSeconds, or waitForJobs.
	After time.Duration
	// Completes says that it is never evicted, only waited for (cluster.x-k8s.io/drain: wait-completed).
	Completes bool
	// Surge says that it moves by a rollout restart of its Deployment.
	Surge bool
	// Why is a phrase for the operator.
	Why string
}

// FateOf decides what a drain does with a pod on its node, for the preview and the drain alike.
func FateOf(p *plan.Plan, drain plan.Step, s *cluster.Snapshot, pod *cluster.Pod) Fate {
	panic("contract")
}

// Remaining lists the unfinished pods on the node, other than DaemonSet and mirror
// pods, that the step would hit: a drain's NoExecute taint (now or after tolerationSeconds), or a run's reboot.
func Remaining(p *plan.Plan, step plan.Step, s *cluster.Snapshot, node string) []*cluster.Pod {
	panic("contract")
}
