// Package placeholder creates and deletes a plan's placeholder pods. They are the only pods that taintctl deletes.
package placeholder

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/executor/internal/lease"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/retry"
)

// Client writes for the holder of the plan's lock. The snapshot shows each write once it has returned.
type Client struct {
	Plan    string
	API     kubernetes.Interface
	Retry   *retry.Policy
	Lock    *lease.Lock
	Cluster *live.Watcher

	// namespaces has those that this process has written to.
	namespaces []string
}

// Of lists the placeholders of the named plan.
func Of(s *cluster.Snapshot, plan string) []*cluster.Pod {
	return slices.DeleteFunc(s.Placeholders(), func(pod *cluster.Pod) bool { return pod.Labels[cluster.PlaceholderOf] != plan })
}

// Create makes those of the pods that do not exist.
func (c *Client) Create(ctx context.Context, pods []*corev1.Pod) error {
	var writes []func(context.Context) error
	for _, pod := range pods {
		c.use(pod.Namespace)
		writes = append(writes, func(ctx context.Context) error {
			_, err := c.API.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{FieldManager: "taintctl"})
			if err != nil && !apierrors.IsAlreadyExists(err) {
				return fmt.Errorf("creating a placeholder pod in %s: %w", pod.Namespace, err)
			}
			return nil
		})
	}
	return c.write(ctx, writes)
}

// Delete removes the pods at once.
func (c *Client) Delete(ctx context.Context, pods []*cluster.Pod) error {
	var writes []func(context.Context) error
	for _, pod := range pods {
		c.use(pod.Namespace)
		writes = append(writes, func(ctx context.Context) error {
			err := c.API.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))
			if err != nil && !apierrors.IsNotFound(err) {
				return fmt.Errorf("deleting the placeholder pod %s: %w", pod.ID(), err)
			}
			return nil
		})
	}
	return c.write(ctx, writes)
}

// Clear deletes all of the plan's placeholders, whichever process made them, and says how many there were.
func (c *Client) Clear(ctx context.Context) (int, error) {
	// A create whose reply was lost may have taken effect.
	if err := c.sync(ctx); err != nil {
		return 0, err
	}
	var pods []*cluster.Pod
	c.Cluster.View(func(snapshot *cluster.Snapshot) { pods = Of(snapshot, c.Plan) })
	err := c.Delete(ctx, pods)
	if err == nil {
		c.namespaces = nil
	}
	return len(pods), err
}

func (c *Client) use(namespace string) {
	if !slices.Contains(c.namespaces, namespace) {
		c.namespaces = append(c.namespaces, namespace)
	}
}

func (c *Client) write(ctx context.Context, writes []func(context.Context) error) error {
	if len(writes) == 0 {
		return nil
	}
	var g errgroup.Group
	g.SetLimit(retry.MaxInFlight)
	for _, write := range writes {
		g.Go(func() error { return c.Lock.Write(ctx, c.Retry.Deadline(), write) })
	}
	if err := g.Wait(); err != nil {
		return err
	}
	return c.sync(ctx)
}

func (c *Client) sync(ctx context.Context) error {
	if len(c.namespaces) == 0 {
		return nil
	}
	return c.Retry.Until(ctx, c.Retry.Deadline(), func() error { return c.Cluster.Sync(ctx, live.Scope{PodsIn: c.namespaces}) })
}
