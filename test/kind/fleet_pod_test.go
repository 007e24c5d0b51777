package kind_test

import (
	"context"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

const hookLabel = "taintctl/hook-of"

// endHookPods ends each one that a simulated kubelet has started, with the code that result gives. Below zero, it runs on.
func endHookPods(c *h.Cluster, result func(corev1.Pod) (code int32, reboots bool)) {
	c.Reconcile(func(ctx context.Context) {
		pods, err := c.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{LabelSelector: hookLabel, FieldSelector: "status.phase=Running"})
		if err != nil {
			return
		}
		for _, pod := range pods.Items {
			code, reboots := result(pod)
			pod.Status.Phase = corev1.PodFailed
			if code < 0 {
				continue
			} else if code == 0 {
				pod.Status.Phase = corev1.PodSucceeded
			}
			pod.Status.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}}
			if _, err := c.Client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, &pod, metav1.UpdateOptions{}); err == nil && reboots {
				reboot := []byte(`{"metadata":{"annotations":{"sandbox/reboot-seconds":"1"}}}`)
				_, _ = c.Client.CoreV1().Nodes().Patch(ctx, pod.Spec.NodeName, types.MergePatchType, reboot, metav1.PatchOptions{})
			}
		}
	})
}

func hookPods(c *h.Cluster) string {
	return c.Kubectl("get", "pods", "--all-namespaces", "--selector", hookLabel, "-o", "name")
}

const onNodeSteps = "{drain: {evict: all}}, {run: {image: tools, command: [patch]}}, untaint"

func TestAPodThatAKilledRunLeftGoesBeforeTheHookRunsAgain(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	var code atomic.Int32
	code.Store(-1)
	endHookPods(c, func(corev1.Pod) (int32, bool) { return code.Load(), false })
	plan, found := planForN1(c, onNodeSteps), c.NodeStates()

	run := c.Start("rollout", plan, "--yes")
	run.Await("its pod", func() bool { return hookPods(c) != "" })
	run.Kill()
	left := hookPods(c)
	dropLease(c)
	c.Run("rollout", plan, "--yes").ExpectExit(5).ExpectOutput("--retry-hooks")
	h.Equal(t, "pods while nobody has asked for a retry", hookPods(c), left)

	seen := c.Observe()
	run = c.Start("rollout", plan, "--yes", "--retry-hooks")
	run.Await("a new pod", func() bool { return hookPods(c) != "" && hookPods(c) != left })
	code.Store(3)
	run.Wait().ExpectExit(5).ExpectOutput("hook patch failed on n1: exit status 3")
	seen.Replay(func(s h.State) {
		if len(s.Pods) > 1 {
			t.Errorf("%d pods ran at once", len(s.Pods))
		}
	})
	c.ExpectTaints("n1", maintenanceTaint)

	code.Store(0)
	c.Run("rollout", plan, "--yes", "--retry-hooks").ExpectExit(0)
	h.Equal(t, "pods left", hookPods(c), "")
	c.ExpectNodeStates(found)
}

func TestANamespaceThatAdmitsNoPrivilegedPodBlocksBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Namespace("ops")
	c.Kubectl("label", "namespace", "ops", "pod-security.kubernetes.io/enforce=baseline")

	c.Run("rollout", planForN1(c, onNodeSteps), "--yes", "--state-namespace", "ops").ExpectExit(3).ExpectOutput("forbidden", "PodSecurity", "--state-namespace")
	c.ExpectNoWrites()
}
