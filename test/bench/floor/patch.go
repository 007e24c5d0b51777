package main

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

// patch drains, reboots and untaints one batch of nodes after another. It gives a node back as soon as that is Ready with a new boot ID.
func patch(ctx context.Context, client kubernetes.Interface, reboot string, selectors []string) error {
	var batches [][]corev1.Node
	for _, selector := range selectors {
		nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: selector})
		if err != nil {
			return err
		}
		batches = append(batches, nodes.Items)
	}
	if err := taint(ctx, client, slices.Concat(batches...), corev1.TaintEffectPreferNoSchedule); err != nil {
		return err
	}
	for _, batch := range batches {
		if err := drain(ctx, client, batch, len(batch)); err != nil {
			return err
		}
		var group errgroup.Group
		for _, node := range batch {
			group.Go(func() error { return rebootNode(ctx, client, reboot, node) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		if err := setTaints(ctx, client, batch); err != nil {
			return err
		}
	}
	return nil
}

func rebootNode(ctx context.Context, client kubernetes.Interface, program string, before corev1.Node) error {
	cmd := exec.CommandContext(ctx, program)
	cmd.Env = append(os.Environ(), "TAINTCTL_NODE="+before.Name)
	if err := cmd.Run(); err != nil {
		return err
	}
	return wait.PollUntilContextCancel(ctx, 100*time.Millisecond, false, func(ctx context.Context) (bool, error) {
		node, err := client.CoreV1().Nodes().Get(ctx, before.Name, metav1.GetOptions{})
		return err == nil && node.Status.NodeInfo.BootID != before.Status.NodeInfo.BootID && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}), err
	})
}
