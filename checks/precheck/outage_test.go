package precheck

import (
	"testing"

	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

func TestTargetsThatAreOut(t *testing.T) {
	pool := func(first string) []string { return []string{"n1 pool=batch " + first, "n2 pool=batch", "n3"} }
	const one, two = "limits: {maxUnavailable: 1}", "limits: {maxUnavailable: 2}"
	out := []string{"warning target-out"}
	runFixtures(t, []fixture{
		{name: "a dead node with a pod to evict", nodes: pool("broken"), apps: []clustertest.App{{On: "n1? n3"}}, want: out, says: []string{"not Ready: n1"}},
		{name: "a dead node with none", nodes: pool("broken"), apps: []clustertest.App{{On: "n2 n3"}}},
		{name: "a dead node that is only tainted", nodes: pool("broken"), apps: []clustertest.App{{On: "n1? n3"}}, steps: hardSteps},
		{name: "a cordon that uses up the limit", nodes: pool("cordoned"), steps: rollingSteps, more: one, want: out, says: []string{"already: n1"}},
		{name: "a cordon within the limit", nodes: pool("cordoned"), steps: rollingSteps, more: two},
		{name: "the plan's own cordon", nodes: pool("+dedicated=batch:NoSchedule cordoned ours"), steps: rollingSteps, more: one},
		{name: "no other target", nodes: []string{"n1 pool=batch cordoned", "n2"}, steps: rollingSteps, more: one},
	})
}
