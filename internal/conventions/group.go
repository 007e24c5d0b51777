package conventions

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// GroupTemplate is what a StatefulSet's pod template says of the groups that its pods are in.
// Each pod of one StatefulSet leads a group, and owns another with that group's workers. When one member goes, all do.
type GroupTemplate struct {
	// Kind and Name are those of the resource whose replicas the groups are.
	Kind, Name string
	// Group is the label that all the pods of one group have. It is nil for the leaders' template.
	Group map[string]string
	// TopologyKey is the node label of which each group has one value to itself, or empty. The controller writes that value into the workers' node selector.
	TopologyKey string
}

// GroupTemplateOf returns nil for a template whose pods stand alone.
func GroupTemplateOf(template *metav1.ObjectMeta) *GroupTemplate {
	const lws = "leaderworkerset.sigs.k8s.io/"
	name := template.Labels[lws+"name"]
	if size, _ := strconv.Atoi(template.Annotations[lws+"size"]); name == "" || size < 2 {
		return nil
	}
	t := &GroupTemplate{Kind: "LeaderWorkerSet", Name: name, TopologyKey: template.Annotations[lws+"exclusive-topology"]}
	if key := template.Labels[lws+"group-key"]; key != "" {
		t.Group = map[string]string{lws + "group-key": key}
	}
	return t
}

// Leads reports whether this is the leaders' template.
func (t *GroupTemplate) Leads() bool { return t.Group == nil }

// GangOf returns the kind and name of what schedules or restarts the pod together with others, or two empty strings.
func GangOf(pod *corev1.Pod) (kind, name string) {
	var native string
	if group := pod.Spec.SchedulingGroup; group != nil && group.PodGroupName != nil {
		native = *group.PodGroupName
	}
	for _, mark := range [...]struct{ kind, name string }{
		{"JobSet", pod.Labels["jobset.sigs.k8s.io/jobset-name"]},
		{"PodGroup", pod.Annotations["scheduling.k8s.io/group-name"]}, // Volcano's
		{"Kueue pod group", pod.Labels["kueue.x-k8s.io/pod-group-name"]},
		{"PodGroup", native},
	} {
		if mark.name != "" {
			return mark.kind, mark.name
		}
	}
	return "", ""
}

// InstanceLabel tells the pods of one installation of an application from those of another.
const InstanceLabel = "app.kubernetes.io/instance"
