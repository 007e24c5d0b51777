package harness

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Pods returns a workload's pods, terminating ones included, by name.
func (c *Cluster) Pods(workload string) []corev1.Pod {
	c.t.Helper()
	namespace, name := split(workload)
	return c.listPods(namespace, metav1.ListOptions{LabelSelector: appLabel + "=" + name})
}

// PodsOn returns the pods bound to a node, terminating ones included.
func (c *Cluster) PodsOn(node string) []corev1.Pod {
	c.t.Helper()
	return c.listPods(metav1.NamespaceAll, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
}

// WorkloadsOn returns the workloads that have a pod on any of the nodes, sorted.
func (c *Cluster) WorkloadsOn(nodes ...string) []string {
	c.t.Helper()
	var workloads []string
	for _, node := range nodes {
		for _, pod := range c.PodsOn(node) {
			workloads = append(workloads, WorkloadOf(&pod))
		}
	}
	slices.Sort(workloads)
	return slices.Compact(workloads)
}

func (c *Cluster) listPods(namespace string, options metav1.ListOptions) []corev1.Pod {
	c.t.Helper()
	list, err := c.Client.CoreV1().Pods(namespace).List(c.t.Context(), options)
	c.must(err)
	return list.Items
}

// ReadyOn returns the node of each Ready pod of a workload, sorted.
func (c *Cluster) ReadyOn(workload string) []string {
	c.t.Helper()
	var nodes []string
	for _, pod := range c.Pods(workload) {
		if PodReady(&pod) {
			nodes = append(nodes, pod.Spec.NodeName)
		}
	}
	slices.Sort(nodes)
	return nodes
}

// AwaitReady waits until a workload has exactly this many Ready pods.
func (c *Cluster) AwaitReady(workload string, want int) {
	c.t.Helper()
	Succeeds(c.t, fmt.Sprintf("waiting for %s to have %d Ready pods", workload, want), func() error {
		if len(c.ReadyOn(workload)) != want {
			return fmt.Errorf("it has: %s", describe(c.Pods(workload)))
		}
		return nil
	})
}

// AwaitUnschedulable waits until the scheduler has refused a pod of the workload, and returns it.
func (c *Cluster) AwaitUnschedulable(workload string) corev1.Pod {
	c.t.Helper()
	var refused corev1.Pod
	Succeeds(c.t, "waiting for the scheduler to refuse a pod of "+workload, func() error {
		pods := c.Pods(workload)
		for _, refused = range pods {
			if PodCondition(&refused, corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable {
				return nil
			}
		}
		return fmt.Errorf("it has: %s", describe(pods))
	})
	return refused
}

// DeletePod removes a pod at once, with no grace period.
func (c *Cluster) DeletePod(pod string) {
	c.t.Helper()
	namespace, name := split(pod)
	if err := c.Client.CoreV1().Pods(namespace).Delete(c.t.Context(), name, *metav1.NewDeleteOptions(0)); !apierrors.IsNotFound(err) {
		c.must(err)
	}
}

// FinishPod has the running pods of a Job, or a bare pod, succeed now.
func (c *Cluster) FinishPod(workload string) {
	c.t.Helper()
	c.needSandbox("finishing a pod")
	patch := []byte(`{"metadata":{"annotations":{"` + runAnnotation + `":"0"}}}`)
	for _, pod := range c.Pods(workload) {
		_, err := c.Client.CoreV1().Pods(pod.Namespace).Patch(c.t.Context(), pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		c.must(err)
	}
	c.AwaitReady(workload, 0)
}

// PodReady reports whether a pod serves: it is Ready and not terminating.
func PodReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && PodCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

// PodCondition returns a pod's condition of that type, or the zero value.
func PodCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

func describe(pods []corev1.Pod) string {
	if len(pods) == 0 {
		return "no pods"
	}
	var text strings.Builder
	for _, pod := range pods {
		fmt.Fprintf(&text, "\n  %s on %q: %s, ready %t %s",
			pod.Name, pod.Spec.NodeName, pod.Status.Phase, PodReady(&pod), PodCondition(&pod, corev1.PodScheduled).Message)
	}
	return text.String()
}

// AwaitAvailable waits until a workload has this many pods that have been Ready for minReady.
func (c *Cluster) AwaitAvailable(workload string, minReady time.Duration, want int) {
	c.t.Helper()
	c.Eventually("the pods of "+workload+" to be available", func() bool { return c.Now().Available(minReady, workload) == want })
}

// Now returns the pods as they are.
func (c *Cluster) Now() State {
	c.t.Helper()
	state := State{Seen: time.Now(), Pods: map[types.UID]*corev1.Pod{}}
	for _, pod := range c.listPods(metav1.NamespaceAll, metav1.ListOptions{}) {
		state.Pods[pod.UID] = &pod
	}
	return state
}

// FailPod has a pod cease to be Ready for good, with this reason, such as CrashLoopBackOff.
func (c *Cluster) FailPod(pod corev1.Pod, reason string) {
	c.t.Helper()
	c.needSandbox("failing a pod")
	pods := c.Client.CoreV1().Pods(pod.Namespace)
	_, err := pods.Patch(c.t.Context(), pod.Name, types.MergePatchType, []byte(`{"metadata":{"annotations":{"sandbox/ready-on":""}}}`), metav1.PatchOptions{})
	c.must(err)
	_, err = pods.Patch(c.t.Context(), pod.Name, types.StrategicMergePatchType, fmt.Appendf(nil, `{"status":{
		"conditions":[{"type":"Ready","status":"False","reason":"ContainersNotReady","lastTransitionTime":%q}],
		"containerStatuses":[{"name":"main","ready":false,"state":{"waiting":{"reason":%q}}}]}}`,
		time.Now().UTC().Format(time.RFC3339), reason), metav1.PatchOptions{}, "status")
	c.must(err)
}

// LetStart lifts [ReadyOnlyOn] from the pods that a workload has now. It does not wait.
func (c *Cluster) LetStart(workload string) {
	c.t.Helper()
	patch := []byte(`{"metadata":{"annotations":{"sandbox/ready-on":null}}}`)
	for _, pod := range c.Pods(workload) {
		if pod.Status.Phase != corev1.PodPending {
			continue
		}
		_, err := c.Client.CoreV1().Pods(pod.Namespace).Patch(c.t.Context(), pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		if !apierrors.IsNotFound(err) {
			c.must(err)
		}
	}
}

// RunUnready has a pod that [ReadyOnlyOn] keeps Pending run without becoming Ready, as a standby does.
func (c *Cluster) RunUnready(pod corev1.Pod) {
	c.t.Helper()
	patch := fmt.Appendf(nil, `{"status":{"phase":"Running",
		"conditions":[{"type":"Ready","status":"False","reason":"ContainersNotReady","lastTransitionTime":%[1]q}],
		"containerStatuses":[{"name":"main","ready":false,"state":{"running":{"startedAt":%[1]q}}}]}}`, time.Now().UTC().Format(time.RFC3339))
	_, err := c.Client.CoreV1().Pods(pod.Namespace).Patch(c.t.Context(), pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	c.must(err)
}
