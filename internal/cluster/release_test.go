package cluster

import (
	"encoding/json"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// storedRelease is on pods in users' clusters, so it must never be edited to suit the code.
const storedRelease = `{"plan":"patch","run":"r1","at":"2027-03-03T12:00:00Z",` +
	`"owner":{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"web-1","uid":"u1","controller":true,"blockOwnerDeletion":true},` +
	`"hash":"1","available":3,"endpointDelay":"3s","gracePeriod":"1m0s"}`

func releasedPod(annotation string) *corev1.Pod {
	pod := newPod("released", "apps/v1 Deployment web")
	pod.Annotations = map[string]string{"taintctl/released": annotation}
	return pod
}

func TestAStoredReleaseOpensWhole(t *testing.T) {
	want := &Release{
		Plan: "patch", Run: "r1", At: time.Date(2027, 3, 3, 12, 0, 0, 0, time.UTC), Hash: "1", Available: 3,
		Owner:         metav1.OwnerReference{APIVersion: "apps/v1", Kind: KindReplicaSet, Name: "web-1", UID: "u1", Controller: new(true), BlockOwnerDeletion: new(true)},
		EndpointDelay: metav1.Duration{Duration: 3 * time.Second}, GracePeriod: &metav1.Duration{Duration: time.Minute},
	}
	expect(t, "read", ReleaseOf(releasedPod(storedRelease)), want)

	written, err := json.Marshal(want)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "written", string(written), storedRelease)
}

func TestReleaseOf(t *testing.T) {
	ownedBy := func(owner string) *corev1.Pod {
		pod := releasedPod(storedRelease)
		pod.OwnerReferences = named("", owner).OwnerReferences
		return pod
	}
	for name, c := range map[string]struct {
		pod  *corev1.Pod
		want *Release
	}{
		"no annotation":               {newPod("web-0", "apps/v1 Deployment web"), nil},
		"a ReplicaSet has adopted it": {ownedBy(ofReplicaSet), nil},
		"it has no owner":             {ownedBy(""), nil},
		"an empty annotation":         {releasedPod(""), &Release{}},
		"one that is cut short":       {releasedPod(storedRelease[:60]), &Release{}},
		"a field of the wrong type":   {releasedPod(`{"plan":"patch","available":"all"}`), &Release{}},
		"a field that is unknown":     {releasedPod(`{"plan":"patch","later":1}`), &Release{Plan: "patch"}},
	} {
		expect(t, name, ReleaseOf(c.pod), c.want)
	}
}

func TestAReleasedPodBelongsToItsDeploymentAndNotToItsReplicaSet(t *testing.T) {
	set, stopping := newReplicaSet("web-1", "apps/v1 Deployment web"), releasedPod(storedRelease)
	set.UID = "u1"
	stopping.Name, stopping.DeletionTimestamp = "stopping", &metav1.Time{}
	s := FromObjects(newDeployment("web", ""), set, releasedPod(storedRelease), stopping, newPod("web-0", ofReplicaSet))
	pod := s.Pod("shop", "released")

	expect(t, "released", podNames(s.ReleasedPods()), []string{"released"})
	expect(t, "its workload", s.WorkloadOf(pod).Ref, shop(KindDeployment, "web"))
	expect(t, "that workload's pods", len(s.PodsOf(shop(KindDeployment, "web"))), 3)
	expect(t, "its ReplicaSet's pods", podNames(s.ReplicaSetOf(pod).Pods), []string{"web-0"})

	namesake := set.DeepCopy()
	namesake.UID = "u2"
	s.Put(kindFor(ReplicaSets), namesake)
	expect(t, "what a namesake of its ReplicaSet wants of it", s.ReplicaSetOf(pod).DesiredReplicas, 0)
}

func TestNeedsHash(t *testing.T) {
	const app, hash = "{matchLabels: {app: web}}", "{matchLabels: {pod-template-hash: a}}"
	service := func(selector string) runtime.Object {
		return &corev1.Service{ObjectMeta: named("web", ""), Spec: fromYAML[corev1.ServiceSpec](t, "selector: "+selector)}
	}
	budget := func(selector string) runtime.Object {
		return newBudget("web", fromYAML[policyv1.PodDisruptionBudgetSpec](t, "selector: "+selector).Selector)
	}
	policy := func(namespace, spec string) runtime.Object {
		return &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "web"}, Spec: fromYAML[networkingv1.NetworkPolicySpec](t, spec)}
	}
	pod := newPod("web-0", ofReplicaSet, labelled(hashLabel, "a"))
	for name, c := range map[string]struct {
		object runtime.Object
		want   bool
	}{
		"a Service of the app":          {service("{app: web}"), false},
		"a Service of its revision":     {service("{app: web, pod-template-hash: a}"), true},
		"a Service of another revision": {service("{app: web, pod-template-hash: b}"), false},
		"a budget of the app":           {budget(app), false},
		"a budget of its revision":      {budget(hash), true},
		"a budget of pods with no hash": {budget("{matchExpressions: [{key: pod-template-hash, operator: DoesNotExist}]}"), true},
		"a policy of the app":           {policy("shop", "podSelector: "+app+", ingress: [from: [namespaceSelector: {}]]"), false},
		"a policy of its revision":      {policy("shop", "podSelector: "+hash), true},
		"a policy that admits it":       {policy("shop", "ingress: [from: [podSelector: {matchExpressions: [{key: pod-template-hash, operator: Exists}]}]]"), true},
		"another namespace's own":       {policy("other", "egress: [to: [podSelector: "+hash+"]]"), false},
		"one that reaches across to it": {policy("other", "egress: [to: [{namespaceSelector: {}, podSelector: "+hash+"}]]"), true},
	} {
		s := FromObjects(pod, c.object)
		want := labels.Set{"app": "web"}
		if c.want {
			want[hashLabel] = "a"
		}
		expect(t, name, s.NeedsHash(s.Pod("shop", "web-0")), c.want)
		expect(t, name+": its labels", s.LabelsOnceReleased(s.Pod("shop", "web-0")), want)
	}
	for _, unread := range []Resource{Services, NetworkPolicies} {
		s := FromObjects(pod)
		s.SetGap(Gap{Resource: unread, Forbidden: true})
		expect(t, "without "+string(unread), s.NeedsHash(s.Pod("shop", "web-0")), true)
	}
}

func TestSharing(t *testing.T) {
	const claim, readMount = "volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]", ", containers: [volumeMounts: [{name: v, readOnly: true}]]"
	for spec, want := range map[string]Sharing{
		"volumes: [{name: v, configMap: {}}, {name: w, emptyDir: {}}]":                SharesNothing,
		"volumes: [{name: v, persistentVolumeClaim: {claimName: c, readOnly: true}}]": SharesNothing,
		"volumes: [{name: v, csi: {driver: secrets, readOnly: true}}]":                SharesNothing,
		"resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]":               SharesNothing,
		claim + readMount: SharesNothing,

		claim + ", containers: [volumeMounts: [name: v]]":                 SharesWrites,
		claim + ", containers: [volumeDevices: [name: v]]":                SharesWrites,
		claim + readMount + ", initContainers: [volumeMounts: [name: v]]": SharesWrites,
		"volumes: [{name: v, nfs: {server: s}}]":                          SharesWrites,
		"volumes: [{name: v, csi: {driver: bucket}}]":                     SharesWrites,

		"volumes: [{name: v, awsElasticBlockStore: {}}]" + readMount: CannotShare,
		"volumes: [{name: v, iscsi: {}}, {name: w, nfs: {}}]":        CannotShare,
		"resourceClaims: [{name: gpu, resourceClaimName: gpu}]":      CannotShare,
	} {
		s := FromObjects(&corev1.Pod{ObjectMeta: named("web-0", ""), Spec: fromYAML[corev1.PodSpec](t, spec)})
		expect(t, spec, s.Pod("shop", "web-0").Sharing, want)
	}
}

func TestForbidsEvictions(t *testing.T) {
	for rule, want := range map[string]bool{
		"maxUnavailable: 0": true, "maxUnavailable: 0%": true, "minAvailable: 100%": true, "": true,
		"maxUnavailable: 1": false, "maxUnavailable: 1%": false, "minAvailable: 99%": false, "minAvailable: 1": false, "minAvailable: 100": false,
	} {
		b := trimBudget(&policyv1.PodDisruptionBudget{Spec: fromYAML[policyv1.PodDisruptionBudgetSpec](t, rule)})
		expect(t, rule, b.ForbidsEvictions(), want)
	}
}
