package harness

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	corehelper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
)

// GroupLabel names the node group of a node.
const GroupLabel = "eks.amazonaws.com/nodegroup"

// ClusterAutoscaler stands in for Cluster Autoscaler, which cannot be built here, until the test ends. It grows the group of the nodes
// that have [GroupLabel] with this value, one node at a time and up to the maximum, and never shrinks it. Like the real one, it acts only
// on pods that the scheduler has refused, takes a live node for the group's template, answers with events, and keeps a status ConfigMap.
func (c *Cluster) ClusterAutoscaler(group string, maximum int) {
	c.t.Helper()
	c.Discard() // It may add a node while the cluster is being emptied.
	a := &standIn{c: c, group: group, maximum: maximum}
	c.Create(a.status(len(a.nodes(c.t.Context()))))
	c.Reconcile(a.round)
}

type standIn struct {
	c       *Cluster
	group   string
	maximum int
	added   int
}

func (a *standIn) nodes(ctx context.Context) []corev1.Node {
	list, err := a.c.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: GroupLabel + "=" + a.group})
	if err != nil {
		return nil
	}
	return list.Items
}

func (a *standIn) status(size int) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "cluster-autoscaler-status"},
		Data:       map[string]string{"status": fmt.Sprintf("nodeGroups:\n- name: %s\n  health: {cloudProviderTarget: %d, minSize: 0, maxSize: %d}\n", a.group, size, a.maximum)},
	}
}

func (a *standIn) round(ctx context.Context) {
	core, nodes := a.c.Client.CoreV1(), a.nodes(ctx)
	pods, err := core.Pods("").List(ctx, metav1.ListOptions{})
	if err != nil || len(nodes) == 0 {
		return
	}
	// The node that was added last counts as on its way until it has a pod.
	last := fmt.Sprint(a.group, "-", a.added)
	if a.added > 0 && !slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Spec.NodeName == last }) {
		return
	}
	next := templateOf(nodes, fmt.Sprint(a.group, "-", a.added+1))
	for _, pod := range pods.Items {
		const lowestPriority = -10
		if PodCondition(&pod, corev1.PodScheduled).Reason != corev1.PodReasonUnschedulable || corehelper.PodPriority(&pod) < lowestPriority {
			continue
		}
		why := whyNot(&pod, next)
		if len(nodes) >= a.maximum {
			why = "max node group size reached"
		}
		if why != "" {
			a.say(ctx, &pod, "NotTriggerScaleUp", "pod didn't trigger scale-up: 1 "+why)
			continue
		}
		a.say(ctx, &pod, "TriggeredScaleUp", fmt.Sprintf("pod triggered scale-up: [{%s %d->%d (max: %d)}]", a.group, len(nodes), len(nodes)+1, a.maximum))
		next.Spec.Taints = nil // The group's machines boot without them.
		if _, err := core.Nodes().Create(ctx, next, metav1.CreateOptions{}); err == nil {
			a.added++
			_, _ = core.ConfigMaps(metav1.NamespaceSystem).Update(ctx, a.status(len(nodes)+1), metav1.UpdateOptions{})
		}
		return
	}
}

// templateOf copies the first node that is not cordoned, or else the first. The real one, too, keeps its taints, but for those that it knows to be passing.
func templateOf(nodes []corev1.Node, name string) *corev1.Node {
	model := nodes[max(0, slices.IndexFunc(nodes, func(n corev1.Node) bool { return NodeReady(&n) && !n.Spec.Unschedulable }))]
	next := NewNode(name)
	next.Labels = maps.Clone(model.Labels)
	next.Labels[corev1.LabelHostname] = name
	next.Status.Capacity, next.Status.Allocatable = model.Status.Capacity, model.Status.Allocatable
	next.Spec.Taints = slices.DeleteFunc(slices.Clone(model.Spec.Taints), func(t corev1.Taint) bool {
		return strings.HasPrefix(t.Key, "node.kubernetes.io/") || strings.HasPrefix(t.Key, "status-taint.cluster-autoscaler.kubernetes.io/")
	})
	return next
}

func whyNot(pod *corev1.Pod, template *corev1.Node) string {
	for _, taint := range template.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !corehelper.TolerationsTolerateTaint(klog.Logger{}, pod.Spec.Tolerations, &taint, false) {
			return "node(s) had untolerated taint(s)"
		}
	}
	if matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(template); !matches {
		return "node(s) didn't match Pod's node affinity/selector"
	}
	for name, amount := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
		if amount.Cmp(template.Status.Allocatable[name]) > 0 {
			return "Insufficient " + string(name)
		}
	}
	return ""
}

// say posts each answer once, since its name is then taken.
func (a *standIn) say(ctx context.Context, pod *corev1.Pod, reason, message string) {
	_, _ = a.c.Client.CoreV1().Events(pod.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: string(pod.UID) + "." + strings.ToLower(reason)},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Source:         corev1.EventSource{Component: "cluster-autoscaler"}, Reason: reason, Message: message, LastTimestamp: metav1.Now(),
	}, metav1.CreateOptions{})
}
