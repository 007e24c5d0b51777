package drain

import (
	"context"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/cluster"
)

// evict asks the eviction API, which keeps the pod's budget.
type evict struct{}

func (evict) wait(*task) (event.Wait, bool)                    { return event.Wait{}, false }
func (evict) review(*task, *cluster.Snapshot, time.Time) error { return nil }

// request pins the eviction to the pod's UID: a StatefulSet's replacement has the same name.
func (evict) request(t *task, _ *cluster.Snapshot) request {
	pod, grace := t.pod(), t.move.GracePeriod
	return func(ctx context.Context, api kubernetes.Interface) error {
		options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}}
		if grace != nil {
			// Zero would be a forced delete, which drops the pod's name while it may still be running.
			options.GracePeriodSeconds = new(max(1, int64((*grace+time.Second-1)/time.Second)))
		}
		return api.PolicyV1().RESTClient().Post().
			AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
			Body(&policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, DeleteOptions: options}).
			MaxRetries(0).Do(ctx).Error()
	}
}
