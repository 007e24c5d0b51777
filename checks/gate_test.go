package checks_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/plan"
)

func TestAPlanCannotNameItsOwnGateAfterABuiltInOne(t *testing.T) {
	const head = "apiVersion: taintctl/v1\nkind: Plan\nname: a\ntaint: a\nnodes: {names: [n1]}\nsteps: [drain]\n"
	for _, name := range []string{checks.GatePending, checks.GateEvents, checks.GateWorkloads, checks.GateNodes} {
		for _, gates := range []string{"{commands: [{name: %s, command: [smoke]}]}", "{prometheus: [{name: %s, url: http://prometheus, query: up}]}"} {
			_, err := plan.Parse("plan.yaml", fmt.Appendf(nil, head+"gates: "+gates, name))
			if err == nil || !strings.Contains(err.Error(), "a built-in gate is called") {
				t.Errorf("a gate named %s gave %v", name, err)
			}
		}
	}
}
