package precheck

import (
	"slices"
	"testing"

	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

func TestTargetsComeCanaryFirstThenByZoneAndName(t *testing.T) {
	const zone = " pool=batch topology.kubernetes.io/zone="
	nodes := []string{"n1" + zone + "b", "n2" + zone + "a", "n3" + zone + "b", "n4" + zone + "a", "n5"}
	for targets, want := range map[string][]string{
		"selector: pool=batch":                      {"n2", "n4", "n1", "n3"},
		"selector: pool=batch, canary: n1":          {"n1", "n2", "n4", "n3"},
		"names: [n3, n4]":                           {"n4", "n3"},
		"selector: pool=batch, names: [n1, n2, n5]": {"n2", "n1"},
	} {
		in := fixture{nodes: nodes, targets: targets}.build(t)
		if !slices.Equal(in.Targets, want) || len(in.Known) > 0 {
			t.Errorf("%s: got %v and %v, want %v", targets, in.Targets, in.Known, want)
		}
	}
}

func TestNoNodes(t *testing.T) {
	none := []string{"blocker no-nodes"}
	runFixtures(t, []fixture{
		{name: "a wrong value", targets: "selector: pool=bacth", want: none, says: []string{"values for pool: batch"}},
		{name: "a wrong key", targets: "selector: pol=batch", want: none, says: []string{"none has the label pol"}},
		{name: "a name without its domain", nodes: []string{"n1.ec2.internal", "n2"}, targets: "names: [n1]", want: none, says: []string{"but one is named n1.ec2.internal"}},
		{name: "one name of two", targets: "names: [n1, n9]", want: none, says: []string{"No node is named n9"}},
		{name: "names outside the selector", targets: "selector: pool=batch, names: [n2]", want: none},
		{name: "a canary that is no target", targets: "selector: pool=batch, canary: n2", want: none},
		{name: "an empty cluster", nodes: []string{}, want: none},
		{name: "a target that has gone in mid-run", steps: rollingSteps, input: func(in *Input) {
			in.Targets = []string{"gone", "n1"}
			in.Waves = in.Plan.Waves(in.Targets)
		}},
	})
}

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
		{name: "a node whose lifted cordon has left its taint for a moment", nodes: []string{"n1 pool=batch", "n2 +node.kubernetes.io/unschedulable:NoSchedule"}},
		{name: "waived", nodes: all, more: "allow: [finding: whole-cluster]", want: []string{"allowed whole-cluster"}},
	})
}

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

func TestTaintRemains(t *testing.T) {
	const theirs = "n1 pool=batch +dedicated=batch:NoSchedule"
	remains := []string{"warning taint-remains"}
	runFixtures(t, []fixture{
		{name: "another writer's", nodes: []string{theirs, "n2"}, steps: "[untaint]", want: remains, says: []string{"dedicated=batch:NoSchedule on n1", "adopt: true"}},
		{name: "there before the maintenance", nodes: []string{theirs, "n2"}, steps: rollingSteps, want: remains},
		{name: "adopted", nodes: []string{theirs, "n2"}, steps: "[untaint: {adopt: true}]"},
		{
			name: "adopted on one node of two", nodes: []string{theirs, "n2 pool=batch +dedicated=batch:NoSchedule", "n3"},
			steps: "[untaint: {adopt: true, nodes: 1}, untaint]", want: remains, says: []string{"NoSchedule on n2,"},
		},
		{name: "an earlier run's", nodes: []string{theirs + " ours", "n2"}, steps: "[untaint]"},
		{name: "this run's", steps: rollingSteps},
		{name: "with no untaint", nodes: []string{theirs, "n2"}},
	})
}
