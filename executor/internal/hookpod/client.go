package hookpod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/lease"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/process"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// readEvery is how often a pod is read. The snapshot does not keep exit codes.
const readEvery = 500 * time.Millisecond

// Client runs pods for the holder of the plan's lock.
type Client struct {
	Plan, Namespace string
	API             kubernetes.Interface
	Retry           *retry.Policy
	Lock            *lease.Lock
	Cluster         *live.Watcher
	Emit            func(event.Data)
}

// Run runs the program on the node until it or ctx ends, and then removes the pod. It returns the last lines of output.
func (c *Client) Run(ctx context.Context, node string, program plan.Program, takesDown bool, line func(string)) (tail []string, err error) {
	if err := c.awaitEarlier(ctx, node); err != nil {
		return nil, err
	}
	pod, seen := New(c.Namespace, c.Plan, node, program), progress{}
	defer func() { c.remove(context.WithoutCancel(ctx), pod.Name, seen.ended) }()
	if err := c.Lock.Write(ctx, c.Retry.Deadline(), func(ctx context.Context) error {
		_, err := c.API.CoreV1().Pods(c.Namespace).Create(ctx, pod, metav1.CreateOptions{FieldManager: "taintctl"})
		if apierrors.IsAlreadyExists(err) {
			return nil
		}
		return err
	}); err != nil {
		return nil, fmt.Errorf("creating its pod: %w", err)
	}

	out := &process.Lines{Each: line}
	log := &logFollower{pods: c.API.CoreV1().Pods(c.Namespace), name: pod.Name, out: out}
	for startBy := c.Retry.Deadline(); !seen.ended && ctx.Err() == nil; {
		wallclock.Sleep(ctx, readEvery)
		// The API server may be on the very node that reboots.
		switch now, err := c.get(ctx, pod.Name); {
		case err == nil:
			seen = seen.after(now, takesDown)
		case c.Retry.Classify(err) == retry.Refused && ctx.Err() == nil:
			_ = log.stop(0) // The refusal says more.
			return out.Tail(), fmt.Errorf("reading its pod: %w", err)
		}
		// A reboot can come before the kubelet has told of the start.
		if seen.started {
			log.start(ctx)
		} else if !seen.ended && wallclock.Now().After(startBy) && (!takesDown || seen.refused) {
			return nil, errors.New("its pod did not start: " + cmp.Or(seen.waiting, "the kubelet has said nothing of it"))
		}
	}
	if err := log.stop(graceSeconds * time.Second); err != nil && ctx.Err() == nil {
		c.Emit(event.Notice{Reason: event.ReasonHook, Message: fmt.Sprintf("the output of the command on %s may not be whole: %v", node, err)})
	}
	return out.Tail(), cmp.Or(context.Cause(ctx), seen.err)
}

// get returns nil for a pod that is gone.
func (c *Client) get(ctx context.Context, name string) (pod *corev1.Pod, err error) {
	err = retry.Attempt(ctx, func(ctx context.Context) (err error) {
		pod, err = c.API.CoreV1().Pods(c.Namespace).Get(ctx, name, metav1.GetOptions{})
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return pod, err
}

// awaitEarlier sees that no pod of a process that was killed is still at work on the node.
func (c *Client) awaitEarlier(ctx context.Context, node string) error {
	for _, pod := range c.left() {
		if pod.Node != node {
			continue
		}
		for c.remove(ctx, pod.Name, pod.Finished()); ctx.Err() == nil; wallclock.Sleep(ctx, readEvery) {
			if now, err := c.get(ctx, pod.Name); err == nil && now == nil {
				break
			}
		}
	}
	return context.Cause(ctx)
}

// Clear removes the plan's pods, whichever process made them.
func (c *Client) Clear(ctx context.Context) {
	for _, pod := range c.left() {
		c.remove(ctx, pod.Name, pod.Finished())
	}
}

func (c *Client) left() (pods []*cluster.Pod) {
	c.Cluster.View(func(snapshot *cluster.Snapshot) {
		for pod := range snapshot.Pods() {
			if pod.Namespace == c.Namespace && pod.Labels[cluster.HookOf] == c.Plan && pod.Helper() {
				pods = append(pods, pod)
			}
		}
	})
	return pods
}

// remove needs no word from the kubelet, whose node may be down, for a pod that has ended.
func (c *Client) remove(ctx context.Context, name string, ended bool) {
	options := metav1.DeleteOptions{}
	if ended {
		options = *metav1.NewDeleteOptions(0)
	}
	err := c.Lock.Write(ctx, c.Retry.Deadline(), func(ctx context.Context) error { return c.API.CoreV1().Pods(c.Namespace).Delete(ctx, name, options) })
	if err != nil && !apierrors.IsNotFound(err) {
		c.Emit(event.Notice{Reason: event.ReasonHook, Message: fmt.Sprintf("a privileged pod may be left (%v); to remove it: %s", err,
			words.Shell("kubectl", "delete", "pod", "--namespace", c.Namespace, name))})
	}
}
