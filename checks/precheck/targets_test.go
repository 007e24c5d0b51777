package precheck

import (
	"slices"
	"testing"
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
