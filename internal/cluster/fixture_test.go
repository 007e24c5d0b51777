package cluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// named takes the owner as "apiVersion Kind name".
func named(name, owner string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Namespace: "shop", Name: name}
	if parts := strings.Fields(owner); len(parts) == 3 {
		meta.OwnerReferences = []metav1.OwnerReference{{APIVersion: parts[0], Kind: parts[1], Name: parts[2], Controller: new(true)}}
	}
	return meta
}

func shop(kind, name string) Ref { return Ref{kind, "shop", name} }

type edit = func(*corev1.PodTemplateSpec)

func podTemplate(edits ...edit) corev1.PodTemplateSpec {
	t := corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main"}}}}
	t.Labels = map[string]string{"app": "web"}
	for _, edit := range edits {
		edit(&t)
	}
	return t
}

func tolerating(key string) edit {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.Tolerations = append(t.Spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
}

func labelled(key, value string) edit {
	return func(t *corev1.PodTemplateSpec) { t.Labels = labels.Merge(t.Labels, labels.Set{key: value}) }
}

func cpu(amount string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
}

func requesting(amount string) edit {
	return func(t *corev1.PodTemplateSpec) { t.Spec.Containers[0].Resources.Requests = cpu(amount) }
}

func sidecar(amount string) edit {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers = append(t.Spec.Containers, corev1.Container{Name: "proxy", Resources: corev1.ResourceRequirements{Requests: cpu(amount)}})
	}
}

func claiming(name string) edit {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.Volumes = append(t.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name},
		}})
	}
}

func on(node string) edit { return func(t *corev1.PodTemplateSpec) { t.Spec.NodeName = node } }

// newPod is Ready on n1.
func newPod(name, owner string, edits ...edit) *corev1.Pod {
	t := podTemplate(append([]edit{on("n1")}, edits...)...)
	pod := &corev1.Pod{ObjectMeta: named(name, owner), Spec: t.Spec}
	pod.Labels = t.Labels
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	return pod
}

func newDeployment(name, owner string, edits ...edit) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: named(name, owner), Spec: appsv1.DeploymentSpec{Template: podTemplate(edits...)}}
}

func newReplicaSet(name, owner string, edits ...edit) *appsv1.ReplicaSet {
	return &appsv1.ReplicaSet{ObjectMeta: named(name, owner), Spec: appsv1.ReplicaSetSpec{Template: podTemplate(edits...)}}
}

func newStatefulSet(name, owner string) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{ObjectMeta: named(name, owner), Spec: appsv1.StatefulSetSpec{Template: podTemplate()}}
}

func newBudget(name string, selector *metav1.LabelSelector) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{ObjectMeta: named(name, ""), Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: selector, MinAvailable: new(intstr.FromInt32(1)),
	}}
}

func podNames(pods []*Pod) (names []string) {
	for _, p := range pods {
		names = append(names, p.Name)
	}
	return names
}

// outline reads like "150m [a b]": the CPU and the keys tolerated.
func outline(p *Pod) string {
	var keys []string
	for _, t := range p.Spec.Tolerations {
		keys = append(keys, t.Key)
	}
	slices.Sort(keys)
	return fmt.Sprint(p.Spec.Requests.Cpu(), keys)
}

func kindFor(resource Resource) Kind {
	all := Kinds()
	return all[slices.IndexFunc(all, func(k Kind) bool { return k.Resource == resource })]
}
