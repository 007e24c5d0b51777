package cluster

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const webManifest = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main}]
`

// running has two replicas of web, with an injected sidecar, under a budget that lets one go.
func running() *Snapshot {
	objects := deployed([]edit{tolerating("old")}, []edit{sidecar("50m")}, []edit{tolerating("old")})
	objects[0].(*appsv1.Deployment).Spec.Replicas = new(int32(2))
	second := objects[2].(*corev1.Pod).DeepCopy()
	second.Name = "q"
	return FromObjects(append(objects, second, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}},
		newBudget("web", &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}))...)
}

// applied lays Deployments and budgets, written in YAML, over the snapshot.
func applied(t *testing.T, s *Snapshot, text string) *Snapshot {
	t.Helper()
	var objects []Object
	for document := range strings.SplitSeq(text, "---\n") {
		var o Object = &appsv1.Deployment{}
		if strings.Contains(document, KindBudget) {
			o = &policyv1.PodDisruptionBudget{}
		}
		if err := yaml.Unmarshal([]byte(document), o); err != nil {
			t.Fatal(err)
		}
		o.SetNamespace("shop")
		objects = append(objects, o)
	}
	s.Apply(objects, nil, nil)
	return s
}

func TestAppliedTemplateReachesTheRunningPods(t *testing.T) {
	s := applied(t, running(), webManifest+"      tolerations: [{key: new, operator: Exists}]\n")
	w := s.Workload(shop(KindDeployment, "web"))
	expect(t, "replicas left to an autoscaler", w.DesiredReplicas, 2)
	expect(t, "declared", w.Declared, true)
	expect(t, "pods", podNames(s.PodsOn("n1")), []string{"p", "q"})
	for _, pod := range s.PodsOf(w.Ref) {
		expect(t, "running", outline(pod), "50m [new]")
		expect(t, "replacement", outline(s.Replacement(pod)), "50m [new]")
		expect(t, "hash", pod.Labels[hashLabel], w.Template.Labels[hashLabel])
	}
}

func TestPodsLeaveANodeThatTheirNewTemplateRulesOut(t *testing.T) {
	s := applied(t, running(), webManifest+"      nodeSelector: {pool: batch}\n")
	expect(t, "pods on n1", podNames(s.PodsOn("n1")), nil)
	expect(t, "unscheduled", podNames(s.Unscheduled()), nil)
	expect(t, "declared", s.Pod("shop", "p").Declared, true)
}

func TestAppliedReplicasAndBudgetsAreCounted(t *testing.T) {
	const budget = "---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {maxUnavailable: 50%, selector: {}}}"
	for extra, want := range map[string]struct{ pods, allowed int }{
		"  replicas: 1\n": {1, 0}, "  replicas: 5\n": {5, 4}, "  replicas: 5\n" + budget: {5, 3}, budget: {2, 1},
	} {
		s := applied(t, running(), webManifest+extra)
		pods := s.PodsOf(shop(KindDeployment, "web"))
		expect(t, extra+"pods", len(pods), want.pods)
		expect(t, extra+"allowed", s.BudgetsOf(pods[0])[0].Allowed, want.allowed)
	}
}

func TestPodsTakeOnTheGracePeriodOfAnAppliedTemplate(t *testing.T) {
	slow := strings.Replace(webManifest, "      containers:", "      terminationGracePeriodSeconds: 3600\n      containers:", 1) + "  replicas: 5\n"
	s := running()
	for _, step := range []struct {
		manifest string
		want     int64
	}{{slow, 3600}, {webManifest, 30}} {
		web := Ref{KindDeployment, "shop", "web"}
		pods := append(applied(t, s, step.manifest).PodsOf(web), s.Workload(web).Template)
		expect(t, "pods and the template", len(pods), 6)
		for _, pod := range pods {
			expect(t, "grace period of "+pod.Name, pod.GraceSeconds, step.want)
		}
	}
}
