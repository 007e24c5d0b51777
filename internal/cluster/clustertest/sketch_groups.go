package clustertest

import (
	"fmt"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

const lwsPrefix = "leaderworkerset.sigs.k8s.io/"

// groups gives what LeaderWorkerSet's controller makes. On has the groups with "|" between, each with its leader first. A worker that is "x" does not exist.
func (a App) groups(t Fataler) []runtime.Object {
	groups := strings.Split(a.On, "|")
	size := len(strings.Fields(groups[0]))
	template := a.podTemplate(t, a.Spec)
	template.Labels[lwsPrefix+"name"] = a.Name
	template.Annotations = labels.Merge(template.Annotations, labels.Set{lwsPrefix + "size": strconv.Itoa(size)})
	topologyKey, domains, _ := strings.Cut(a.Exclusive, "=")
	if topologyKey != "" {
		template.Annotations[lwsPrefix+"exclusive-topology"] = topologyKey
	}

	set := func(meta metav1.ObjectMeta, replicas int, template corev1.PodTemplateSpec) *appsv1.StatefulSet {
		meta.Generation = 1
		return &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Replicas: new(int32(replicas)), Template: template, PodManagementPolicy: appsv1.ParallelPodManagement}}
	}
	objects := []runtime.Object{set(Meta(a.Name, ownerRef("leaderworkerset.x-k8s.io/v1", a.Kind, a.Name)), len(groups), template)}
	var healthy int32
	for i, group := range groups {
		leader := fmt.Sprintf("%s-%d", a.Name, i)
		workers := *template.DeepCopy()
		workers.Labels[lwsPrefix+"group-key"] = leader
		if topologyKey != "" {
			workers.Spec.NodeSelector = map[string]string{topologyKey: strings.Split(domains, "|")[i]}
		}
		objects = append(objects, set(Meta(leader, ownerRef("v1", "Pod", leader)), size-1, workers))

		for j, place := range strings.Fields(group) {
			pod := &corev1.Pod{ObjectMeta: Meta(fmt.Sprintf("%s-%d", leader, j), ownerRef("apps/v1", "StatefulSet", leader)), Spec: *workers.Spec.DeepCopy()}
			if j == 0 {
				pod = &corev1.Pod{ObjectMeta: Meta(leader, ownerRef("apps/v1", "StatefulSet", a.Name)), Spec: *template.Spec.DeepCopy()}
				pod.Spec.Affinity = exclusive(topologyKey, leader)
			}
			pod.Labels = workers.Labels
			if place == "x" {
				continue
			}
			if placePod(pod, place) {
				healthy++
			}
			if a.LocalVolumes && j > 0 {
				objects = append(objects, localVolume(pod)...)
			}
			objects = append(objects, pod)
		}
	}
	for _, rule := range a.Budgets {
		objects = append(objects, budget(a.Name, a.Name, rule, healthy, int32(size*len(groups))))
	}
	return objects
}

// exclusive is the affinity that LeaderWorkerSet's webhook adds to a leader, or nil.
func exclusive(topologyKey, group string) *corev1.Affinity {
	if topologyKey == "" {
		return nil
	}
	term := func(requirements ...metav1.LabelSelectorRequirement) []corev1.PodAffinityTerm {
		return []corev1.PodAffinityTerm{{TopologyKey: topologyKey, LabelSelector: &metav1.LabelSelector{MatchExpressions: requirements}}}
	}
	key := func(operator metav1.LabelSelectorOperator, values ...string) metav1.LabelSelectorRequirement {
		return metav1.LabelSelectorRequirement{Key: lwsPrefix + "group-key", Operator: operator, Values: values}
	}
	return &corev1.Affinity{
		PodAffinity:     &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: term(key(metav1.LabelSelectorOpIn, group))},
		PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: term(key(metav1.LabelSelectorOpExists), key(metav1.LabelSelectorOpNotIn, group))},
	}
}

// withRoles labels the pods as an operator would, and adds a Service for each role.
func (a App) withRoles(objects []runtime.Object) []runtime.Object {
	roles, served := strings.Fields(a.Roles), map[string]bool{}
	for _, o := range objects {
		pod, isPod := o.(*corev1.Pod)
		if !isPod || len(roles) == 0 {
			continue
		}
		role := roles[0]
		roles = roles[1:]
		pod.Labels = labels.Merge(pod.Labels, labels.Set{"role": role})
		if role != "-" && !served[role] {
			served[role] = true
			objects = append(objects, &corev1.Service{ObjectMeta: Meta(role), Spec: corev1.ServiceSpec{Selector: map[string]string{"role": role}}})
		}
	}
	return objects
}
