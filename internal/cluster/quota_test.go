package cluster

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
)

const ofReplicaSet = "apps/v1 ReplicaSet web-1"

// fromYAML reads the fields of an object, or of a part of one.
func fromYAML[T any](t *testing.T, fields string) (decoded T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), &decoded); err != nil {
		t.Fatal(err)
	}
	return decoded
}

func newQuota(t *testing.T, spec string) *corev1.ResourceQuota {
	return &corev1.ResourceQuota{ObjectMeta: named("team", ""), Spec: fromYAML[corev1.ResourceQuotaSpec](t, spec)}
}

func TestWhatAQuotaCharges(t *testing.T) {
	pod := newPod("web-0", ofReplicaSet)
	pod.Spec.PriorityClassName = "high"
	pod.Spec.Containers[0].Resources = fromYAML[corev1.ResourceRequirements](t, "requests: {cpu: 1, memory: 1Gi, example.com/gpu: 1}, limits: {cpu: 2, memory: 2Gi}")
	bestEffort, finished, elsewhere := newPod("idle", ""), newPod("done", "", requesting("8")), newPod("other", "", requesting("8"))
	finished.Status.Phase, elsewhere.Namespace = corev1.PodSucceeded, "other"
	class := func(test string) string {
		return "hard: {pods: 1}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, " + test + "}]}"
	}

	for spec, short := range map[string]bool{
		"hard: {pods: 3}": false, "hard: {pods: 2}": true,
		"hard: {count/pods: 4}": false, "hard: {count/pods: 3}": true,
		"hard: {cpu: 2}": false, "hard: {cpu: 1999m}": true,
		"hard: {requests.memory: 2Gi}": false, "hard: {requests.memory: 2047Mi}": true,
		"hard: {limits.cpu: 4}": false, "hard: {limits.cpu: 3}": true,
		"hard: {limits.memory: 4Gi}": false, "hard: {limits.memory: 3Gi}": true,
		"hard: {requests.example.com/gpu: 2}": false, "hard: {requests.example.com/gpu: 1}": true,
		"hard: {services: 0, requests.storage: 0}": false,

		"hard: {pods: 2}, scopes: [NotBestEffort]": false, "hard: {pods: 1}, scopes: [NotBestEffort]": true,
		"hard: {pods: 0}, scopes: [Terminating]": false, "hard: {pods: 2}, scopes: [NotTerminating]": true,
		"hard: {pods: 0}, scopes: [BestEffort]": false, "hard: {pods: 0}, scopes: [NotTerminating, BestEffort]": false,
		class("operator: In, values: [low]"): false, class("operator: In, values: [high]"): true,
		class("operator: NotIn, values: [high]"): false, class("operator: NotIn, values: [low]"): true,
		class("operator: DoesNotExist"): false, class("operator: Exists"): true,
	} {
		s := FromObjects(newQuota(t, spec), pod, bestEffort, finished, elsewhere)
		expect(t, spec, s.QuotaShortOf(s.Pod("shop", "web-0")) == "team", short)
	}
}

func TestAQuotaThatIsFullOnlyWhilePodsMove(t *testing.T) {
	now := time.Date(2027, 3, 3, 12, 0, 0, 0, time.UTC)
	terminating := func(owner string, overdue time.Duration) *corev1.Pod {
		pod := newPod("old", owner)
		pod.DeletionTimestamp = new(metav1.NewTime(now.Add(-overdue)))
		return pod
	}
	for name, c := range map[string]struct {
		other        *corev1.Pod
		settled, now string
	}{
		"a running pod":              {newPod("old", ofReplicaSet), "team", "team"},
		"a released pod":             {releasedPod("{}"), "", "team"},
		"a ReplicaSet's that stops":  {terminating(ofReplicaSet, 0), "", "team"},
		"a StatefulSet's that stops": {terminating("apps/v1 StatefulSet db", 0), "team", "team"},
		"one that is long overdue":   {terminating(ofReplicaSet, time.Hour), "", ""},
	} {
		s := FromObjects(newQuota(t, "hard: {pods: 2}"), newPod("web-0", ofReplicaSet), c.other)
		pod := s.Pod("shop", "web-0")
		expect(t, name+", once settled", s.QuotaShortOf(pod), c.settled)
		expect(t, name+", now", s.QuotaShortNow(pod, nil, now), c.now)
	}
}

func TestAQuotaCountsThePodsThatComeAndGo(t *testing.T) {
	s := FromObjects(newQuota(t, "hard: {pods: 2}"), newPod("web-0", ofReplicaSet))
	pod := s.Pod("shop", "web-0")
	expect(t, "with one coming", s.QuotaShortNow(pod, []*Pod{pod}, time.Time{}), "team")
	expect(t, "with one coming elsewhere", s.QuotaShortNow(pod, []*Pod{{Namespace: "other", Spec: pod.Spec}}, time.Time{}), "")

	s.Put(kindFor(Pods), newPod("web-1", ofReplicaSet))
	expect(t, "once it has come", s.QuotaShortOf(pod), "team")
	s.Delete(kindFor(Pods), Key{"shop", "web-1"})
	expect(t, "once it has gone", s.QuotaShortOf(pod), "")
}
