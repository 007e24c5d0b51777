package monitor

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/plan"
	"github.com/taintctl/taintctl/test/plantest"
)

func waveOn(kind plan.StepKind, returns bool) plan.Wave {
	return plan.Wave{Action: plan.Step{Kind: kind}, Nodes: []string{"n1", "n2"}, Returns: returns}
}

func TestWhichNodesTheGatesExcuse(t *testing.T) {
	var (
		lasting = position{wave: waveOn(plan.StepDrain, false)}
		inBatch = position{wave: waveOn(plan.StepRun, true)}
		untaint = position{wave: waveOn(plan.StepUntaint, false)}
		opened  = position{wave: waveOn(plan.StepUntaint, false), opened: true}
	)
	for name, c := range map[string]struct {
		at    position
		hooks []*state.Hook
		gone  []string
		// want has the nodes of each list of gates.Input that is not empty.
		want string
	}{
		"before the first wave":                  {want: ""},
		"a drain that is meant to last":          {at: lasting, want: ""},
		"a batch that is to be given back":       {at: inBatch, want: "out n1 n2"},
		"an untaint that has yet to open them":   {at: untaint, want: "out n1 n2"},
		"an untaint that has opened them":        {at: opened, want: "returned n1 n2"},
		"one of them is gone":                    {at: opened, gone: []string{"n1"}, want: "returned n2"},
		"a command at work":                      {at: inBatch, hooks: []*state.Hook{{Node: "n1"}}, want: "out n1 n2; down n1; hooked n1"},
		"a reboot under way":                     {at: inBatch, hooks: []*state.Hook{{Node: "n1", Reboot: true, Exited: true}}, want: "out n1 n2; down n1; rebooting n1; hooked n1"},
		"a node that is back from its reboot":    {at: inBatch, hooks: []*state.Hook{{Node: "n1", Reboot: true, Succeeded: true}}, want: "out n1 n2; hooked n1"},
		"a failed hook of another batch":         {at: opened, hooks: []*state.Hook{{Node: "n3"}}, want: "out n3; down n3; hooked n3; returned n1 n2"},
		"a failed hook whose node is gone":       {at: lasting, hooks: []*state.Hook{{Node: "n3"}}, gone: []string{"n3"}, want: ""},
		"a kubelet that a hook may have stopped": {at: lasting, hooks: []*state.Hook{{Node: "n1", Succeeded: true, Unproved: true}}, want: "out n1; down n1; hooked n1"},
		"and that the next has started":          {at: lasting, hooks: []*state.Hook{{Node: "n1", Succeeded: true, Unproved: true}, {Node: "n1", Inner: 1, Succeeded: true}}, want: "hooked n1"},
	} {
		t.Run(name, func(t *testing.T) {
			record := &state.Record{Targets: []string{"n1", "n2", "n3"}, Hooks: c.hooks, Gone: c.gone}
			in := c.at.input(plantest.Parse(t, "steps: [drain]"), record, clustertest.Now())
			var lists []string
			add := func(name string, nodes []string) {
				if len(nodes) > 0 {
					lists = append(lists, name+" "+strings.Join(slices.Compact(slices.Sorted(slices.Values(nodes))), " "))
				}
			}
			add("out", in.Out)
			add("down", in.Down)
			add("rebooting", in.Rebooting)
			add("hooked", in.Hooked)
			add("returned", in.Returned)
			if got := strings.Join(lists, "; "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if len(in.Targets)+len(c.gone) != len(record.Targets) {
				t.Errorf("the targets are %v, with %v gone", in.Targets, c.gone)
			}
		})
	}
}

func TestWhatIsReadAfreshBeforeTheGatesPass(t *testing.T) {
	for name, c := range map[string]struct {
		kind plan.StepKind
		// moved has the namespace of each workload that was moved, in order.
		moved          string
		podsOn, podsIn string
	}{
		"after a taint":         {kind: plan.StepTaint},
		"after an untaint":      {kind: plan.StepUntaint, podsOn: "n1 n2"},
		"after a drain":         {kind: plan.StepDrain, moved: "a b a", podsIn: "a b"},
		"after many namespaces": {kind: plan.StepDrain, moved: "a b c d e f g h i j", podsIn: "j i h g f e d c"},
	} {
		t.Run(name, func(t *testing.T) {
			var moved []cluster.Ref
			for i, namespace := range strings.Fields(c.moved) {
				moved = append(moved, cluster.Ref{Kind: cluster.KindDeployment, Namespace: namespace, Name: fmt.Sprint("web-", i)})
			}
			scope := position{wave: waveOn(c.kind, false)}.scope(plantest.Parse(t, "steps: [drain]"), moved)
			if !scope.Pending || !scope.Nodes || scope.NodeSelector != "pool=batch" {
				t.Errorf("the Pending pods or the targets are left out of %+v", scope)
			}
			if strings.Join(scope.PodsOn, " ") != c.podsOn || strings.Join(scope.PodsIn, " ") != c.podsIn {
				t.Errorf("it reads the pods on %v and in %v, want [%s] and [%s]", scope.PodsOn, scope.PodsIn, c.podsOn, c.podsIn)
			}
		})
	}
}
