package report

import (
	"strings"
	"testing"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
)

func TestAdaptRewritesOnlyTheCommandsThatAreOffered(t *testing.T) {
	i := Invocation{Program: "kubectl taintctl", Connection: []string{"--context=prod"}, Plan: "my plan.yaml"}
	for text, want := range map[string]string{
		"taintctl status patch --watch":               "kubectl taintctl status patch --watch --context=prod",
		"taintctl rbac PLAN":                          "kubectl taintctl rbac PLAN --context=prod",
		"or undo it with: taintctl rollback patch":    "or undo it with: kubectl taintctl rollback patch --context=prod",
		"`taintctl status` lists the runs":            "`kubectl taintctl status --context=prod` lists the runs",
		"to go on: taintctl continue patch (1h left)": "to go on: kubectl taintctl continue patch --context=prod (1h left)",
		"taintctl runs in a pod":                      "taintctl runs in a pod",
		"smoke: runs taintctl status other":           "smoke: runs taintctl status other",
	} {
		if got := i.Adapt([]Line{{Text: text}})[0].Text; got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestASummaryRewritesTheCauseButNotTheTextOfAFix(t *testing.T) {
	const fix = "ask the author of this note: taintctl status other"
	got := printed(Summary(event.Result{
		Outcome:  event.Stopped,
		Cause:    &event.Cause{Reason: event.ReasonRecord, Message: "undo it with: taintctl rollback old"},
		Findings: []checks.Finding{{Code: checks.NodeClaimed, Severity: checks.Blocker, Message: "held", Fix: fix}},
	}, Invocation{Connection: []string{"--context=prod"}}))
	for _, want := range []string{"undo it with: taintctl rollback old --context=prod\n", fix + "\n"} {
		if !strings.Contains(got, want) {
			t.Errorf("the summary lacks %q:\n%s", want, got)
		}
	}
}
