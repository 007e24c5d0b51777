package bench_test

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/taintctl/taintctl/test/kind/harness"
)

// modelPod takes a pod through the real API server, for what admission, field tracking and a kubelet add to one.
// Most of a real pod's bytes are of no use to scheduling, and a generated pod without them would flatter every reader.
func modelPod(t testing.TB, c *harness.Cluster) *corev1.Pod {
	must := func(err error) {
		if err != nil {
			t.Fatalf("making the model pod: %v", err)
		}
	}
	pods := c.Client.CoreV1().Pods(metav1.NamespaceDefault)
	pod, err := pods.Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "model", Labels: map[string]string{"app": "model", "tier": "web"}},
		Spec: corev1.PodSpec{ServiceAccountName: "operator", Containers: []corev1.Container{{
			Name: "main", Image: "example.com/model",
			Ports:          []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}},
			Env:            []corev1.EnvVar{{Name: "LOG_LEVEL", Value: "info"}, {Name: "DATABASE_URL", Value: "postgres://database.example.com/app"}},
			ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/ready", Port: intstr.FromString("http")}}},
		}}},
	}, metav1.CreateOptions{})
	must(err)

	now := metav1.Now()
	pod.Status.Phase, pod.Status.StartTime, pod.Status.HostIP, pod.Status.PodIP = corev1.PodRunning, &now, "192.0.2.1", "192.0.2.2"
	for _, kind := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: now})
	}
	digest := strings.Repeat("0123abcd", 8)
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: "main", Ready: true, Image: "example.com/model", ImageID: "example.com/model@sha256:" + digest, ContainerID: "containerd://" + digest,
		State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
	}}
	pod, err = pods.UpdateStatus(t.Context(), pod, metav1.UpdateOptions{})
	must(err)
	must(pods.Delete(t.Context(), pod.Name, metav1.DeleteOptions{}))
	return pod
}

// dress returns a copy of a generated object with the model's bulk.
func dress(object runtime.Object, model *corev1.Pod) runtime.Object {
	object = object.DeepCopyObject()
	object.(metav1.Object).SetCreationTimestamp(model.CreationTimestamp)
	like := &model.Spec.Containers[0]
	container := func(spec *corev1.PodSpec) {
		c := &spec.Containers[0]
		c.Ports, c.Env, c.ReadinessProbe = like.Ports, like.Env, like.ReadinessProbe
	}
	switch o := object.(type) {
	case *appsv1.Deployment:
		container(&o.Spec.Template.Spec)
	case *appsv1.ReplicaSet:
		container(&o.Spec.Template.Spec)
	case *appsv1.StatefulSet:
		container(&o.Spec.Template.Spec)
	case *appsv1.DaemonSet:
		container(&o.Spec.Template.Spec)
	case *corev1.Pod:
		container(&o.Spec)
		// Admission names the token's volume at random, so no two specs are the same bytes.
		volume, mount := model.Spec.Volumes[0], like.VolumeMounts[0]
		volume.Name = "kube-api-access-" + string(o.UID[len(o.UID)-5:])
		mount.Name = volume.Name
		o.Spec.Volumes, o.Spec.Containers[0].VolumeMounts = append(o.Spec.Volumes, volume), []corev1.VolumeMount{mount}
		o.Spec.Tolerations = slices.Concat(o.Spec.Tolerations, model.Spec.Tolerations)
		o.Spec.ServiceAccountName = model.Spec.ServiceAccountName
		o.ManagedFields, o.Status = model.ManagedFields, model.Status
	}
	return object
}
