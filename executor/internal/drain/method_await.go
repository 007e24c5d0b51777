package drain

import (
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/move"
)

// await lets the pod run to its end.
type await struct{ unasked }

func (await) wait(t *task) (event.Wait, bool) {
	switch t.move.Reason {
	case move.LabelledWait:
		return wait.For(event.ReasonPodTime, "pod %s to finish, as its drain label asks", t.pod().ID()), true
	case move.NamespaceEnds:
		return wait.For(event.ReasonTerminating, "pod %s to be deleted with its namespace", t.pod().ID()), true
	case move.JobAtWork, move.GangAtWork:
		return wait.For(event.ReasonPodTime, "pod %s of %s to finish: only a waiver of job-interrupted, or a limit on the wait for Jobs, lets it be evicted", t.pod().ID(), t.workload().Top), true
	default:
	}
	return wait.For(event.ReasonPodTime, "pod %s to finish: it has no controller, so only a waiver of unmanaged-pod lets it be evicted", t.pod().ID()), true
}
