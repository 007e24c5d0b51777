package cluster

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
)

// NodePoolLabel names, on a node that Karpenter made, its NodePool.
const NodePoolLabel = "karpenter.sh/nodepool"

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

func trimNodePool(p *NodePool) *NodePool {
	return &NodePool{ObjectMeta: metav1.ObjectMeta{Name: p.Name, DeletionTimestamp: p.DeletionTimestamp}, Spec: p.Spec, Status: p.Status}
}

// NodePools lists Karpenter's, by name.
func (s *Snapshot) NodePools() []*NodePool {
	return slices.SortedFunc(maps.Values(s.nodePools.items), func(a, b *NodePool) int { return cmp.Compare(a.Name, b.Name) })
}

// AutoscalerStatus names the one ConfigMap that a snapshot keeps, in kube-system.
const AutoscalerStatus = "cluster-autoscaler-status"

// NodeGroup is what Cluster Autoscaler says of a group. It does not say which nodes those are.
type NodeGroup struct {
	Name   string `json:"name"`
	Health struct {
		Target  int `json:"cloudProviderTarget"`
		MaxSize int `json:"maxSize"`
	} `json:"health"`
}

type autoscalerStatus struct {
	NodeGroups []NodeGroup `json:"nodeGroups"`
}

func trimAutoscalerStatus(c *corev1.ConfigMap) *autoscalerStatus {
	if c.Namespace != metav1.NamespaceSystem || c.Name != AutoscalerStatus {
		return nil
	}
	var status autoscalerStatus
	// Before 1.30 the status was prose. It then says only that there is an autoscaler.
	if yaml.Unmarshal([]byte(c.Data["status"]), &status) != nil {
		return &autoscalerStatus{}
	}
	return &status
}

// NodeGroups returns Cluster Autoscaler's groups, and whether it has left a status at all.
func (s *Snapshot) NodeGroups() (groups []NodeGroup, present bool) {
	status := s.autoscaler.items[Key{metav1.NamespaceSystem, AutoscalerStatus}]
	if status == nil {
		return nil, false
	}
	return status.NodeGroups, true
}

// The labels of a placeholder: a pod that a drain makes so that an autoscaler adds a node.
const (
	// PlaceholderOf names its plan, and PlaceholderFor has the UID of the pod that it keeps room for.
	PlaceholderOf  = "taintctl/placeholder-of"
	PlaceholderFor = "taintctl/placeholder-for"
)

// Placeholder reports whether a drain has made the pod.
func (p *Pod) Placeholder() bool { return p.Labels[PlaceholderOf] != "" && p.Owner == Ref{} }

// Placeholders lists those of every plan, by namespace and name.
func (s *Snapshot) Placeholders() (pods []*Pod) {
	for pod := range s.Pods() {
		if pod.Owner.Kind == "" && pod.Placeholder() {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b *Pod) int { return cmp.Compare(a.ID(), b.ID()) })
	return pods
}
