package main

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

const pageSize = 500

// slimPod is what scheduling depends on.
type slimPod struct {
	namespace, name, node string
	labels, selector      map[string]string
	owners                []metav1.OwnerReference
	tolerations           []corev1.Toleration
	affinity              *corev1.Affinity
	spread                []corev1.TopologySpreadConstraint
	milliCPU, memory      int64
}

// read lists the nodes and the pods, and none of the workloads, budgets and volumes that a check needs as well.
func read(ctx context.Context, client kubernetes.Interface) error {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var pods []slimPod
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := client.CoreV1().Pods("").List(ctx, options)
		if err != nil {
			return err
		}
		for i := range page.Items {
			pods = append(pods, slim(&page.Items[i]))
		}
		options.Continue = page.Continue
		if page.Continue == "" {
			fmt.Printf("%d nodes, %d pods\n", len(nodes.Items), len(pods))
			return nil
		}
	}
}

func slim(pod *corev1.Pod) slimPod {
	kept := slimPod{
		namespace: pod.Namespace, name: pod.Name, node: pod.Spec.NodeName, labels: pod.Labels, selector: pod.Spec.NodeSelector,
		owners: pod.OwnerReferences, tolerations: pod.Spec.Tolerations, affinity: pod.Spec.Affinity, spread: pod.Spec.TopologySpreadConstraints,
	}
	for _, container := range pod.Spec.Containers {
		kept.milliCPU += container.Resources.Requests.Cpu().MilliValue()
		kept.memory += container.Resources.Requests.Memory().Value()
	}
	return kept
}
