package conventions

import (
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// NamesPool reports whether a node label says which group of like nodes it was made in,
// as cloud.google.com/gke-nodepool, eks.amazonaws.com/nodegroup and a plain "pool" do.
func NamesPool(label string) bool {
	name := strings.TrimSuffix(strings.ToLower(path.Base(label)), "-name")
	return slices.ContainsFunc([]string{"pool", "nodegroup", "node-group", "instancegroup"},
		func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// PoolOf names the node's pool, or is empty.
func PoolOf(node *corev1.Node) string {
	for _, key := range slices.Sorted(maps.Keys(node.Labels)) {
		if NamesPool(key) {
			return node.Labels[key]
		}
	}
	return ""
}

// PoolProvider is a service that makes nodes from a template.
type PoolProvider struct {
	// Label names the pool on its nodes, and Noun is what a message calls one.
	Label, Noun string
	// Setting is where the template keeps its taints.
	Setting string
	// CopiesNodes says that Cluster Autoscaler scales it, and so learns a pool's taints from a live node.
	CopiesNodes bool
}

// PoolProviders lists those that are known. Of two whose labels a node has, the first made it.
func PoolProviders() []PoolProvider {
	return []PoolProvider{
		{NodePoolLabel, "Karpenter NodePool", "spec.template.spec.taints of the NodePool", false},
		{"eks.amazonaws.com/nodegroup", "EKS node group", "the node group (aws eks update-nodegroup-config --taints)", true},
		{"alpha.eksctl.io/nodegroup-name", "eksctl node group", "taints of the node group in its ClusterConfig", true},
		{"cloud.google.com/gke-nodepool", "GKE node pool", "the node pool (gcloud container node-pools update --node-taints)", true},
		{"kubernetes.azure.com/agentpool", "AKS node pool", "the node pool (az aks nodepool update --node-taints)", true},
		{"doks.digitalocean.com/node-pool", "DigitalOcean node pool", "the node pool (doctl kubernetes cluster node-pool update --taint)", true},
		{"kops.k8s.io/instancegroup", "kOps instance group", "spec.taints of the InstanceGroup", true},
	}
}

// Spot reports whether the node's labels say that its cloud may take it back at any time.
func Spot(node *corev1.Node) bool {
	for _, label := range [...]struct{ key, value string }{
		{"karpenter.sh/capacity-type", "spot"},
		{"eks.amazonaws.com/capacityType", "spot"},
		{"node.kubernetes.io/lifecycle", "spot"},
		{"cloud.google.com/gke-spot", "true"},
		{"cloud.google.com/gke-preemptible", "true"},
		{"cloud.google.com/gke-provisioning", "spot"},
		{"kubernetes.azure.com/scalesetpriority", "spot"},
		{"kubernetes.azure.com/priority", "spot"},
	} {
		if strings.EqualFold(node.Labels[label.key], label.value) {
			return true
		}
	}
	return false
}
