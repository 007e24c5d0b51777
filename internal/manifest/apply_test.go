package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/taintctl/taintctl/internal/cluster"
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

// running has one replica of web, under a budget.
func running(t *testing.T) *cluster.Snapshot {
	t.Helper()
	return mustRead(t, listYAML(strings.Replace(webManifest, "{name: web}", "{namespace: shop, name: web}", 1)+"      tolerations: [{key: old}]",
		strings.Replace(podYAML, "name: a", "name: p, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-1, controller: true}]", 1),
		"{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: shop, name: web}, spec: {minAvailable: 1, selector: {}}}"))
}

// answers is what a snapshot says about its workloads and their pods.
func answers(s *cluster.Snapshot) (lines []string) {
	for _, w := range s.Workloads() {
		lines = append(lines, fmt.Sprint(w.Ref, w.Top, w.DesiredReplicas, w.Deleted, w.Declared))
		for _, pod := range s.PodsOf(w.Ref) {
			lines = append(lines, fmt.Sprint(pod.Name, pod.Node, pod.Labels, len(s.BudgetsOf(pod))))
			if next := s.Replacement(pod); next != nil {
				lines = append(lines, fmt.Sprint(next.Labels, next.Spec.Requests.Cpu(), len(next.Spec.Tolerations)))
			}
		}
	}
	return lines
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
	s := running(t)
	if err := Apply(s, dir, nil, "shop"); err != nil {
		t.Fatal(err)
	}
	var declared []string
	for _, w := range s.Workloads() {
		if w.Declared && w.Template != nil {
			declared = append(declared, w.String())
		}
	}
	expect(t, "declared", declared, []string{"Deployment back/api", "Pod shop/a"})
	expectError(t, Apply(s, filepath.Join(dir, "absent"), nil, ""), "absent: no such file")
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
		s := running(t)
		expectError(t, Apply(s, "-", strings.NewReader(webManifest+"---\n"+text), "shop"), want)
		expect(t, "answers", answers(s), answers(running(t)))
	}
	expectError(t, Apply(running(t), "-", strings.NewReader("# nothing\n"), ""), "standard input holds no Kubernetes objects")
}

func TestABetaVersionOfAnOptionalKindIsSkipped(t *testing.T) {
	manifests := "{apiVersion: resource.k8s.io/v1beta1, kind: DeviceClass, metadata: {name: gpu}}\n---\n" + webManifest
	s := running(t)
	if err := Apply(s, "-", strings.NewReader(manifests), "shop"); err != nil {
		t.Fatal(err)
	}
	expect(t, "unapplied kinds", len(s.Unapplied()), 0)
}
