package protection

import (
	"strings"
	"testing"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/test/plantest"
)

type app = clustertest.App

const karpenters = " karpenter.sh/nodepool=default"

func TestReserve(t *testing.T) {
	const rolling, inBatches = "steps: [each: {steps: [drain: {evict: all}, untaint]}]", "steps: [drain: {evict: all}]"
	full := []app{{Name: "a", On: "n2", CPU: "3"}, {Name: "b", On: "n4", CPU: "3"}}
	for name, c := range map[string]struct {
		steps string
		nodes []string
		apps  []app
		// wave is the first that remains. An untaint gives n1 back.
		wave int
		want string
	}{
		"the next batch needs the node that returns": {rolling, []string{"n1 cordoned ours", "n2", "n3", "n4"}, append(full, app{Name: "c", On: "n3", CPU: "3"}), 1, "n1"},
		"only the one after it does":                 {rolling, []string{"n1 cordoned ours", "n2", "n3", "n4"}, []app{{Name: "a", On: "n2", CPU: "2"}, {Name: "b", On: "n4", CPU: "2"}, {Name: "c", On: "n3", CPU: "3"}}, 1, "n1"},
		"there is room without it":                   {rolling, []string{"n1 cordoned ours", "n2", "n3", "n4 cpu:16"}, append(full, app{Name: "c", On: "n3", CPU: "3"}), 1, ""},
		"a run that resumes at that batch":           {rolling, []string{"n1", "n2", "n3", "n4"}, append(full, app{Name: "c", On: "n3", CPU: "3"}), 4, "n1"},
		"no batch is left":                           {rolling, []string{"n1", "n2", "n3", "n4"}, full, 5, ""},
		"an autoscaler's spare node":                 {inBatches, []string{"n1", "n2", "n3", "n4", "n5" + karpenters}, full, 0, "n5"},
		"a spare node that nothing would delete":     {inBatches, []string{"n1", "n2", "n3", "n4", "n5"}, full, 0, ""},
	} {
		p, targets := plantest.Parse(t, c.steps), []string{"n1", "n2", "n3"}
		var returning []string
		if c.wave == 1 {
			returning = []string{"n1"}
		}
		s := cluster.FromObjects(clustertest.Sketch(t, c.nodes, c.apps)...)
		if got := strings.Join(Reserve(p, s, targets, p.Waves(targets)[c.wave:], returning), " "); got != c.want {
			t.Errorf("%s: reserved %q, want %q", name, got, c.want)
		}
	}
}

func TestAwaitedAndForgone(t *testing.T) {
	const waived = "allow: [{finding: stranded, acceptPending: true}]\n"
	local := app{Kind: "StatefulSet", On: "n1", LocalVolumes: true}
	for name, c := range map[string]struct {
		plan             string
		app              app
		awaited, forgone string
	}{
		"a local volume":                   {"steps: [drain: {evict: all}]", local, "n1", ""},
		"a pod that no other node takes":   {waived + "steps: [drain: {evict: all}]", app{On: "n1", Spec: "nodeSelector: {disk: fast}"}, "n1", ""},
		"a pod that goes elsewhere":        {waived + "steps: [drain: {evict: all}]", app{On: "n1"}, "", "n1"},
		"a node that is only dedicated":    {"steps: [drain]", local, "", "n1"},
		"one that is protected to untaint": {"steps: [drain: {evict: all}, untaint]", local, "", ""},
	} {
		p := plantest.Parse(t, c.plan)
		waves := p.Waves([]string{"n1"})
		s := cluster.FromObjects(clustertest.Sketch(t, []string{"n1 disk=fast" + karpenters, "n2"}, []app{c.app})...)
		if awaited, forgone := strings.Join(Awaited(p, s, waves[0]), " "), strings.Join(Forgone(p, s, waves), " "); awaited != c.awaited || forgone != c.forgone {
			t.Errorf("%s: awaited %q and forgone %q, want %q and %q", name, awaited, forgone, c.awaited, c.forgone)
		}
	}
}
