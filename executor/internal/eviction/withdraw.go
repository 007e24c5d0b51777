package eviction

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/wallclock"
)

// lookEvery is how often a withdrawn pod is looked up in the snapshot.
const lookEvery = 50 * time.Millisecond

// withdraw marks the pod not Ready, and waits for the proxies to catch up. No object says when they have.
//
// The kubelet puts Ready back every ten seconds, which is also what mends a pod whose drain was killed.
// The pod is then marked again and the delay starts over, up to twice its length in all.
func (c *Client) withdraw(ctx context.Context, pod *cluster.Pod, delay time.Duration) error {
	if err := c.write(ctx, c.markNotReady(pod)); err != nil {
		return err
	}
	end := wallclock.Now().Add(delay)
	latest := end.Add(delay)
	// Until the watch shows the patch, it shows the pod as it was.
	stale := pod.ReadyChanged
	for wallclock.Now().Before(end) {
		wallclock.Sleep(ctx, lookEvery)
		if ctx.Err() != nil {
			return apierrors.NewTooManyRequests("the run was interrupted", 0)
		}
		var seen *cluster.Pod
		c.view(func(s *cluster.Snapshot) { seen = s.Pod(pod.Namespace, pod.Name) })
		switch {
		case seen == nil || seen.UID != pod.UID || seen.Terminating:
			return nil
		case !seen.Ready:
			stale = seen.ReadyChanged
		case !seen.ReadyChanged.Equal(stale):
			if err := c.write(ctx, c.markNotReady(pod)); err != nil {
				return err
			}
			stale = seen.ReadyChanged
			end = slices.MinFunc([]time.Time{wallclock.Now().Add(delay), latest}, time.Time.Compare)
		}
	}
	return nil
}

// markNotReady also sets ContainersReady, which some load balancers' controllers go by.
func (c *Client) markNotReady(pod *cluster.Pod) func(context.Context) error {
	return func(ctx context.Context) error {
		return c.patchReadiness(ctx, pod, "", condition{
			Status: corev1.ConditionFalse, Reason: new(cluster.WithdrawnReason), Message: new("taintctl is about to evict this pod"), Since: metav1.NewTime(c.clock.Now()),
		})
	}
}

// putBack makes the pod Ready again, unless its kubelet has had a say since. If it fails, the kubelet does the same a little later.
func (c *Client) putBack(ctx context.Context, pod *cluster.Pod) {
	_ = retry.Attempt(ctx, func(ctx context.Context) error {
		found, err := c.api.CoreV1().Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
		if err != nil || found.DeletionTimestamp != nil || !cluster.MarkedWithdrawn(found) {
			return err
		}
		return c.patchReadiness(ctx, pod, found.ResourceVersion, condition{Status: corev1.ConditionTrue, Since: metav1.NewTime(pod.ReadyChanged)})
	})
}

// condition is a pod's condition as a patch has it, where null removes a field.
type condition struct {
	Type    corev1.PodConditionType `json:"type"`
	Status  corev1.ConditionStatus  `json:"status"`
	Reason  *string                 `json:"reason"`
	Message *string                 `json:"message"`
	Since   metav1.Time             `json:"lastTransitionTime"`
}

// patchReadiness is guarded by the pod's UID, and by the version unless that is empty.
func (c *Client) patchReadiness(ctx context.Context, pod *cluster.Pod, version string, ready condition) error {
	var patch struct {
		Metadata struct {
			UID             types.UID `json:"uid"`
			ResourceVersion string    `json:"resourceVersion,omitempty"`
		} `json:"metadata"`
		Status struct {
			Conditions []condition `json:"conditions"`
		} `json:"status"`
	}
	patch.Metadata.UID = pod.UID
	patch.Metadata.ResourceVersion = version
	for _, name := range []corev1.PodConditionType{corev1.PodReady, corev1.ContainersReady} {
		ready.Type = name
		patch.Status.Conditions = append(patch.Status.Conditions, ready)
	}
	data, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = c.api.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, data, metav1.PatchOptions{FieldManager: "taintctl"}, "status")
	return err
}
