package plan

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

func canonical(t rapid.TB, p *Plan) []byte {
	t.Helper()
	data, err := json.Marshal(p)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func expectReadsBack(t rapid.TB, want *Plan, data []byte) {
	t.Helper()
	got, err := Parse("stored", data)
	if err != nil {
		t.Fatalf("%v\nin: %s", err, data)
	}
	if diff := diffPlans(want, got); diff != "" {
		t.Fatalf("%s\nin: %s", diff, data)
	}
}

func expectStoredReadsBack(t rapid.TB, want *Plan) {
	t.Helper()
	var got Plan
	if err := json.Unmarshal(canonical(t, want), &got); err != nil {
		t.Fatal(err)
	}
	if diff := diffPlans(want, &got); diff != "" {
		t.Fatal(diff)
	}
}

func TestCanonicalJSONReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := anyPlan(t)
		argument := strings.NewReplacer("\x00", "", colonPlaceholder, "").Replace(rapid.String().Draw(t, "argument"))
		p.Steps = append(p.Steps, Step{Kind: StepRun, Command: []string{"echo", argument}, Timeout: 1})
		expectReadsBack(t, p, canonical(t, p))
		expectStoredReadsBack(t, p)
	})
}

// Helm, Kustomize and kubectl write YAML with this library, in styles that no person would choose.
func TestAPlanRewrittenByKubernetesToolsReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := anyPlan(t)
		p.Description, p.Owner = strings.Join(strings.Fields(p.Description), " "), strings.Join(strings.Fields(p.Owner), "\n")
		rewritten, err := yaml.JSONToYAML(canonical(t, p))
		if err != nil {
			t.Fatal(err)
		}
		expectReadsBack(t, p, rewritten)
	})
}

// Two plans that mean the same give the same bytes, with every default spelled out.
func TestCanonicalJSONIsStable(t *testing.T) {
	const want = `{"apiVersion":"taintctl/v1","kind":"Plan","name":"reserve","taint":["dedicated=batch"],"nodes":{"selector":"pool=batch","all":false},` +
		`"gates":{"soak":"30s","timeout":"5m","pendingGrace":"30s"},"limits":{},"onFailure":"rollback","steps":[{"drain":{"effect":"NoSchedule",` +
		`"timeout":"15m","evict":"intolerant","cordon":false,"surge":true,"endpointDelay":"3s","steer":false,"scaleUp":false,"outOfService":false,` +
		`"nodes":"100%","batch":1,"soak":"30s"}}],"purpose":"lasting"}`
	for _, source := range []string{minimal, head + "allow: []\nlabels:\ngates: {timeout: 300s}\nsteps: [drain: {nodes: all, batch: 1, soak: 0.5m}]"} {
		if got := canonical(t, mustParse(t, source)); !bytes.Equal(got, []byte(want)) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
