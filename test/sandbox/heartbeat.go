package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"
)

const (
	// bootAnnotation, on a node's Lease, holds the boot ID under which the node's pods last started.
	// Only such Leases are renewed, so thousands of nodes without one cost nothing.
	bootAnnotation = "sandbox/boot-id"
	// staleStatus is how long pods keep their old status once their node's new boot ID has been noticed.
	staleStatus = 700 * time.Millisecond
)

// heartbeats does the part of a simulated kubelet that spans objects, which kwok's stages cannot:
// it renews a node's Lease while the node is up, and restarts its pods after a reboot.
type heartbeats struct {
	core   coreclient.CoreV1Interface
	leases coordinationclient.LeaseInterface
	// staggered spreads the renewals over the period, as kubelets that started at different times do.
	staggered bool
}

// run outlasts every error, as a kubelet does: tests delete nodes and stop the API server.
func (h heartbeats) run(ctx context.Context, period time.Duration) {
	for tick := time.Tick(period); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		leases, err := h.leases.List(ctx, metav1.ListOptions{})
		if err != nil {
			continue
		}
		began := time.Now()
		for i, lease := range leases.Items {
			if h.staggered {
				time.Sleep(time.Until(began.Add(period * time.Duration(i) / time.Duration(len(leases.Items)))))
			}
			if metav1.HasAnnotation(lease.ObjectMeta, bootAnnotation) {
				_ = h.beat(ctx, &lease)
			}
		}
	}
}

func (h heartbeats) beat(ctx context.Context, lease *coordinationv1.Lease) error {
	// The time is taken first, so that no renewal is dated after the kubelet's death.
	lease.Spec.RenewTime = new(metav1.NowMicro())
	node, err := h.core.Nodes().Get(ctx, lease.Name, metav1.GetOptions{})
	if err != nil || node.Labels["sandbox/kubelet"] == "dead" || metav1.HasAnnotation(node.ObjectMeta, "sandbox/reboot-seconds") || !nodeReady(node) {
		return err
	}
	survivors := &corev1.PodList{}
	if bootID := node.Status.NodeInfo.BootID; lease.Annotations[bootAnnotation] != bootID {
		lease.Annotations[bootAnnotation] = bootID
		running := metav1.ListOptions{FieldSelector: "status.phase=Running,spec.nodeName=" + node.Name}
		survivors, err = h.core.Pods(metav1.NamespaceAll).List(ctx, running)
		if err != nil {
			return err
		}
	}
	if _, err := h.leases.Update(ctx, lease, metav1.UpdateOptions{}); err != nil {
		return err
	}
	for _, pod := range survivors.Items {
		time.AfterFunc(staleStatus, func() {
			_ = retry.RetryOnConflict(retry.DefaultBackoff, func() error { return h.restart(ctx, pod.Namespace, pod.Name, pod.UID) })
		})
	}
	return nil
}

// restart leaves a pod running anew and not Ready. The stage pod-starts takes it from there.
func (h heartbeats) restart(ctx context.Context, namespace, name string, uid types.UID) error {
	pod, err := h.core.Pods(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil || pod.UID != uid || pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil {
		return err
	}
	now := metav1.Now()
	for i, condition := range pod.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && (condition.Type == corev1.PodReady || condition.Type == corev1.ContainersReady) {
			pod.Status.Conditions[i] = corev1.PodCondition{Type: condition.Type, Status: corev1.ConditionFalse, LastTransitionTime: now}
		}
	}
	for i := range pod.Status.ContainerStatuses {
		container := &pod.Status.ContainerStatuses[i]
		container.Ready = false
		container.RestartCount++
		container.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}}
	}
	if _, err := h.core.Pods(namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{}); err != nil {
		return fmt.Errorf("restarting pod %s: %w", name, err)
	}
	return nil
}

func nodeReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}
