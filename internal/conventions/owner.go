package conventions

import "strings"

// TaintKeyOwner names the controller that manages a taint key, or is empty.
func TaintKeyOwner(key string) string {
	if key == "ToBeDeletedByClusterAutoscaler" || key == "DeletionCandidateOfClusterAutoscaler" {
		return "Cluster Autoscaler"
	}
	switch keyPrefix(key) {
	case "node.kubernetes.io", "node.cloudprovider.kubernetes.io":
		return "Kubernetes"
	case "karpenter.sh":
		return "Karpenter"
	case "node.cluster.x-k8s.io":
		return "Cluster API"
	}
	return ""
}

// LabelKeyOwner is TaintKeyOwner for labels. Kubernetes leaves node-role.kubernetes.io
// and node-restriction.kubernetes.io to a cluster's operators, so they are not among its own.
func LabelKeyOwner(key string) string {
	switch keyPrefix(key) {
	case "kubernetes.io", "k8s.io", "beta.kubernetes.io", "topology.kubernetes.io", "failure-domain.beta.kubernetes.io", "kubelet.kubernetes.io":
		return "Kubernetes"
	case "cluster-autoscaler.kubernetes.io":
		return "Cluster Autoscaler"
	}
	return TaintKeyOwner(key)
}

// keyPrefix is the part of a key before its slash. It is empty if there is no slash.
func keyPrefix(key string) string {
	prefix, _, found := strings.Cut(key, "/")
	if !found {
		return ""
	}
	return prefix
}
