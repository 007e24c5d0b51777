package state

import (
	"strings"
	"testing"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/report"
)

func TestTheCommandsOfAClaimReachTheSameCluster(t *testing.T) {
	claim := claimedBy("patch", Stored{Record: &Record{Run: "r1"}}, []string{"n1"})
	called := report.Invocation{Program: "kubectl taintctl", Connection: []string{"--context=prod"}, StateNamespace: "ops"}
	var out strings.Builder
	if err := report.Write(&out, report.Summary(event.Result{Outcome: event.Blocked, Findings: []checks.Finding{claim}}, called)); err != nil {
		t.Fatal(err)
	}
	const want = `
    kubectl taintctl status patch --context=prod --state-namespace=ops
    kubectl taintctl rollback patch --context=prod --state-namespace=ops
`
	if !strings.Contains(out.String(), want) {
		t.Errorf("the summary lacks%s\n%s", want, &out)
	}
}
