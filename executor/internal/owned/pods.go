package owned

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/lease"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/retry"
)

// podWriter creates and deletes a plan's own pods. They are the only pods that taintctl deletes.
type podWriter struct {
	plan    string
	api     kubernetes.Interface
	retry   *retry.Policy
	lock    *lease.Lock
	cluster *live.Watcher
	emit    func(event.Data)
}

// create succeeds if the pod is there already: an earlier try may have lost its reply.
func (w podWriter) create(ctx context.Context, pod *corev1.Pod) error {
	return w.lock.Write(ctx, w.retry.Deadline(), func(ctx context.Context) error {
		_, err := w.api.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{FieldManager: "taintctl"})
		if apierrors.IsAlreadyExists(err) {
			return nil
		}
		return err
	})
}

// delete succeeds if the pod is gone already.
func (w podWriter) delete(ctx context.Context, namespace, name string, options metav1.DeleteOptions) error {
	return w.lock.Write(ctx, w.retry.Deadline(), func(ctx context.Context) error {
		err := w.api.CoreV1().Pods(namespace).Delete(ctx, name, options)
		if apierrors.IsNotFound(err) {
			return nil
		}
		return err
	})
}

// sync returns once the snapshot is as new as the API server for the scope. With no namespace of pods in it, there is nothing to read.
func (w podWriter) sync(ctx context.Context, scope live.Scope) error {
	if len(scope.PodsIn) == 0 {
		return nil
	}
	return w.retry.Until(ctx, w.retry.Deadline(), func() error { return w.cluster.Sync(ctx, scope) })
}
