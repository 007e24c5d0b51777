package conventions

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
)

// What Karpenter names.
const (
	// NodePoolGroup is the API group of NodePool.
	NodePoolGroup = "karpenter.sh"
	// NodePoolLabel names, on a node that Karpenter made, its NodePool.
	NodePoolLabel = "karpenter.sh/nodepool"
)

// What Cluster Autoscaler names, and goes by.
const (
	// AutoscalerStatus is its ConfigMap in kube-system.
	AutoscalerStatus = "cluster-autoscaler-status"
	// ScaleDownDisabled is the annotation that keeps it from deleting a node.
	ScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	// StatusTaintPrefix marks the taints that it leaves out of a pool's template.
	StatusTaintPrefix = "status-taint.cluster-autoscaler.kubernetes.io"
	// ExpendableBelow is the least priority of a pod that it adds a node for, by default.
	ExpendableBelow = -10
)

// StatusTaint reports whether the key is under StatusTaintPrefix.
func StatusTaint(key string) bool { return keyPrefix(key) == StatusTaintPrefix }

// IsAutoscaler reports whether the source of an event is a node autoscaler.
func IsAutoscaler(source string) bool {
	return strings.Contains(source, "cluster-autoscaler") || strings.Contains(source, "karpenter")
}

// NodePool is the part of Karpenter's NodePool that says which nodes it can make.
type NodePool struct {
	metav1.TypeMeta
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Template struct {
			Metadata struct {
				Labels map[string]string `json:"labels"`
			} `json:"metadata"`
			Spec struct {
				Taints       []corev1.Taint                   `json:"taints"`
				Requirements []corev1.NodeSelectorRequirement `json:"requirements"`
			} `json:"spec"`
		} `json:"template"`
		Limits corev1.ResourceList `json:"limits"`
		// Replicas is set for a pool of a fixed size.
		Replicas *int64 `json:"replicas"`
	} `json:"spec"`
	Status struct {
		Resources  corev1.ResourceList `json:"resources"`
		Conditions []metav1.Condition  `json:"conditions"`
	} `json:"status"`
}

// DeepCopyObject shares the maps and lists, which nothing changes.
func (p *NodePool) DeepCopyObject() runtime.Object { return new(*p) }

// SetByCloud reports whether a new node may get the label though its NodePool does not name it, as it does its zone and its kind of machine.
func SetByCloud(key string) bool {
	domain, name, _ := strings.Cut(key, "/")
	known := slices.ContainsFunc([]string{"kubernetes.", "k8s.", "karpenter.", "topology."}, func(part string) bool { return strings.Contains(domain, part) })
	return name != "" && (known || strings.HasPrefix(name, "instance-") || key == "eks.amazonaws.com/compute-type")
}

// NodeGroup is what Cluster Autoscaler says of a group. It does not say which nodes those are.
type NodeGroup struct {
	Name   string `json:"name"`
	Health struct {
		Target  int `json:"cloudProviderTarget"`
		MaxSize int `json:"maxSize"`
	} `json:"health"`
}

// NodeGroupsIn reads the ConfigMap AutoscalerStatus. Before 1.30 the status was prose, and it then has no groups.
func NodeGroupsIn(c *corev1.ConfigMap) []NodeGroup {
	var status struct {
		NodeGroups []NodeGroup `json:"nodeGroups"`
	}
	if yaml.Unmarshal([]byte(c.Data["status"]), &status) != nil {
		return nil
	}
	return status.NodeGroups
}
