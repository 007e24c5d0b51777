package report

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/taintctl/taintctl/checks/audit"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/manifest"
)

func auditSample(t *testing.T) audit.Input {
	t.Helper()
	file, err := os.Open("testdata/audit-cluster.yaml")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	s, err := manifest.Read(file.Name(), file)
	if err != nil {
		t.Fatal(err)
	}
	return audit.Input{
		Snapshot: s, Now: time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC), Runs: map[string]audit.LatestRun{"gpu-pool": {ID: "r1", Finished: true}},
	}
}

func metricsOf(t *testing.T, r *audit.TaintReport, now time.Time) string {
	t.Helper()
	var b strings.Builder
	if err := AuditMetrics(&b, r, []event.Status{{Name: "gpu-pool", State: event.StateSucceeded, Updated: now}}, now); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestAuditInEachFormat(t *testing.T) {
	in := auditSample(t)
	r := audit.Run(in)
	matchGolden(t, "audit.txt", printed(Audit(r)))
	matchGolden(t, "audit.md", AuditMarkdown(r))
	matchGolden(t, "audit.prom", metricsOf(t, r, in.Now))
}

func TestWhyAsText(t *testing.T) {
	in := auditSample(t)
	for golden, ref := range map[string]cluster.Ref{
		"why-pending.txt":   {Kind: cluster.KindPod, Namespace: "ml", Name: "trainer"},
		"why-scheduled.txt": {Kind: cluster.KindStatefulSet, Namespace: "shop", Name: "cache"},
	} {
		matchGolden(t, golden, printed(Why(audit.Why(in.Snapshot, ref, in.Now), in.Now)))
	}
}

func TestAuditAndWhyShowTextFromTheClusterAsText(t *testing.T) {
	const odd = "a\x1b[2J\u202e|<b>\"\nb"
	in := auditSample(t)
	r := audit.Run(in)
	record := &r.Pools[0].Taints[0]
	record.Owner, record.Description, r.Pools[0].Tenants[0].Kind = odd, odd, odd
	why := audit.Why(in.Snapshot, cluster.Ref{Kind: cluster.KindPod, Namespace: "ml", Name: "trainer"}, in.Now)
	why.Pods[0].Event.Message, why.Pods[0].Taints[0].TaintRecord, why.Pods[0].Notes = odd, *record, []string{odd}

	for _, text := range []string{printed(Audit(r)), AuditMarkdown(r), metricsOf(t, r, in.Now), printed(Why(why, in.Now))} {
		if strings.ContainsAny(text, "\x1b\u202e") || strings.Contains(text, "\"\nb") {
			t.Errorf("controls got through:\n%q", text)
		}
	}
	if text := AuditMarkdown(r); strings.Contains(text, "<b>") || strings.Contains(text, "a|") {
		t.Errorf("markup got through:\n%s", text)
	}
}

func TestAuditMetricsHaveOneSampleForEachSeries(t *testing.T) {
	in := auditSample(t)
	r := audit.Run(in)
	r.Pools[0].Tenants = append(r.Pools[0].Tenants, r.Pools[0].Tenants[0])
	r.Pools = append(r.Pools, audit.Pool{Taints: []audit.TaintRecord{r.Pools[0].Taints[0], {Taint: "old:NoSchedule"}}})
	metrics := metricsOf(t, r, in.Now)
	for _, want := range []string{`resource="cpu",taints="dedicated=gpu:NoSchedule",workload="shop/cache"} 12` + "\n", `NoSchedule"} 4.0760064e+09` + "\n"} {
		if strings.Count(metrics, want) != 1 {
			t.Errorf("want %q once in:\n%s", want, metrics)
		}
	}
}
