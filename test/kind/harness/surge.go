package harness

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The harness declares these itself, so that a change to them breaks a test.
const (
	releasedAnnotation = "taintctl/released"
	withdrawnReason    = "TaintctlLeaving"
)

// PodReleased reports whether a pod has either mark of being taken from its ReplicaSet: the annotation, or a Deployment as its controller.
func PodReleased(pod *corev1.Pod) bool {
	controller := metav1.GetControllerOf(pod)
	return metav1.HasAnnotation(pod.ObjectMeta, releasedAnnotation) || controller != nil && controller.Kind == "Deployment"
}

// PodWithdrawn reports whether a pod is marked not Ready to take it out of its Services.
func PodWithdrawn(pod *corev1.Pod) bool {
	ready := PodCondition(pod, corev1.PodReady)
	return ready.Status == corev1.ConditionFalse && ready.Reason == withdrawnReason
}

// ReleasedPods returns the "namespace/name" of each pod that is released and not terminating, sorted.
func (c *Cluster) ReleasedPods() []string {
	c.t.Helper()
	return c.runningPods(PodReleased)
}

func (c *Cluster) runningPods(match func(*corev1.Pod) bool) []string {
	c.t.Helper()
	var names []string
	for _, pod := range c.listPods(metav1.NamespaceAll, metav1.ListOptions{}) {
		if pod.DeletionTimestamp == nil && match(&pod) {
			names = append(names, pod.Namespace+"/"+pod.Name)
		}
	}
	return names
}

// ExpectNoneReleased fails the test if a pod that is not terminating is released or withdrawn.
func (c *Cluster) ExpectNoneReleased() {
	c.t.Helper()
	Equal(c.t, "pods that are left released", c.ReleasedPods(), nil)
	Equal(c.t, "pods that are left withdrawn", c.runningPods(PodWithdrawn), nil)
}

// Withdraw marks a pod not Ready, as a drain does. Its kubelet undoes that within ten seconds.
func (c *Cluster) Withdraw(pod corev1.Pod) {
	c.t.Helper()
	patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","status":"False","reason":%q,"lastTransitionTime":%q}]}}`,
		withdrawnReason, time.Now().UTC().Format(time.RFC3339))
	_, err := c.Client.CoreV1().Pods(pod.Namespace).Patch(c.t.Context(), pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	c.must(err)
}

// ExpectOnlySurgePatches fails the test if taintctl has tried to write to a workload,
// or to change a pod other than by releasing it, giving it back or setting its readiness.
func (c *Cluster) ExpectOnlySurgePatches() {
	c.t.Helper()
	writes := c.Requests().Writes()
	for _, write := range writes.To("deployments", "deployments/scale", "replicasets", "replicasets/scale", "statefulsets", "statefulsets/scale") {
		c.t.Errorf("taintctl wrote to a workload: %v\n%s", write, write.Body)
	}
	for _, write := range writes.To("pods", "pods/status").Verb("patch", "update") {
		if !isSurgePatch(write) {
			c.t.Errorf("taintctl changed a pod as no surge does: %v\n%s", write, write.Body)
		}
	}
}

func isSurgePatch(r Request) bool {
	if r.Resource == "pods/status" {
		return isReadinessPatch(r.Body)
	}
	var patch struct {
		Metadata struct {
			ResourceVersion     string
			OwnerReferences     []metav1.OwnerReference
			Labels, Annotations map[string]*string
		}
	}
	if !fitsWhole(r.Body, &patch) {
		return false
	}
	changed := patch.Metadata
	delete(changed.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	return changed.ResourceVersion != "" && len(changed.Labels) == 0 && slices.Equal(slices.Collect(maps.Keys(changed.Annotations)), []string{releasedAnnotation})
}

func isReadinessPatch(body string) bool {
	var patch struct {
		Metadata struct{ UID, ResourceVersion string }
		Status   struct{ Conditions []corev1.PodCondition }
	}
	if !fitsWhole(body, &patch) {
		return false
	}
	return patch.Metadata.UID != "" && !slices.ContainsFunc(patch.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type != corev1.PodReady && c.Type != corev1.ContainersReady
	})
}

// fitsWhole decodes the JSON, and reports false if it has a field that T lacks.
func fitsWhole[T any](text string, into *T) bool {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into) == nil
}
