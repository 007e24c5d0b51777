package audit

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// taintRole is what a taint key is for, by the conventions of Kubernetes and of managed clusters.
type taintRole int

const (
	// roleDedication keeps nodes for the workloads that ask for them. Any key without a convention is one.
	roleDedication taintRole = iota
	// roleDevice is a dedication to the pods that request a device. Add-ons tolerate it on clusters that have none.
	roleDevice
	// roleSystem keeps nodes for the cluster's own components.
	roleSystem
	// roleOptIn marks nodes that suit only some pods, such as spot nodes. A pod that tolerates it need not be meant for them.
	roleOptIn
	// roleCondition is written and removed by a controller as the node's state changes. It makes no pool.
	roleCondition
)

func roleOf(key string) taintRole {
	switch key {
	case "nvidia.com/gpu", "amd.com/gpu", "google.com/tpu", "aws.amazon.com/neuron":
		return roleDevice
	case "node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master", "node-role.kubernetes.io/controlplane",
		"node-role.kubernetes.io/etcd", "CriticalAddonsOnly", "components.gke.io/gke-managed-components":
		return roleSystem
	case "kubernetes.io/arch", "kubernetes.io/os", "node.kubernetes.io/os", "sandbox.gke.io/runtime", "virtual-kubelet.io/provider",
		"cloud.google.com/gke-spot", "cloud.google.com/gke-preemptible", "kubernetes.azure.com/scalesetpriority":
		return roleOptIn
	case "ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler", "cloud.google.com/impending-node-termination",
		// Fargate's own scheduler ignores the taint on its nodes, so no pod needs to tolerate it.
		"eks.amazonaws.com/compute-type":
		return roleCondition
	}
	switch prefix, name, _ := strings.Cut(key, "/"); prefix {
	case "node.kubernetes.io", "node.cloudprovider.kubernetes.io", "karpenter.sh", "node.cluster.x-k8s.io",
		"startup-taint.cluster-autoscaler.kubernetes.io", "aws-node-termination-handler":
		return roleCondition
	default:
		// Network and storage agents remove this from a new node once they run.
		if name == "agent-not-ready" {
			return roleCondition
		}
		return roleDedication
	}
}

// dedicates reports whether the role keeps nodes for some of the cluster's applications.
func (r taintRole) dedicates() bool { return r == roleDedication || r == roleDevice }

// successorOf returns the key that took the place of a deprecated one, or "".
func successorOf(key string) string {
	switch key {
	case "node-role.kubernetes.io/master":
		return "node-role.kubernetes.io/control-plane"
	case "node.alpha.kubernetes.io/notReady":
		return corev1.TaintNodeNotReady
	case "node.alpha.kubernetes.io/unreachable":
		return corev1.TaintNodeUnreachable
	case "node.kubernetes.io/out-of-disk":
		return corev1.TaintNodeDiskPressure
	}
	return ""
}
