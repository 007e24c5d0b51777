package drain

import (
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/wait"
)

// outOfService leaves the pod to Kubernetes, which deletes those of a node that has the out-of-service taint.
type outOfService struct{ unasked }

func (outOfService) wait(t *task) (event.Wait, bool) {
	pod := t.pod()
	if pod.Deletion != nil && len(pod.Deletion.Finalizers) > 0 {
		return event.Wait{}, false // Kubernetes has done its part.
	}
	return wait.For(event.ReasonTerminating, "Kubernetes to delete pod %s from %s, which is out of service", pod.ID(), pod.Node), true
}
