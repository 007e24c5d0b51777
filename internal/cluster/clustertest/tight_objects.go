package clustertest

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func (s Size) resources() corev1.ResourceList {
	list := corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(int64(s[0]), resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(int64(s[1])<<20, resource.BinarySI),
	}
	if s[2] > 0 {
		list["example.com/gpu"] = *resource.NewQuantity(int64(s[2]), resource.DecimalSI)
	}
	return list
}

// NodeName names a node of the Tight cluster that is the cell.
func NodeName(cell string, node int) string { return fmt.Sprintf("%s-n%02d", cell, node) }

// Objects gives the nodes, ReplicaSets, budgets and running pods. All have the label cell, by which
// the pods select their nodes, so that many clusters can share a control plane. The targets have pool=target.
func (c Tight) Objects(cell string) (objects []runtime.Object) {
	podOn := func(name string, node int, template corev1.PodTemplateSpec, owners ...metav1.OwnerReference) *corev1.Pod {
		pod := &corev1.Pod{ObjectMeta: Meta(name, owners...), Spec: template.Spec}
		pod.Labels, pod.Spec.NodeName = template.Labels, NodeName(cell, node)
		pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
		return pod
	}
	for i, size := range c.Nodes {
		node := Node(fmt.Sprintf("%s cell=%s %s=z%d pool=spare", NodeName(cell, i), cell, corev1.LabelTopologyZone, i%zones))
		node.Status.Allocatable = size.resources()
		node.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("110")
		objects = append(objects, node)
		if i < c.Targets {
			node.Labels["pool"] = "target"
		} else {
			objects = append(objects, podOn(node.Name+"-fixed", i, TightApp{Size: c.Fixed[i]}.template(cell, "")))
		}
	}
	for i, app := range c.Apps {
		name := fmt.Sprintf("%s-app%d", cell, i)
		template, selector := app.template(cell, name), &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
		for replica, node := range app.On {
			objects = append(objects, podOn(fmt.Sprint(name, "-", replica), node, template, ownerRef("apps/v1", "ReplicaSet", name)))
		}
		objects = append(objects, &appsv1.ReplicaSet{ObjectMeta: Meta(name), Spec: appsv1.ReplicaSetSpec{Replicas: new(int32(len(app.On))), Selector: selector, Template: template}})
		if app.Budget {
			objects = append(objects, &policyv1.PodDisruptionBudget{
				ObjectMeta: Meta(name), Spec: policyv1.PodDisruptionBudgetSpec{Selector: selector, MaxUnavailable: new(intstr.FromInt(1))},
			})
		}
	}
	return objects
}

func (a TightApp) template(cell, name string) corev1.PodTemplateSpec {
	own := &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
	t := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"cell": cell, "app": name}}, Spec: corev1.PodSpec{
		NodeSelector: map[string]string{"cell": cell}, AutomountServiceAccountToken: new(false),
		Containers: []corev1.Container{{Name: "main", Image: "pause", Resources: corev1.ResourceRequirements{Requests: a.Size.resources(), Limits: a.Size.resources()}}},
	}}
	if a.Apart {
		t.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: own}},
		}}
	}
	if a.Spread {
		t.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			TopologyKey: corev1.LabelTopologyZone, MaxSkew: 1, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: own, NodeTaintsPolicy: new(corev1.NodeInclusionPolicyHonor),
		}}
	}
	return t
}
