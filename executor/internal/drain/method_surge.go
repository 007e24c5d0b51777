package drain

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
)

// undoneFor is how long a restart must stay undone to count. The old pod may have been told to stop in between.
const undoneFor = 2 * time.Second

// surge restarts the pod's Deployment, as kubectl rollout restart does.
type surge struct {
	start Start
	// generation is the Deployment's after the restart, and undoneAt when that was first seen to be undone.
	generation atomic.Int64
	undoneAt   time.Time
}

func (*surge) wait(t *task) (event.Wait, bool) {
	if t.phase != granted || t.pod().Terminating {
		return event.Wait{}, false
	}
	return wait.For(event.ReasonReplacement, "%s to start a new pod before it stops the one on %s", t.workload().Ref, t.pod().Node), true
}

// request is nil if the new pod shows that an earlier process has made it. A repeat carries the same stamp, so it makes no second revision.
func (s *surge) request(t *task, snapshot *cluster.Snapshot) request {
	deployment := t.workload().Ref
	isNew := func(pod *cluster.Pod) bool { return pod.UID != t.pod().UID && !pod.Terminating && !pod.Finished() }
	if s.start.Resumed && slices.ContainsFunc(snapshot.PodsOf(deployment), isNew) {
		return nil
	}
	return func(ctx context.Context, api kubernetes.Interface) error {
		patch := fmt.Appendf(nil, `{"spec":{"template":{"metadata":{"annotations":{%q:%q}}}}}`, cluster.RestartedAt, s.start.At.UTC().Format(time.RFC3339Nano))
		var patched appsv1.Deployment
		err := api.AppsV1().RESTClient().Patch(types.MergePatchType).
			Namespace(deployment.Namespace).Resource("deployments").Name(deployment.Name).
			Param("fieldManager", "taintctl").Body(patch).MaxRetries(0).Do(ctx).Into(&patched)
		s.generation.Store(patched.Generation)
		return err
	}
}

// review fails if the restart has been undone, which leaves the pod where it is for good.
func (s *surge) review(t *task, snapshot *cluster.Snapshot, now time.Time) error {
	pod, w := t.pod(), t.workload()
	if t.phase != granted || pod.Terminating || !snapshot.RestartUndone(pod, s.generation.Load()) {
		s.undoneAt = time.Time{}
		return nil
	}
	if s.undoneAt.IsZero() {
		s.undoneAt = now
	}
	if now.Sub(s.undoneAt) < undoneFor {
		return nil
	}
	by := "a controller or a webhook"
	if w.Top != w.Ref {
		by = "its owner, " + w.Top.String()
	}
	return stuckOn(t, failure.Because(event.ReasonDrain,
		fmt.Sprintf("the restart of %s was undone, probably by %s, so pod %s is still on %s", w.Ref, by, pod.Name, pod.Node),
		"Give it a second replica, or accept the downtime and do not surge."))
}
