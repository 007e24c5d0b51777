package checks

import (
	"os"
	"strings"
	"testing"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/plan"
)

func TestWaivers(t *testing.T) {
	const scratch = "volumes: [{name: scratch, emptyDir: {}}]"
	apps := []fixtureApp{{on: "n1 n2", spec: scratch}, {kind: "StatefulSet", name: "pg", on: "n1 n2", spec: scratch, under: "Postgres"}}
	allow := func(fields string) string { return "allow: [{finding: local-data, " + fields + "}]" }
	onlyPostgres := []string{"blocker local-data web", "allowed local-data main"}
	runFixtures(t, []fixture{
		{name: "for all", apps: apps, more: allow(""), want: []string{"allowed local-data main", "allowed local-data web"}},
		{name: "by top owner", apps: apps, more: allow("workloads: [shop/main]"), want: onlyPostgres},
		{name: "by the workload itself", apps: apps, more: allow("workloads: [shop/p*]"), want: onlyPostgres},
		{name: "by the top owner's kind", apps: apps, more: allow("kind: Postgres"), want: onlyPostgres},
		{name: "by its own kind", apps: apps, more: allow("kind: StatefulSet"), want: onlyPostgres},
		{name: "in another namespace", apps: apps[:1], more: allow("workloads: [other/*]"), want: []string{"blocker local-data web"}},
		{name: "of another finding", apps: apps[:1], more: "allow: [finding: stranded]", want: []string{"blocker local-data web"}},
		{name: "of a warning", apps: []fixtureApp{{on: "n1"}}, more: "allow: [finding: downtime]", want: []string{"allowed downtime web"}},
		{
			name: "two workloads of one owner make one finding", want: []string{"blocker local-data main"}, says: []string{"shop/pg", "also: Deployment shop/pooler"},
			apps: []fixtureApp{{name: "pg", on: "n1 n2", spec: scratch, under: "Postgres"}, {name: "pooler", on: "n1 n2", spec: scratch, under: "Postgres"}},
		},
		{
			name: "and a waiver of one leaves the other", more: allow("workloads: [shop/pg]"), want: []string{"blocker local-data main"}, says: []string{"shop/pooler"},
			apps: []fixtureApp{{name: "pg", on: "n1 n2", spec: scratch, under: "Postgres"}, {name: "pooler", on: "n1 n2", spec: scratch, under: "Postgres"}},
		},
	})
}

func TestTheWaiverThatAFixPrintsLiftsItsFinding(t *testing.T) {
	f := fixture{apps: []fixtureApp{{kind: "Pod", on: "n1"}}}
	in := f.build(t)
	f.more = waiverYAML(UnmanagedPod, in.Snapshot.Workloads()[0])
	if got := Precheck(f.build(t)); got.Verdict != Pass || len(got.Findings) != 1 {
		t.Errorf("with %s: %s", f.more, findingsText(got.Findings))
	}
}

func TestTheWaiverThatAcceptsMostCounts(t *testing.T) {
	in := fixture{apps: []fixtureApp{{on: "n1"}}, more: "allow: [finding: stranded, {finding: stranded, workloads: [shop/web], acceptPending: true}]"}.build(t)
	if waiver := Waived(in.Plan, Stranded, in.Snapshot.Workloads()[0]); waiver == nil || !waiver.AcceptPending {
		t.Errorf("got %+v, want the waiver with acceptPending", waiver)
	}
}

// Package plan cannot import this one, so it spells out the codes; so does the manual.
func TestThePlanFormatAndTheManualKnowEveryCode(t *testing.T) {
	manual, err := os.ReadFile("../docs/findings.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, code := range precheckCodes() {
		if !strings.Contains(string(manual), "`"+string(code)+"`") {
			t.Errorf("the manual lacks %s", code)
		}
		_, err := plan.Parse("plan.yaml", []byte("apiVersion: taintctl/v1\nkind: Plan\nname: a\ntaint: a\nnodes: {names: [n1]}\nsteps: [drain]\n"+waiverYAML(code, nil)))
		if (err == nil) != waivable(code) {
			t.Errorf("%s: waivable is %t, and loading a waiver of it gives %v", code, waivable(code), err)
		}
	}
	if command := strings.Join(cluster.SaveCommand(), "\n"); !strings.Contains(string(manual), command) {
		t.Errorf("the manual lacks the command that saves a cluster:\n%s", command)
	}
}
