package preflight

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/plan"
)

const rolling = "steps: [each: {steps: [drain, run: {command: [patch]}, untaint]}]"

func planWith(t *testing.T, fields string) *plan.Plan {
	t.Helper()
	p, err := plan.Parse("plan.yaml", []byte("apiVersion: taintctl/v1\nkind: Plan\nname: test\ntaint: k=v\nnodes: {all: true}\n"+fields))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func sketchNodes(texts ...string) (nodes []*corev1.Node, names []string) {
	for _, text := range texts {
		node := clustertest.Node(text)
		nodes = append(nodes, node)
		names = append(names, node.Name)
	}
	return nodes, names
}

func summary(findings []checks.Finding) string {
	var texts []string
	for _, f := range findings {
		texts = append(texts, fmt.Sprint(f.Severity, " ", f.Code, " ", f.Nodes))
	}
	return strings.Join(texts, "; ")
}

func TestWhichNodesMayBeSkipped(t *testing.T) {
	const limit = "limits: {maxSkipped: 2}\n"
	for name, c := range map[string]struct {
		plan   string
		record state.Record
		want   string
	}{
		"none without a limit":        {plan: rolling, want: "[] 0"},
		"any that is yet to drain":    {plan: limit + rolling, want: "[n1 n2 n3] 2"},
		"not one that is drained":     {plan: limit + "steps: [drain]", record: state.Record{Wave: 1}, want: "[n2 n3] 2"},
		"not one that has had a hook": {plan: limit + rolling, record: state.Record{Hooks: []*state.Hook{{Node: "n2"}}}, want: "[n1 n3] 2"},
		"none that may be off":        {plan: limit + "steps: [drain: {outOfService: true}]", want: "[] 0"},
		"fewer after one is skipped":  {plan: limit + rolling, record: state.Record{LeftOut: state.LeftOut{Skipped: []checks.Skip{{Node: "n1"}}}}, want: "[n2 n3] 1"},
	} {
		c.record.Targets = []string{"n1", "n2", "n3"}
		if got := fmt.Sprint(Skippable(planWith(t, c.plan), &c.record)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestWhichPlansMustProveTheirNodes(t *testing.T) {
	for steps, want := range map[string]bool{
		rolling:                              true,
		"steps: [untaint: {plans: [other]}]": true,
		"steps: [drain]":                     false,
		"steps: [drain, untaint]":            false,
	} {
		if got := provesNodes(planWith(t, steps).Waves([]string{"n1"})); got != want {
			t.Errorf("%s: got %t", steps, got)
		}
	}
}

func TestASnapshotCannotShowThatANodeIsOff(t *testing.T) {
	nodes, names := sketchNodes("n1", "n2 broken")
	for steps, want := range map[string]string{
		"steps: [drain]":                       "",
		"steps: [drain: {outOfService: true}]": "blocker node-alive [n1]; warning unchecked [n2]",
	} {
		if got := summary(savedKubelets(planWith(t, steps).Waves(names), nodes)); got != want {
			t.Errorf("%s: got %q, want %q", steps, got, want)
		}
	}
}

func TestWhichMissingRightsBlock(t *testing.T) {
	events := refusal{Right: right{Verb: "create", Resource: "events"}}
	patch := refusal{Right: right{Verb: "patch", Resource: "nodes"}}
	record := refusal{Right: right{Verb: "create", Resource: "configmaps", Namespace: "ops"}}
	for name, c := range map[string]struct {
		missing         []refusal
		want            string
		offersNamespace bool
	}{
		"none":             {},
		"events alone":     {missing: []refusal{events}, want: "warning forbidden []"},
		"events and nodes": {missing: []refusal{events, patch}, want: "blocker forbidden []"},
		"the record":       {missing: []refusal{record}, want: "blocker forbidden []", offersNamespace: true},
	} {
		findings := forbidden(c.missing, "ops", checks.Blocker)
		if got := summary(findings); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		for _, f := range findings {
			if strings.Contains(f.Fix, "--state-namespace") != c.offersNamespace {
				t.Errorf("%s: the fix is %q", name, f.Fix)
			}
		}
	}
}

func TestWhichPodSelectorsMatchNothing(t *testing.T) {
	snapshot := cluster.FromObjects(clustertest.Sketch(t, []string{"n1", "n2"}, []clustertest.App{
		{Name: "web", On: "n1"}, {Name: "elsewhere", On: "n2"}, {Name: "agent", Kind: "DaemonSet", On: "n1"},
	})...)
	const warns = "warning no-pods [n1]"
	for app, want := range map[string]string{"web": "", "elsewhere": warns, "agent": warns} {
		p := planWith(t, "steps: [drain: {podSelector: app="+app+"}]")
		if got := summary(unmatchedPodSelectors(p, snapshot, []string{"n1"})); got != want {
			t.Errorf("%s: got %q, want %q", app, got, want)
		}
	}
}

func TestWhichNodesGetADryRun(t *testing.T) {
	var many []string
	for i := range 16 {
		many = append(many, fmt.Sprint("n", i))
	}
	const tainted = "n1 +k=v:NoSchedule"
	for name, c := range map[string]struct {
		nodes []string
		want  string
	}{
		"each that would change":                   {[]string{"n1", "n2"}, "n1 n2"},
		"none if the work is done":                 {[]string{tainted}, ""},
		"and last one from which to take it again": {[]string{tainted, "n2"}, "n2 n1"},
		"a sample from all over":                   {many, "n0 n2 n4 n6 n8 n10 n12 n14"},
	} {
		p := planWith(t, "steps: [taint: {effect: NoSchedule}]")
		nodes, names := sketchNodes(c.nodes...)
		var tried []string
		for _, trial := range trials(nodeedit.Edits{Plan: p}, nodes, p.Waves(names), mark.Run{}) {
			tried = append(tried, trial.node)
		}
		if got := strings.Join(tried, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestWhenARunHasNothingToDo(t *testing.T) {
	const drains = "steps: [drain]"
	for name, c := range map[string]struct {
		plan    string
		run     PreparedRun
		patches []trial
		moves   []checks.Move
		want    bool
	}{
		"all is as the plan wants": {plan: drains, want: true},
		"a node would change":      {plan: drains, patches: []trial{{}}},
		"a pod would move":         {plan: drains, moves: []checks.Move{{}}},
		"it resumes":               {plan: drains, run: PreparedRun{Resumes: true}},
		"it has a hook":            {plan: rolling},
		"it only checks":           {plan: "steps: [precheck]"},
	} {
		checker := &Checker{Plan: planWith(t, c.plan)}
		if got := checker.idle(c.run, c.patches, &checks.Report{Moves: c.moves}); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
