package precheck

import "testing"

func TestWholeCluster(t *testing.T) {
	all := []string{"n1 pool=batch", "n2 pool=batch"}
	whole := []string{"blocker whole-cluster"}
	runFixtures(t, []fixture{
		{name: "every node", nodes: all, steps: hardSteps, want: whole},
		{name: "the rest are closed", nodes: []string{"n1 pool=batch", "n2 cordoned", "n3 +control-plane:NoSchedule"}, want: whole, says: []string{"the rest are"}},
		{name: "the rest have a soft taint", nodes: []string{"n1 pool=batch", "n2 +spot:PreferNoSchedule"}},
		{name: "every node, softly", nodes: all, steps: softSteps},
		{name: "every node, in turn", nodes: all, steps: rollingSteps},
		{name: "every node, in one batch", nodes: all, steps: pairwiseSteps, want: whole, says: []string{"batch smaller"}},
		{name: "every node had a taint of its own", nodes: []string{"n1 pool=batch +a:NoSchedule", "n2 +b:NoSchedule"}},
		{name: "waived", nodes: all, more: "allow: [finding: whole-cluster]", want: []string{"allowed whole-cluster"}},
	})
}
