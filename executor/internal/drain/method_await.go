package drain

import (
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/move"
)

// await lets the pod run to its end.
type await struct{ unasked }

func (await) wait(t *task) (event.Wait, bool) {
	if t.move.Reason == move.LabelledWait {
		return wait.For(event.ReasonPodTime, "pod %s to finish, as its drain label asks", t.pod().ID()), true
	}
	return wait.For(event.ReasonPodTime, "pod %s to finish: it has no controller, so only a waiver of unmanaged-pod lets it be evicted", t.pod().ID()), true
}
