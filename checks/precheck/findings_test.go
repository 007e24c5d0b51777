package precheck

import (
	"strings"
	"testing"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/waiver"
)

func TestWaivers(t *testing.T) {
	const scratch = "volumes: [{name: scratch, emptyDir: {}}]"
	apps := []clustertest.App{{On: "n1 n2", Spec: scratch}, {Kind: "StatefulSet", Name: "pg", On: "n1 n2", Spec: scratch, Under: "Postgres"}}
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
		{name: "of a warning", apps: []clustertest.App{{On: "n1"}}, steps: evictSteps, more: "allow: [finding: downtime]", want: []string{"allowed downtime web"}},
		{
			name: "two workloads of one owner make one finding", want: []string{"blocker local-data main"}, says: []string{"shop/pg", "also: Deployment shop/pooler"},
			apps: []clustertest.App{{Name: "pg", On: "n1 n2", Spec: scratch, Under: "Postgres"}, {Name: "pooler", On: "n1 n2", Spec: scratch, Under: "Postgres"}},
		},
		{
			name: "and a waiver of one leaves the other", more: allow("workloads: [shop/pg]"), want: []string{"blocker local-data main"}, says: []string{"shop/pooler"},
			apps: []clustertest.App{{Name: "pg", On: "n1 n2", Spec: scratch, Under: "Postgres"}, {Name: "pooler", On: "n1 n2", Spec: scratch, Under: "Postgres"}},
		},
	})
}

func TestTheWaiverThatAFixPrintsLiftsItsFinding(t *testing.T) {
	f := fixture{apps: []clustertest.App{{Kind: "Pod", On: "n1"}}}
	in := f.build(t)
	f.more = strings.Join(remedy.AllowYAML(waiver.Of(checks.UnmanagedPod, in.Snapshot.Workloads()[0].ID())), "\n")
	if text := findingsText(Run(in).Findings); !strings.Contains(text, f.more) {
		t.Errorf("the fix lacks %s: %s", f.more, text)
	}
	if got := Run(f.build(t)); got.Verdict != checks.Pass || len(got.Findings) != 1 {
		t.Errorf("with %s: %s", f.more, findingsText(got.Findings))
	}
}
