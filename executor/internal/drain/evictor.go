package drain

import (
	"context"
	"fmt"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/executor/internal/lease"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/retry"
)

// Evictor sends the requests that move pods, in the background, each once.
type Evictor struct {
	API   kubernetes.Interface
	Retry *retry.Policy
	Lock  *lease.Lock

	sending sync.WaitGroup
	mu      sync.Mutex
	replies []reply
}

type reply struct {
	eviction *eviction
	err      error
	class    retry.Class
	// generation is the Deployment's after a restart.
	generation int64
}

// send asks for the pod to be moved, and calls onReply once there is a reply to take. A surge is stamped with the given time.
func (v *Evictor) send(ctx context.Context, e *eviction, stamp time.Time, onReply func()) {
	pod, workload, fate := e.pod, e.workload.Ref, e.fate
	v.sending.Go(func() {
		r := reply{eviction: e}
		if r.err = retry.Attempt(ctx, func(ctx context.Context) (err error) {
			switch {
			case !v.Lock.Valid():
				// The round decided on what it saw under the lock. That has lapsed, so it must decide again.
				return apierrors.NewTooManyRequests("the lock has not been renewed", 0)
			case fate.Surge:
				r.generation, err = v.restart(ctx, workload, stamp)
				return err
			}
			return v.evict(ctx, pod, fate.GracePeriod)
		}); r.err != nil {
			r.class = v.Retry.Classify(r.err)
		}
		v.mu.Lock()
		defer v.mu.Unlock()
		v.replies = append(v.replies, r)
		onReply()
	})
}

func (v *Evictor) takeReplies() (replies []reply) {
	v.mu.Lock()
	defer v.mu.Unlock()
	replies, v.replies = v.replies, nil
	return replies
}

// evict pins the eviction to the pod's UID: a StatefulSet's replacement has the same name.
func (v *Evictor) evict(ctx context.Context, pod *cluster.Pod, grace *time.Duration) error {
	options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}}
	if grace != nil {
		// Zero would be a forced delete, which drops the pod's name while it may still be running.
		options.GracePeriodSeconds = new(max(1, int64((*grace+time.Second-1)/time.Second)))
	}
	return v.API.PolicyV1().RESTClient().Post().
		AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		Body(&policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, DeleteOptions: options}).
		MaxRetries(0).Do(ctx).Error()
}

// restart does what kubectl rollout restart does. A repeat carries the same stamp, so it makes no second revision.
func (v *Evictor) restart(ctx context.Context, deployment cluster.Ref, stamp time.Time) (generation int64, err error) {
	patch := fmt.Appendf(nil, `{"spec":{"template":{"metadata":{"annotations":{%q:%q}}}}}`, cluster.RestartedAt, stamp.UTC().Format(time.RFC3339Nano))
	var patched appsv1.Deployment
	err = v.API.AppsV1().RESTClient().Patch(types.MergePatchType).
		Namespace(deployment.Namespace).Resource("deployments").Name(deployment.Name).
		Param("fieldManager", "taintctl").Body(patch).MaxRetries(0).Do(ctx).Into(&patched)
	return patched.Generation, err
}
