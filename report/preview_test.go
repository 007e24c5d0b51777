package report

import (
	"slices"
	"strings"
	"testing"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
)

func blockedPreview(t *testing.T) event.Preview {
	t.Helper()
	p := samplePreview(t, standardPlan, 4)
	p.Verdict, p.Findings = checks.Blocked, sampleFindings("")
	return p
}

func TestPreview(t *testing.T) {
	matchGolden(t, "preview-blocked.txt", printed((Invocation{}).Preview(blockedPreview(t))))
	matchGolden(t, "preview-blocked.md", (Invocation{}).PreviewMarkdown(blockedPreview(t)))

	resumed := samplePreview(t, maintenancePlan, 1000)
	resumed.Waves, resumed.Done = resumed.Waves[4:], resumed.Nodes[:3]
	resumed.Resumes = &event.Status{Run: "k7x2", By: "deployer on runner-3", State: event.StateInterrupted, Wave: 5, Waves: resumed.Total}
	matchGolden(t, "preview-resumed.txt", printed((Invocation{}).Preview(resumed)))
}

func TestPreviewTellsThePlanAsWritten(t *testing.T) {
	got := printed((Invocation{}).Preview(samplePreview(t, `
apiVersion: taintctl/v1
kind: Plan
name: retire
taint: retiring
nodes: {selector: pool=old}
limits: {maxUnavailable: 1}
gates: {soak: 1500ms, timeout: 1h30s}
steps:
  - drain: {cordon: true, surge: false, soak: 48h}
  - drain: {evict: all, cordon: false, waitForJobs: 10m, gracePeriod: 5s, excludeFromLoadBalancers: 1m}
`, 4)))
	for _, want := range []string{
		"soak 1.5s, timeout 1h0m30s", "soak 48h", "Limit     none",
		"cordons, evicts first",
		"does not cordon, leaves the load balancers 1m ahead, waits 10m for Jobs, grace period 5s",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

func TestUsualPreviewFitsOneScreen(t *testing.T) {
	lines := (Invocation{}).Preview(samplePreview(t, standardPlan, 12))
	if len(lines) > 22 {
		t.Errorf("%d lines leave no room for the question on a screen of 24", len(lines))
	}
	for _, line := range lines {
		if width := len([]rune(line.String())); width > 80 {
			t.Errorf("%d columns: %s", width, line)
		}
	}
}

func TestEveryBlockerKeepsItsFix(t *testing.T) {
	got := printed(Findings(slices.Repeat(sampleFindings(""), 5), 2))
	for text, want := range map[string]int{"Fix: add this toleration": 5, "! downtime": 5, "Fix: run two replicas": 2} {
		if n := strings.Count(got, text); n != want {
			t.Errorf("%q comes %d times, want %d:\n%s", text, n, want, got)
		}
	}
}

func TestMarkdownFitsInAComment(t *testing.T) {
	p := blockedPreview(t)
	p.Findings = slices.Repeat(p.Findings, 1000)
	if got := (Invocation{}).PreviewMarkdown(p); len(got) > 65_536 || !strings.Contains(got, "Left out for length") {
		t.Errorf("got %d bytes, want a comment that fits and says what it left out", len(got))
	}
}

func TestBarStaysInItsWidth(t *testing.T) {
	for _, c := range []struct {
		before, after float64
		want          string
	}{
		{0, 0, "····················"},
		{0.5, 1.4, "██████████▒▒▒▒▒▒▒▒▒▒"},
		{1.2, 1.4, "████████████████████"},
		{0.5, 0.25, "█████···············"},
	} {
		if got := bar(c.before, c.after); got != c.want {
			t.Errorf("bar(%v, %v) = %s, want %s", c.before, c.after, got, c.want)
		}
	}
}
