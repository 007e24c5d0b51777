package prediction_test

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const (
	deployment  = "Deployment"
	replicaSet  = "ReplicaSet"
	statefulSet = "StatefulSet"

	// gate holds replacements back until every old pod is gone.
	gate = "example.com/held"
)

type workload struct {
	name, kind string
	scenario   *scenario
	pod        corev1.PodTemplateSpec
	// displaced is how many of its pods start on targets. One more starts on staysOn, if that is set.
	displaced int
	staysOn   *corev1.Node
	// tied says that a term makes its pods depend on one another.
	tied        bool
	constraints []string
	// claimTemplates names a StatefulSet's, and victims the pods that it could preempt.
	claimTemplates, victims []string
}

func (c *scenario) workload(displaced int) *workload {
	w := &workload{name: fmt.Sprintf("%s-w%d", c.name, len(c.workloads)), scenario: c, displaced: displaced}
	w.kind = pick(c, deployment, deployment, replicaSet, replicaSet, replicaSet, statefulSet)
	// The owner selects by app. Terms select by group, which fixed pods can have without being adopted.
	w.pod.Labels = map[string]string{"app": w.name, "group": w.name, "version": "2"}
	w.pod.Spec = podSpec()
	w.pod.Spec.NodeSelector = map[string]string{"cell": c.name}
	if w.kind == statefulSet {
		w.displaced = 1
	}
	c.workloads = append(c.workloads, w)
	return w
}

func (w *workload) constrain(c *scenario, by constraint) bool {
	if slices.Contains(w.constraints, by.name) || !by.apply(c, w) {
		return false
	}
	w.constraints = append(w.constraints, by.name)
	return true
}

// tie notes a term by which the workload's pods depend on one another.
func (w *workload) tie() {
	if w.tied {
		w.displaced = 1
	}
	w.tied = true
}

func matching(key, value string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}
}

func (w *workload) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: home, Name: name}
}

// revised is the template with the label that a Deployment adds.
func (w *workload) revised(template corev1.PodTemplateSpec) corev1.PodTemplateSpec {
	if w.kind == deployment {
		template.Labels = labels.Merge(template.Labels, labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: "first"})
	}
	return template
}

// firstPods are created on their nodes, for the owner to adopt.
func (w *workload) firstPods() []*corev1.Pod {
	var nodes []*corev1.Node
	for i := range w.displaced {
		nodes = append(nodes, w.scenario.targets[i%len(w.scenario.targets)])
	}
	if w.staysOn != nil {
		nodes = append(nodes, w.staysOn)
	}
	var pods []*corev1.Pod
	for i, node := range nodes {
		template := w.revised(*w.pod.DeepCopy())
		pod := &corev1.Pod{ObjectMeta: w.meta(fmt.Sprintf("%s-%d", w.name, i)), Spec: template.Spec}
		pod.Labels, pod.Spec.NodeName = template.Labels, node.Name
		if w.kind == statefulSet {
			pod.Labels[appsv1.StatefulSetPodNameLabel] = pod.Name
		}
		for _, name := range w.claimTemplates {
			mount(&pod.Spec, name, name+"-"+pod.Name)
		}
		pods = append(pods, pod)
	}
	return pods
}

func (w *workload) replicas() *int32 {
	if w.staysOn != nil {
		return new(int32(w.displaced + 1))
	}
	return new(int32(w.displaced))
}

func (w *workload) template() corev1.PodTemplateSpec {
	template := w.pod
	if template.Spec.NodeName == "" {
		template.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: gate}}
	}
	return template
}

func (w *workload) replicaSet() *appsv1.ReplicaSet {
	set := &appsv1.ReplicaSet{ObjectMeta: w.meta(w.name), Spec: appsv1.ReplicaSetSpec{
		Replicas: w.replicas(), Selector: matching("app", w.name), Template: w.revised(w.template()),
	}}
	set.Labels = set.Spec.Template.Labels
	return set
}

func (w *workload) deployment() *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: w.meta(w.name), Spec: appsv1.DeploymentSpec{
		Replicas: w.replicas(), Selector: matching("app", w.name), Template: w.template(),
	}}
}

func (w *workload) statefulSet() *appsv1.StatefulSet {
	set := &appsv1.StatefulSet{ObjectMeta: w.meta(w.name), Spec: appsv1.StatefulSetSpec{
		Replicas: w.replicas(), Selector: matching("app", w.name), Template: w.template(),
		// The adopted pod has no revision, and would otherwise be rolled.
		UpdateStrategy: appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
	}}
	for _, name := range w.claimTemplates {
		set.Spec.VolumeClaimTemplates = append(set.Spec.VolumeClaimTemplates, corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: claimSpec(""),
		})
	}
	return set
}
