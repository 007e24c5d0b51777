package clustertest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/taintctl/taintctl/internal/cluster"
)

// App is a workload in the namespace shop, by default the Deployment web.
type App struct {
	Kind, Name string
	// On has the node of each pod; "-" is a Pending pod. A trailing "?" makes it unready and long so, "*" starting, and "!" terminating.
	// With "+" it has only just become Ready, with "~" it is withdrawn, and with "^" it was released ten seconds ago. The marks can be combined.
	On string
	// Spec is the fields of the pod spec. Template replaces it in the owner's template; "{}" is an empty one.
	Spec, Template      string
	CPU                 string
	Labels, Annotations map[string]string
	// Budgets are as "min 1", "max 0" or "min 50%".
	Budgets []string
	// Under is the kind of a custom resource, named main, that owns it.
	Under string
	// LocalVolumes gives each pod a volume that only its node can reach.
	LocalVolumes bool
	// Deployment is further fields of a Deployment's spec, and Quota those of a ResourceQuota that is named as the workload is.
	Deployment, Quota string
	// Service has a Service select its pods.
	Service bool
	// Roles has a word for each of its first pods. That is the value of a label which its template lacks, and the name of a Service that selects by it. "-" has no Service.
	Roles string
	// Exclusive is for a LeaderWorkerSet: its topology key and the domain of each group, as "rack=a|b".
	Exclusive string
}

// decode reads YAML fields into a part of one of the workload's objects.
func decode[T corev1.PodSpec | appsv1.DeploymentSpec | corev1.ResourceQuotaSpec](t Fataler, fields string, spec *T) {
	if err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), spec); err != nil {
		t.Fatalf("reading %q: %v", fields, err)
	}
}

func (a App) podTemplate(t Fataler, fields string) corev1.PodTemplateSpec {
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": a.Name}, Annotations: a.Annotations}}
	maps.Copy(template.Labels, a.Labels)
	if fields != "{}" {
		decode(t, fields, &template.Spec)
	}
	if len(template.Spec.Containers) == 0 {
		requests := corev1.ResourceList{"cpu": resource.MustParse(cmp.Or(a.CPU, "100m"))}
		template.Spec.Containers = []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Requests: requests}}}
	}
	return template
}

func (a App) objects(t Fataler) []runtime.Object {
	a.Kind, a.Name = cmp.Or(a.Kind, "Deployment"), cmp.Or(a.Name, "web")
	if a.Kind == "LeaderWorkerSet" {
		return a.groups(t)
	}
	running, places := a.podTemplate(t, a.Spec), strings.Fields(a.On)
	spec := appsv1.DeploymentSpec{Replicas: new(countOwned(places)), Template: a.podTemplate(t, cmp.Or(a.Template, a.Spec))}
	if a.Deployment != "" {
		decode(t, a.Deployment, &spec)
	}
	wants := *spec.Replicas
	objects, owners := a.controllers(running, spec)

	var healthy int32
	for i, place := range places {
		pod := &corev1.Pod{ObjectMeta: Meta(fmt.Sprintf("%s-%d", a.Name, i), owners...), Spec: *running.Spec.DeepCopy()}
		pod.Labels, pod.Annotations = running.Labels, maps.Clone(running.Annotations)
		if a.Kind == "Pod" {
			pod.Name = a.Name
		}
		if placePod(pod, place) {
			healthy++
		}
		if strings.Contains(place, "^") {
			release(t, pod, a.Name, wants)
		}
		if a.LocalVolumes {
			objects = append(objects, localVolume(pod)...)
		}
		objects = append(objects, pod)
	}
	for i, rule := range a.Budgets {
		objects = append(objects, budget(a.Name+strings.Repeat("-too", i), a.Name, rule, healthy, wants))
	}
	if a.Service {
		objects = append(objects, &corev1.Service{ObjectMeta: Meta(a.Name), Spec: corev1.ServiceSpec{Selector: map[string]string{"app": a.Name}}})
	}
	if a.Quota != "" {
		quota := &corev1.ResourceQuota{ObjectMeta: Meta(a.Name)}
		decode(t, a.Quota, &quota.Spec)
		objects = append(objects, quota)
	}
	return a.withRoles(objects)
}

// countOwned counts the pods that are neither terminating nor released.
func countOwned(places []string) (owned int32) {
	for _, place := range places {
		if !strings.ContainsAny(place, "!^") {
			owned++
		}
	}
	return owned
}

// release hands the pod to its Deployment, as the plan "test" would while that many replicas are available.
func release(t Fataler, pod *corev1.Pod, deployment string, available int32) {
	text, err := json.Marshal(cluster.Release{Plan: "test", Run: "earlier", At: Now().Add(-10 * time.Second), Owner: pod.OwnerReferences[0], Available: int(available)})
	if err != nil {
		t.Fatalf("releasing %s: %v", pod.Name, err)
	}
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, cluster.ReleasedAnnotation, string(text))
	pod.OwnerReferences = []metav1.OwnerReference{ownerRef("apps/v1", "Deployment", deployment)}
}

// controllers returns the workload's own objects, and the owner references of its pods. Other kinds take only the template and the replicas from the spec.
func (a App) controllers(running corev1.PodTemplateSpec, spec appsv1.DeploymentSpec) ([]runtime.Object, []metav1.OwnerReference) {
	template, wants := spec.Template, *spec.Replicas
	meta := Meta(a.Name)
	if a.Under != "" {
		meta = Meta(a.Name, ownerRef("example.com/v1", a.Under, "main"))
	}
	own := func(apiVersion, kind, name string, objects ...runtime.Object) ([]runtime.Object, []metav1.OwnerReference) {
		return objects, []metav1.OwnerReference{ownerRef(apiVersion, kind, name)}
	}
	switch a.Kind {
	case "Pod":
		return nil, nil
	case "Deployment":
		return own("apps/v1", "ReplicaSet", a.Name+"-1",
			&appsv1.Deployment{ObjectMeta: meta, Spec: spec},
			&appsv1.ReplicaSet{
				ObjectMeta: Meta(a.Name+"-1", ownerRef("apps/v1", a.Kind, a.Name)),
				Spec:       appsv1.ReplicaSetSpec{Replicas: &wants, Template: running, MinReadySeconds: spec.MinReadySeconds},
			})
	case "StatefulSet":
		set := &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Replicas: &wants, Template: template}}
		if a.LocalVolumes {
			set.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}}}
		}
		return own("apps/v1", a.Kind, a.Name, set)
	case "DaemonSet":
		return own("apps/v1", a.Kind, a.Name, &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Template: template}})
	case "Job":
		return own("batch/v1", a.Kind, a.Name, &batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{BackoffLimit: new(int32(1)), Template: template}})
	case "CronJob":
		job := batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Template: template}}
		return []runtime.Object{&batchv1.CronJob{ObjectMeta: meta, Spec: batchv1.CronJobSpec{JobTemplate: job}}}, nil
	case "Node":
		return own("v1", a.Kind, a.Name)
	default:
		return own("example.com/v1", a.Kind, a.Name)
	}
}

// placePod gives the pod its node and status, and reports whether it serves.
func placePod(pod *corev1.Pod, place string) bool {
	born := metav1.NewTime(Now().Add(-time.Hour))
	if strings.ContainsAny(place, "*+") {
		born = metav1.NewTime(Now().Add(-time.Second))
	}
	pod.CreationTimestamp = born
	if len(pod.OwnerReferences) > 0 && pod.OwnerReferences[0].Kind == "Node" {
		pod.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "hash"}
	}
	if place == "-" {
		pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: "no node"},
		}}
		return false
	}
	pod.Spec.NodeName = strings.TrimRight(place, "?*!+~^")
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, StartTime: &born}
	if strings.Contains(place, "!") {
		pod.DeletionTimestamp = &born
	}
	if strings.ContainsAny(place, "?*!") {
		return false
	}
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue}
	switch {
	case strings.Contains(place, "~"):
		ready.Status, ready.Reason, ready.LastTransitionTime = corev1.ConditionFalse, cluster.WithdrawnReason, metav1.NewTime(Now())
	case strings.Contains(place, "+"):
		ready.LastTransitionTime = metav1.NewTime(Now())
	}
	pod.Status.Conditions = []corev1.PodCondition{ready}
	return ready.Status == corev1.ConditionTrue
}

func localVolume(pod *corev1.Pod) []runtime.Object {
	name := "data-" + pod.Name
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "data", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name},
	}})
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: Meta(name),
		Spec:       corev1.PersistentVolumeClaimSpec{VolumeName: "pv-" + name, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}},
		Status:     corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound},
	}
	claim.Annotations = map[string]string{"pv.kubernetes.io/bind-completed": "yes"}
	here := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{pod.Spec.NodeName}}
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pv-" + name}}
	volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name}
	volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{here}}},
	}}
	return []runtime.Object{claim, volume}
}

func budget(name, app, rule string, healthy, expected int32) *policyv1.PodDisruptionBudget {
	b := &policyv1.PodDisruptionBudget{ObjectMeta: Meta(name)}
	b.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
	kind, number, _ := strings.Cut(rule, " ")
	amount := intstr.Parse(number)
	scaled, _ := intstr.GetScaledValueFromIntOrPercent(&amount, int(expected), true)
	desired := int32(scaled)
	if kind == "min" {
		b.Spec.MinAvailable = &amount
	} else {
		b.Spec.MaxUnavailable, desired = &amount, max(expected-desired, 0)
	}
	b.Status = policyv1.PodDisruptionBudgetStatus{
		ExpectedPods: expected, CurrentHealthy: healthy, DesiredHealthy: desired, DisruptionsAllowed: max(healthy-desired, 0),
	}
	return b
}

func ownerRef(apiVersion, kind, name string) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: apiVersion, Kind: kind, Name: name, UID: types.UID(name), Controller: new(true)}
}
