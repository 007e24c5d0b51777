package cluster

import (
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Ready reports whether the node's Ready condition is True.
func Ready(node *corev1.Node) bool {
	return node != nil && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// Hard reports whether a taint with the effect keeps pods off a node, and is no mere preference.
func Hard(effect corev1.TaintEffect) bool {
	return effect == corev1.TaintEffectNoSchedule || effect == corev1.TaintEffectNoExecute
}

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

// Spot reports whether the node's labels say that its cloud may take it back at any time.
func Spot(node *corev1.Node) bool {
	is := func(key, value string) bool { return strings.EqualFold(node.Labels[key], value) }
	return is("karpenter.sh/capacity-type", "spot") || is("eks.amazonaws.com/capacityType", "spot") || is("node.kubernetes.io/lifecycle", "spot") ||
		is("cloud.google.com/gke-spot", "true") || is("cloud.google.com/gke-preemptible", "true") || is("cloud.google.com/gke-provisioning", "spot") ||
		is("kubernetes.azure.com/scalesetpriority", "spot") || is("kubernetes.azure.com/priority", "spot")
}

// nodeKind stores every resourceVersion, since a guarded patch needs the
// latest, but does not call a heartbeat a change.
func nodeKind() Kind {
	k := newKind(Nodes, "", KindNode, false, func(s *Snapshot) *table[corev1.Node] { return &s.nodes }, plain(trimNode))
	put := k.put
	k.put = func(s *Snapshot, o Object) bool {
		before := s.Node(o.GetName())
		if changed := put(s, o); !changed || before == nil {
			return changed
		}
		after := *s.Node(o.GetName())
		after.ResourceVersion = before.ResourceVersion
		return !reflect.DeepEqual(before, &after)
	}
	return k
}

func trimNode(n *corev1.Node) *corev1.Node {
	out := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: n.Name, UID: n.UID, ResourceVersion: n.ResourceVersion, Labels: n.Labels, Annotations: n.Annotations,
			CreationTimestamp: n.CreationTimestamp, DeletionTimestamp: n.DeletionTimestamp,
		},
		Spec: n.Spec,
	}
	out.Status.Allocatable = n.Status.Allocatable
	if len(out.Status.Allocatable) == 0 {
		out.Status.Allocatable = n.Status.Capacity // as the API server defaults it
	}
	out.Status.NodeInfo.BootID, out.Status.DeclaredFeatures = n.Status.NodeInfo.BootID, n.Status.DeclaredFeatures
	for _, c := range n.Status.Conditions {
		if c.Type == corev1.NodeReady {
			c.LastHeartbeatTime = metav1.Time{}
			out.Status.Conditions = []corev1.NodeCondition{c}
		}
	}
	return out
}
