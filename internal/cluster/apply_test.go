package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

func applied(t *testing.T, s *Snapshot, text string) *Snapshot {
	t.Helper()
	if err := s.Apply("-", strings.NewReader(text), "shop"); err != nil {
		t.Fatal(err)
	}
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

func TestApplyReadsAFolder(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"Chart.yaml":       "apiVersion: v2\nname: shop\n",
		"README.md":        "{{ not: [yaml",
		".git/broken.yaml": "{{ not: [yaml",
		"patch.json":       `[{"op":"add","path":"/spec"}]`,
		"deep/API.YML":     strings.Replace(webManifest, "{name: web}", "{name: api, namespace: back}", 1),
		"pod.json":         podJSON,
		"test.yaml":        "{apiVersion: v1, kind: Pod, metadata: {name: probe, annotations: {helm.sh/hook: test}}}",
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s := running()
	if err := s.Apply(dir, nil, "shop"); err != nil {
		t.Fatal(err)
	}
	var declared []string
	for _, w := range s.Workloads() {
		if w.Declared && w.Template != nil {
			declared = append(declared, w.String())
		}
	}
	expect(t, "declared", declared, []string{"Deployment back/api", "Pod shop/a"})
	expectError(t, s.Apply(filepath.Join(dir, "absent"), nil, ""), "absent: no such file")
}

func TestBadManifestsChangeNothing(t *testing.T) {
	const budget = "apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: web}\nspec: "
	for text, want := range map[string]string{
		webManifest + "  replicas: two\n":                    "stdin:10: Deployment web: spec.replicas must be a whole number, not a string",
		webManifest + "  replicas: -1\n":                     "must not be negative",
		webManifest + "  replicas: {{ .Values.replicas }}\n": "stdin:18: a key must be text; if this is a Helm template",
		"{{- if .Values.on }}\n" + webManifest:               "if this is a Helm template",
		strings.Split(webManifest, "spec:")[0]:               "if this is a patch",
		budget + "{minAvailable: 1, maxUnavailable: 1}":      "not both",
		budget + "{minAvailable: half}":                      `"half" is neither a count`,
		"apiVersion: apps/v1\nmetadata: {name: web}":         "the object has no kind",
	} {
		s := running()
		expectError(t, s.Apply("-", strings.NewReader(webManifest+"---\n"+text), "shop"), want)
		expect(t, "answers", answers(s), answers(running()))
	}
	expectError(t, running().Apply("-", strings.NewReader("# nothing\n"), ""), "standard input holds no Kubernetes objects")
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
