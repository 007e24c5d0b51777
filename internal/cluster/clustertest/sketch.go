package clustertest

import (
	"encoding/json"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/mark"
)

// Fataler is a testing.TB or a rapid.T.
type Fataler interface{ Fatalf(string, ...any) }

// Sketch gives the objects of a cluster that has these nodes, as Node reads them, and these workloads.
func Sketch(t Fataler, nodes []string, apps []App) []runtime.Object {
	var objects []runtime.Object
	for _, node := range nodes {
		objects = append(objects, Node(node))
	}
	for _, app := range apps {
		objects = append(objects, app.objects(t)...)
	}
	return objects
}

// Now is a Wednesday noon.
func Now() time.Time { return time.Date(2027, 3, 3, 12, 0, 0, 0, time.UTC) }

// Node reads a name and then words: a label as key=value, a taint as +key=value:Effect, a resource
// as cpu:8, "cordoned", "broken", "no-voter" in etcd, and "ours", which marks its taints and cordon as the plan's own. It has 4 CPUs.
func Node(text string) *corev1.Node {
	words := strings.Fields(text)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: words[0], Labels: map[string]string{corev1.LabelHostname: words[0]}}}
	node.Status.Allocatable = corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("16Gi"), "pods": resource.MustParse("110")}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	for _, word := range words[1:] {
		left, right, _ := strings.Cut(strings.TrimPrefix(word, "+"), ":")
		key, value, _ := strings.Cut(left, "=")
		switch {
		case word == "cordoned":
			node.Spec.Unschedulable = true
		case word == "broken":
			node.Status.Conditions[0].Status = corev1.ConditionUnknown
		case word == "no-voter":
			node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: conventions.EtcdIsVoter, Status: corev1.ConditionFalse})
		case word == "ours":
			node.Annotations = map[string]string{mark.Prefix + "test": Mark(node)}
		case word[0] == '+':
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(right)})
		case right != "":
			node.Status.Allocatable[corev1.ResourceName(left)] = resource.MustParse(right)
		default:
			node.Labels[key] = value
		}
	}
	return node
}

// Mark is the annotation by which an earlier run of the plan "test" owns the node's taints and cordon. With a cordon, that run is maintenance.
func Mark(node *corev1.Node) string {
	run := mark.Run{ID: "earlier", Purpose: mark.Lasting}
	for _, taint := range node.Spec.Taints {
		run.Changes = append(run.Changes, mark.Change{Slot: mark.TaintSlot(taint), After: new(taint.Value)})
	}
	if node.Spec.Unschedulable {
		run.Purpose = mark.Maintenance
		run.Changes = append(run.Changes, mark.Change{Slot: mark.Slot{Field: mark.Cordon}, After: new("true")})
	}
	text, _ := json.Marshal(mark.Mark{Format: 1, Runs: []mark.Run{run}})
	return string(text)
}

// Meta names an object in the namespace shop.
func Meta(name string, owner ...metav1.OwnerReference) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name), OwnerReferences: owner}
}
