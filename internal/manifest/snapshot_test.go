package manifest

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/taintctl/taintctl/internal/cluster"
)

const (
	podYAML = "apiVersion: v1\nkind: Pod\nmetadata: {namespace: shop, name: a}\nspec: {nodeName: n1}\n"
	podJSON = `{"apiVersion":"v1","kind":"Pod","metadata":{"namespace":"shop","name":"a"},"spec":{"nodeName":"n1"}}`
)

func asB(text string) string {
	return strings.NewReplacer("name: a", "name: b", `"a"`, `"b"`).Replace(text)
}

func asItem(text string) string {
	return "- " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  ") + "\n"
}

func listYAML(items ...string) string {
	var text strings.Builder
	for _, item := range items {
		text.WriteString(asItem(item))
	}
	return "apiVersion: v1\nitems:\n" + text.String() + "kind: List\nmetadata:\n  resourceVersion: \"\"\n"
}

func mustRead(t *testing.T, text string) *cluster.Snapshot {
	t.Helper()
	s, err := Read("c.yaml", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestReadTakesEveryWayToSaveObjects(t *testing.T) {
	list := listYAML(podYAML, asB(podYAML))
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(list)
	if err != nil {
		t.Fatal(err)
	}
	untyped := strings.Replace(podJSON, `"apiVersion":"v1","kind":"Pod",`, "", 1)
	for name, text := range map[string]string{
		"YAML list":              list,
		"from PowerShell":        utf16,
		"BOM and CRLF":           "\ufeff" + strings.ReplaceAll(list, "\n", "\r\n"),
		"documents":              "%YAML 1.1\n---\n# Source: a.yaml\n" + podYAML + "---\n--- # nothing\n" + asB(podYAML) + "...\n",
		"lists appended":         listYAML(podYAML) + listYAML(asB(podYAML)),
		"list in a list":         listYAML(list),
		"other kinds":            listYAML(podYAML, "apiVersion: batch.volcano.sh/v1alpha1\nkind: Job\nspec: 7", asB(podYAML)),
		"items of its own":       podYAML + "---\napiVersion: x.io/v1\nkind: Menu\nitems: [tea, 3]\n---\n" + asB(podYAML),
		"anchors":                "kind: List\nitems:\n- &a " + podJSON + "\n- {<<: *a, metadata: {namespace: shop, name: b}}\n",
		"JSON list":              `{"apiVersion":"v1","items":[` + podJSON + "," + asB(podJSON) + `],"kind":"List"}`,
		"JSON stream":            podJSON + "\n" + asB(podJSON),
		"JSON documents":         podJSON + "\n---\n" + asB(podJSON),
		"JSON array":             "[" + podJSON + "," + asB(podJSON) + "]",
		"typed list":             `{"kind":"PodList","apiVersion":"v1","items":[` + untyped + "," + asB(untyped) + "]}",
		"typed list, named last": "apiVersion: v1\nitems:\n- " + untyped + "\n- " + asB(untyped) + "\nkind: PodList\n",
	} {
		t.Run(name, func(t *testing.T) { expect(t, "pods", podNames(mustRead(t, text).PodsOn("n1")), []string{"a", "b"}) })
	}
}

func TestReadSaysWhereAndWhy(t *testing.T) {
	nested := func(first, format string) string {
		var text strings.Builder
		text.WriteString("a0: &a0 " + first + "\n")
		for i := 1; i < 30; i++ {
			fmt.Fprintf(&text, "a%d: &a%d "+format+"\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
		}
		return text.String()
	}
	bomb, merges := nested("[x, x, x, x, x, x, x, x, x]", "[%s]"), nested("{}", "{<<: [%s]}")
	list := listYAML(podYAML, asB(podYAML))
	cutShort, _, _ := strings.Cut(list, "kind: List")
	for _, c := range []struct{ text, want string }{
		{"", "c.yaml holds no nodes, pods or workloads; save the cluster with:\n  kinds="},
		{"NAME   STATUS\nn1     Ready\n", `c.yaml:1: "NAME   STATUS n1     Ready" is no part of a Kubernetes object: save the cluster with:`},
		{"\x1f\x8b\x08", "c.yaml:1: not valid YAML: control characters are not allowed; save the file uncompressed, as UTF-8 text"},
		{"k\x00i\x00n\x00d\x00", "save the file uncompressed, as UTF-8 text"},
		{"{\x00\"\x00k\x00", "save the file uncompressed, as UTF-8 text"},
		{podYAML + "---\n" + podYAML + "\tstatus: {}\n", "c.yaml:10: not valid YAML"},
		{podYAML + "x: \x00\n", "c.yaml:5: not valid YAML"},
		{podYAML + "x:\n  y:\n    <<: 3\n", "c.yaml:7: not valid YAML: map merge requires"},
		{listYAML(podYAML, asB(podYAML)+"x: .inf"), "c.yaml:11: not valid YAML"},
		{podYAML + podYAML, "c.yaml:6: kind appears twice: separate objects with a line of ---"},
		{"{kind: List, items: [" + podJSON + "], items: [" + asB(podJSON) + "]}", "c.yaml:1: items appears twice"},
		{cutShort, "c.yaml:1: the list has no kind, which kubectl writes last: the file was cut short"},
		{strings.Replace(list, `resourceVersion: ""`, "continue: abc", 1), "only the first page"},
		{listYAML(podYAML, "metadata: {name: b}"), "c.yaml:7: the item has no kind"},
		{listYAML(podYAML, strings.Replace(asB(podYAML), "n1", "7", 1)), "c.yaml:7: Pod b: spec.nodeName must be a string (put it in quotes), not a number"},
		{strings.Replace(podYAML, "n1", "no", 1), "not a boolean"},
		{strings.Replace(podYAML, "Pod", "pod", 1), `c.yaml:1: kind "pod" must be spelled Pod`},
		{strings.Replace(podYAML, "Pod", "Ｐｏｄ", 1), `c.yaml:1: kind "Ｐｏｄ" is not a name that Kubernetes allows`},
		{strings.Replace(podYAML, "Pod", "Pod.", 1), `c.yaml:1: kind "Pod." is not a name that Kubernetes allows`},
		{podYAML + "status: {startTime: 2026-01-02 03:04:05Z}", `the time "2026-01-02 03:04:05Z" must be written like`},
		{"apiVersion: v1\nkind: Pod\n", "c.yaml:1: the Pod has no metadata.name"},
		{"apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\n", `needs apiVersion policy/v1, not "policy/v1beta1"`},
		{"{\"items\": [\n" + podJSON + ",\n{\"kind\":\n", "c.yaml:3: the JSON ends too early"},
		{"{\"kind\": \"List\", \"items\": [\n" + podJSON + ",\n" + strings.Replace(podJSON, `"n1"`, "\n[]", 1) + "]}", "c.yaml:3: Pod a: spec.nodeName must be"},
		{podYAML + "saved: [pods]\n", "c.yaml:5: saved must be the kinds"},
		{bomb, "its aliases expand"},
		{"a: &a " + strings.Repeat("x", 1<<16) + "\nb: [" + strings.Repeat("*a,", 1000) + "]\n", "c.yaml:2: its aliases expand"},
		{merges, "its aliases expand"},
		{"a: &a [*a]\n", "c.yaml:1: its aliases expand"},
	} {
		_, err := Read("c.yaml", strings.NewReader(c.text))
		expectError(t, err, c.want)
	}
}

func TestLongListsKeepTheirItemsAndLineNumbers(t *testing.T) {
	const count = 300
	padding := strings.Repeat("x", 3*yamlPiece/count)
	var yamlText, jsonText strings.Builder
	for i := range count {
		yamlText.WriteString(asItem(strings.Replace(podYAML, "name: a", fmt.Sprint("name: p", i), 1) + "note: |\n  - " + padding))
		jsonText.WriteString(strings.Replace(podJSON, `"a"`, fmt.Sprintf(`"p%d","note":%q`, i, padding), 1) + ",\n")
	}
	asYAML := func(last string) string {
		return "apiVersion: v1\nitems:\n" + yamlText.String() + last + "kind: List\n"
	}
	asJSON := func(last string) string { return `{"kind":"List","items":[` + "\n" + jsonText.String() + last + "]}" }
	expect(t, "YAML", len(mustRead(t, asYAML(asItem(podYAML))).PodsOn("n1")), count+1)
	expect(t, "JSON", len(mustRead(t, asJSON(podJSON)).PodsOn("n1")), count+1)

	_, err := Read("c", strings.NewReader(asYAML("- {kind: Pod, apiVersion: v1}\n")))
	expectError(t, err, fmt.Sprintf("c:%d: the Pod has no", 3+6*count))
	_, err = Read("c", strings.NewReader(asJSON("{\n\"kind\": ?}")))
	expectError(t, err, fmt.Sprintf("c:%d: not valid JSON", 3+count))
}

func TestAnAbsentKindIsAGapUnlessTheFileAccountsForIt(t *testing.T) {
	const others = "saved: no,deploy.apps,ReplicaSet,sts,ds,jobs,cronjobs"
	withClaim := strings.Replace(podYAML, "nodeName: n1", "volumes: [{persistentVolumeClaim: {claimName: data}}]", 1)
	for name, c := range map[string]struct {
		text string
		gaps []cluster.Resource
	}{
		"not asked for":   {listYAML(podYAML) + others, []cluster.Resource{cluster.Budgets}},
		"asked for":       {listYAML(podYAML) + others + ",pdb", nil},
		"another group's": {listYAML(podYAML) + others + ",pdb.x.io", []cluster.Resource{cluster.Budgets}},
		"an empty list":   {listYAML(podYAML) + others + "\n---\n{apiVersion: policy/v1, kind: PodDisruptionBudgetList, items: []}", nil},
		"referred to":     {listYAML(withClaim) + others + ",pdb,sc,csinodes,volumeattachments", []cluster.Resource{cluster.Claims, cluster.Volumes}},
	} {
		var gaps []cluster.Resource
		for _, gap := range mustRead(t, c.text).Gaps() {
			gaps = append(gaps, gap.Resource)
		}
		expect(t, name, gaps, c.gaps)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(listYAML(podYAML, asB(podYAML)))
	f.Add(`{"kind":"List","items":[` + podJSON + "]}")
	f.Add(webManifest)
	f.Add(podYAML + podYAML)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Read("c.yaml", strings.NewReader(text))
		if err != nil {
			expectError(t, err, "c.yaml")
			return
		}
		_ = Apply(s, "-", strings.NewReader(text), "")
		expect(t, "answers asked twice", answers(s), answers(s))
	})
}

func TestABudgetWithNoStatusIsCounted(t *testing.T) {
	const ready = podYAML + "status: {conditions: [{type: Ready, status: 'True'}]}\n---\n"
	const budget = "apiVersion: policy/v1\nkind: PodDisruptionBudget\nspec: {minAvailable: 1, selector: {}}\n"
	for more, want := range map[string]string{
		"metadata: {namespace: shop, name: b}": "observed true, 1 healthy, 1 needed, 0 allowed",
		// This one comes from a cluster whose controller has yet to see it.
		"metadata: {namespace: shop, name: b, generation: 1}":                                                         "observed false, 0 healthy, 0 needed, 0 allowed",
		"metadata: {namespace: shop, name: b}\nstatus: {currentHealthy: 3, desiredHealthy: 1, disruptionsAllowed: 2}": "observed true, 3 healthy, 1 needed, 2 allowed",
	} {
		s := mustRead(t, ready+budget+more)
		b := s.BudgetsOf(s.Pod("shop", "a"))[0]
		expect(t, more, fmt.Sprintf("observed %t, %d healthy, %d needed, %d allowed", b.Observed, b.Healthy, b.Desired, b.Allowed), want)
	}
}

func TestMergedItemsAreReadAndOtherDocumentsNeedNoJSONForm(t *testing.T) {
	const node = "{apiVersion: v1, kind: Node, metadata: {name: n1}}"
	for name, text := range map[string]string{
		"merged items":            "base: &base {items: [" + node + "]}\n<<: *base\napiVersion: v1\nkind: List\n",
		"aliased items":           "base: &base [" + node + "]\nitems: *base\napiVersion: v1\nkind: List\n",
		"another group's Service": "{apiVersion: serving.knative.dev/v1, kind: Service, spec: {selector: 1}}\n---\n" + node,
		"a custom resource":       "{apiVersion: example.com/v1, kind: Alert, spec: {above: .NaN}}\n---\n" + node,
	} {
		if mustRead(t, text).Node("n1") == nil {
			t.Errorf("%s: the node is missing", name)
		}
	}
}

func TestASnapshotKnowsWhichObjectsExist(t *testing.T) {
	const settings = "apiVersion: v1\nkind: ConfigMap\nmetadata: {namespace: shop, name: settings}\n"
	for name, c := range map[string]struct {
		text, namespace, object string
		exists, known           bool
	}{
		"one that it has":            {listYAML(podYAML, settings), "shop", "settings", true, true},
		"another in that namespace":  {listYAML(podYAML, settings), "shop", "gone", false, true},
		"another namespace":          {listYAML(podYAML, settings), "db", "gone", false, false},
		"the kind was not saved":     {listYAML(podYAML), "shop", "gone", false, false},
		"it was, and there are none": {listYAML(podYAML) + "saved: pods,cm\n", "shop", "gone", false, true},
	} {
		exists, known := mustRead(t, c.text).Holds(cluster.Ref{Kind: cluster.KindConfigMap, Namespace: c.namespace, Name: c.object})
		if exists != c.exists || known != c.known {
			t.Errorf("%s: exists is %t, and known is %t", name, exists, known)
		}
	}
}
