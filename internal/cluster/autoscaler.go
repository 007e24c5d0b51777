package cluster

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/internal/conventions"
)

func trimNodePool(p *conventions.NodePool) *conventions.NodePool {
	return &conventions.NodePool{ObjectMeta: metav1.ObjectMeta{Name: p.Name, DeletionTimestamp: p.DeletionTimestamp}, Spec: p.Spec, Status: p.Status}
}

// NodePools lists them by name.
func (s *Snapshot) NodePools() []*conventions.NodePool {
	return slices.SortedFunc(maps.Values(s.nodePools.items), func(a, b *conventions.NodePool) int { return cmp.Compare(a.Name, b.Name) })
}

type autoscalerStatus struct{ groups []conventions.NodeGroup }

func trimAutoscalerStatus(c *corev1.ConfigMap) *autoscalerStatus {
	if c.Namespace != metav1.NamespaceSystem || c.Name != conventions.AutoscalerStatus {
		return nil
	}
	return &autoscalerStatus{conventions.NodeGroupsIn(c)}
}

// NodeGroups returns the groups in an autoscaler's status, and whether there is such a status at all.
func (s *Snapshot) NodeGroups() (groups []conventions.NodeGroup, present bool) {
	status := s.autoscaler.items[Key{metav1.NamespaceSystem, conventions.AutoscalerStatus}]
	if status == nil {
		return nil, false
	}
	return status.groups, true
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
