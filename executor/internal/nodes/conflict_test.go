package nodes

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/plan"
)

func TestTheFixOfAConflictOffersAnotherKeyOnlyWhereOneCanBeGiven(t *testing.T) {
	p, err := plan.Parse("plan.yaml", []byte("apiVersion: taintctl/v1\nkind: Plan\nname: p\ntaint: k=new\nnodes: {selector: pool}\nsteps: [taint: {effect: NoSchedule}]\n"))
	if err != nil {
		t.Fatal(err)
	}
	write := Write{Run: mark.Run{ID: "r1"}, Edit: nodeedit.Edits{Plan: p}.Taint(corev1.TaintEffectNoSchedule)}
	_, _, err = write.Prepare(clustertest.Node("n1 +k=old:NoSchedule"), p.Name)
	findings := failure.Findings(err)
	if len(findings) != 1 {
		t.Fatalf("got %v, want one blocker", err)
	}
	for verb, want := range map[remedy.Verb]string{
		remedy.Plan:  "find out who set it; then remove it, or use another key in the plan.",
		remedy.Taint: "find out who set it; then remove it, or use another key.",
		remedy.Drain: "find out who set it; then remove it.",
	} {
		if got := findings[0].Remedy.For(remedy.Caller{Verb: verb}).String(); got != want {
			t.Errorf("under %q the fix is %q, want %q", verb, got, want)
		}
	}
}
