package manifest

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/taintctl/taintctl/internal/cluster"
)

func applyText(text io.Reader) error { return Apply(cluster.New(), "-", text, "") }

func TestNoTextIsDroppedInSilence(t *testing.T) {
	const log = "==== START logs for container c of pod shop/a ====\n"
	namespace := "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n"
	for _, c := range []struct{ text, want string }{
		{podJSON + "\n" + asB(podJSON) + "\n\n" + log, `:4: "==== START logs for container c of pod shop/a ====" is no part of a Kubernetes object`},
		{podJSON + "\n" + asB(podJSON) + "\n---\n" + podYAML, `:3: "---" is no part`},
		{podJSON + "\n7\n", `:2: "7" is no part`},
		{"# saved today\n" + podJSON + "\n" + asB(podJSON), ":3: not valid YAML: did not find expected <document start>: put a line of --- between objects"},
		{"{apiVersion: v1, kind: Pod, metadata: {name: a}}\n" + log, ":2: not valid YAML"},
		{"  " + strings.ReplaceAll(podYAML, "\n", "\n  ") + "\n" + asB(podYAML), ":6: not valid YAML"},
		{podYAML + "--- |\n  kind: Pod\n", `:5: "kind: Pod" is no part`},
		{namespace + listYAML(podYAML), ":10: kind appears twice"},
		{"kind: List\nitems:\n" + asItem(podYAML+asB(podYAML)), ":8: kind appears twice in one item"},
		{"kind: List\nitems:\n" + asItem(namespace) + "spec: {}\n", "a list has no spec"},
		{"kind: List\nitems: {kind: Pod}\n", ":1: items must be a list"},
		{listYAML(podYAML) + "apiVersion: v1\nitems:\n" + asItem(asB(podYAML)), "the file was cut short"},
		{"kind: List\nItems:\n" + asItem(podYAML), ":1: items must be a list"},
		{"[" + podJSON + ",\n[" + asB(podJSON) + "]]", ":2: a list stands in the place of an object"},
		{podJSON + `{"apiVersion":"v1","kind":"Status","message":"pods is forbidden"}`, `the API server answered "pods is forbidden"`},
		{"kind: ConfigMap\nx: [" + strings.Repeat("{a},", maxYAMLBrackets) + "]", "more than the limit of 150000 brackets"},
		{podYAML + "---\nmetadata: {name: b}\nspec: {}\n", ":6: the object has no kind"},
		{listYAML("{kind: List, metadata: {continue: x}, items: []}"), "only the first page"},
	} {
		_, err := Read("c", strings.NewReader(c.text))
		expectError(t, err, c.want)
		expectError(t, applyText(strings.NewReader(c.text)), c.want)
	}
}

func TestOnlyManifestsMayHaveOtherDocumentsBesideThem(t *testing.T) {
	for text, want := range map[string]string{
		listYAML(podYAML) + "Error from server (Forbidden): no budgets for you\n": `c:10: "Error from server (Forbidden): no budgets for you" is no part`,
		"error: You must be logged in\n---\n" + podYAML:                           `c:1: "error: You must be logged in" is no part`,
		podYAML + "---\nbuckets: [1, .inf]\n":                                     "c:6: not valid YAML",
		podYAML + "---\nimage: {tag: v2}\n":                                       "c:6: this has no kind, and a snapshot holds only Kubernetes objects",
		podYAML + "---\n- {op: remove, path: /spec}\n":                            "c:6: the item has no kind",
	} {
		_, err := Read("c", strings.NewReader(text))
		expectError(t, err, want)
		if err := applyText(strings.NewReader(text)); err != nil {
			t.Errorf("as manifests: %v", err)
		}
	}
	expect(t, "pods after a warning", podNames(mustRead(t, "Warning: v1 X is deprecated\n"+listYAML(podYAML)).PodsOn("n1")), []string{"a"})
}

func TestATypedListInsideAnotherIsRead(t *testing.T) {
	untyped := strings.Replace(podJSON, `"apiVersion":"v1","kind":"Pod",`, "", 1)
	s := mustRead(t, `[{"apiVersion":"v1","kind":"PodList","items":[`+untyped+"]},"+asB(podJSON)+"]")
	expect(t, "pods", podNames(s.PodsOn("n1")), []string{"a", "b"})
}

func TestManifestsThatMakeOrChangePodsUnseenAreNamed(t *testing.T) {
	const kustomization = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [web.yaml]\n"
	for other, want := range map[string][]string{
		strings.Replace(webManifest, "kind: Deployment", "kind: Rollout", 1): {"Rollout"},
		kustomization + "patches: [{path: pin.yaml}]":                        {"Kustomization"},
		kustomization: nil,
		"apiVersion: v1\nkind: ConfigMap\ndata: {a: '{\"containers\": []}'}": nil,
	} {
		s := cluster.New()
		if err := Apply(s, "-", strings.NewReader(webManifest+"\n---\n"+other), ""); err != nil {
			t.Fatal(err)
		}
		expect(t, other, s.Unapplied(), want)
	}
	many := strings.Repeat("{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: a}, spec: {replicas: 10000}}\n---\n", 21)
	expectError(t, applyText(strings.NewReader(many)), "stdin:41: ReplicaSet a: with it the manifests ask for more than the limit of 200000 replicas")
}

// endless repeats its text for ever.
type endless string

func (e endless) Read(p []byte) (int, error) {
	n := 0
	for len(p)-n >= len(e) {
		n += copy(p[n:], e)
	}
	return n, nil
}

func TestAnEndlessInputIsRefused(t *testing.T) {
	for start, rest := range map[string]endless{"": "\x00", podYAML: "# x\n", podJSON: " ", `{"kind":"List","items":[{"a":"`: "x", "{": `"":1,`} {
		_, err := Read("c", io.MultiReader(strings.NewReader(start), rest))
		expectError(t, err, "c:1: no object ends within the limit of 16 MiB")
	}
}

func TestTheLimitsAreForTheWholeInput(t *testing.T) {
	for want, used := range map[error]usage{errTooMany: {objects: maxObjects - 1}, errTooLarge: {bytes: maxBytes - 1}} {
		for _, text := range []string{podJSON + podJSON, podYAML + "---\n" + podYAML} {
			p := newParser(func(cluster.Kind, cluster.Object) error { return nil })
			p.used = used
			expectError(t, p.parse("c", strings.NewReader(text)), want.Error())
		}
	}

	dir := t.TempDir()
	write := func(n int) {
		text := fmt.Sprintf("kind: Other\na: &a %s\nb: [%s]\n", strings.Repeat("x", 2000), strings.Repeat("*a,", 1000))
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(n, ".yaml")), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(1)
	if err := Apply(cluster.New(), dir, nil, ""); err != nil {
		t.Fatal(err)
	}
	write(2)
	write(3)
	expectError(t, Apply(cluster.New(), dir, nil, ""), "3.yaml:3: its aliases expand")
}

func TestObjectsThatWouldTakeLongAreRefused(t *testing.T) {
	pod := func(spec string) string { return strings.Replace(podJSON, `"nodeName":"n1"`, spec, 1) }
	requests := func(cpu string) string { return pod(`"containers":[{"resources":{"requests":{"cpu":` + cpu + `}}}]`) }
	const vast = "c:1: Pod a: spec.containers.resources.requests.cpu is past the limits of a quantity"
	for text, want := range map[string]string{
		requests(`"1e-999999999"`):                              vast,
		requests(`" 1E+999999999 "`):                            vast,
		requests(`1e999999999`):                                 vast,
		requests(`"1e-999999999","cpu":"1"`):                    vast,
		requests(`"0.` + strings.Repeat("7", 100_000) + `"`):    vast,
		"# YAML\n" + requests(`"1e-999999999"`):                 "c:2: Pod a: spec.containers",
		pod(`"volumes":[{"emptyDir":{"sizeLimit":"1e-9999"}}]`): "spec.volumes.emptyDir.sizeLimit is past",

		pod(`"containers":[` + strings.Repeat("{},", maxEntries) + "{}]"):                                  "more than the limit of 200000 fields",
		strings.Repeat(`{"kind":"List","items":[`, 9) + podJSON + strings.Repeat("]}", 9):                  "lists are nested more than 8 deep",
		podYAML + "x: " + strings.Repeat("[", maxYAMLDepth+1) + strings.Repeat("]", maxYAMLDepth+1) + "\n": "c:5: it is nested more than the limit of 200",
	} {
		_, err := Read("c", strings.NewReader(text))
		expectError(t, err, want)
	}

	hashed := strings.Replace(requests(`"2e3"`), `"name":"a"`, `"name":"a","labels":{"commit":"1e999999"}`, 1)
	expect(t, "a label that looks like a number", mustRead(t, hashed).Pod("shop", "a").Labels["commit"], "1e999999")
}

func FuzzApply(f *testing.F) {
	f.Add(webManifest)
	f.Add(strings.Replace(webManifest, "spec:", "x: &x {a: [1]}\ny: *x\nspec:", 1))
	f.Add(podJSON + "\nlog line\n")
	f.Add("apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: b}\nspec: {maxUnavailable: 10%, selector: {}}\n")
	f.Fuzz(func(t *testing.T, text string) {
		s := mustRead(t, listYAML(podYAML, webManifest))
		before := answers(s)
		if err := Apply(s, "-", strings.NewReader(text), "shop"); err != nil {
			expect(t, "the snapshot after bad manifests", answers(s), before)
		}
	})
}
