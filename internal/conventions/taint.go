package conventions

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// TaintRole is what a taint key is for, by the conventions of Kubernetes and of managed clusters.
type TaintRole int

const (
	// RoleDedication keeps nodes for the workloads that ask for them. Any key without a convention is one.
	RoleDedication TaintRole = iota
	// RoleDevice is a dedication to the pods that request a device. Add-ons tolerate it on clusters that have none.
	RoleDevice
	// RoleSystem keeps nodes for the cluster's own components.
	RoleSystem
	// RoleOptIn marks nodes that suit only some pods, such as spot nodes. A pod that tolerates it need not be meant for them.
	RoleOptIn
	// RoleCondition is written and removed by a controller as the node's state changes. It makes no pool.
	RoleCondition
)

// RoleOfTaint returns the role of a taint key.
func RoleOfTaint(key string) TaintRole {
	switch key {
	case "nvidia.com/gpu", "amd.com/gpu", "google.com/tpu", "aws.amazon.com/neuron":
		return RoleDevice
	case "node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master", "node-role.kubernetes.io/controlplane",
		"node-role.kubernetes.io/etcd", "CriticalAddonsOnly", "components.gke.io/gke-managed-components":
		return RoleSystem
	case "kubernetes.io/arch", "kubernetes.io/os", "node.kubernetes.io/os", "sandbox.gke.io/runtime", "virtual-kubelet.io/provider",
		"cloud.google.com/gke-spot", "cloud.google.com/gke-preemptible", "kubernetes.azure.com/scalesetpriority":
		return RoleOptIn
	case "ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler", "cloud.google.com/impending-node-termination",
		// Fargate's own scheduler ignores the taint on its nodes, so no pod needs to tolerate it.
		"eks.amazonaws.com/compute-type":
		return RoleCondition
	}
	switch prefix, name, _ := strings.Cut(key, "/"); prefix {
	case "node.kubernetes.io", "node.cloudprovider.kubernetes.io", "karpenter.sh", "node.cluster.x-k8s.io",
		"startup-taint.cluster-autoscaler.kubernetes.io", "aws-node-termination-handler":
		return RoleCondition
	default:
		// Network and storage agents remove this from a new node once they run.
		if name == "agent-not-ready" {
			return RoleCondition
		}
		return RoleDedication
	}
}

// Dedicates reports whether the role keeps nodes for some of the cluster's applications.
func (r TaintRole) Dedicates() bool { return r == RoleDedication || r == RoleDevice }

// SuccessorOf returns the key that took the place of a deprecated one, or "".
func SuccessorOf(key string) string {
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

// BuiltInTaint recognises the keys of Kubernetes' own taints: those for a node's conditions, its cordon, and out-of-service.
func BuiltInTaint(key string) bool { return strings.HasPrefix(key, "node.kubernetes.io/") }

// WarnsOfShutdown recognises the taints by which a cloud or its termination handler says that the machine is going.
func WarnsOfShutdown(t corev1.Taint) bool {
	return t.Key == "node.cloudprovider.kubernetes.io/shutdown" || t.Key == "cloud.google.com/impending-node-termination" ||
		strings.HasPrefix(t.Key, "aws-node-termination-handler/")
}

// AnnouncesRemoval recognises the taints by which an autoscaler says that it is deleting the node.
func AnnouncesRemoval(t corev1.Taint) bool {
	return t.Key == "ToBeDeletedByClusterAutoscaler" || t.Key == "karpenter.sh/disrupted"
}

// StartupTaint recognises the keys that Kubernetes, a cloud or an autoscaler takes off a new node once it can run pods.
func StartupTaint(key string) bool {
	return strings.HasPrefix(key, "node.") || key == "karpenter.sh/unregistered"
}
