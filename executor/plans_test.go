package executor

import (
	"testing"

	"github.com/taintctl/taintctl/plan"
)

func parsePlan(t *testing.T, rest string) *plan.Plan {
	t.Helper()
	p, err := plan.Parse("plan.yaml", []byte("apiVersion: taintctl/v1\nkind: Plan\nname: test\ntaint: dedicated=batch\nnodes: {selector: pool=batch}\n"+rest))
	if err != nil {
		t.Fatal(err)
	}
	return p
}
