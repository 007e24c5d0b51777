package drain

import (
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/wait"
)

// follow leaves the pod to the garbage collector, which deletes it once the pod that owns it has gone.
type follow struct{ unasked }

func (follow) wait(t *task) (event.Wait, bool) {
	pod := t.pod()
	return wait.For(event.ReasonDrain, "pod %s/%s to leave before its own pod %s", pod.Namespace, pod.Owner.Name, pod.Name), true
}
