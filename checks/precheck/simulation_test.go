package precheck

import (
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/test/plantest"
)

func TestEveryKindOfStepIsSimulated(t *testing.T) {
	accepted := plantest.StepKinds(t)
	if simulated := slices.Sorted(maps.Keys(stepKinds())); !slices.Equal(simulated, accepted) {
		t.Errorf("the simulation knows %v, and a plan may have %v", simulated, accepted)
	}
}

func TestAnUnknownKindOfStepBlocks(t *testing.T) {
	unknown := func(in *Input) { in.Waves[0].Action.Kind = "resize" }
	runFixtures(t, []fixture{
		{name: "by default", input: unknown, want: []string{"blocker unchecked"}, says: []string{`"resize"`}},
		{name: "in spite of a waiver", input: unknown, more: "allow: [finding: unchecked]", want: []string{"blocker unchecked"}},
	})
}

func TestNodeEdits(t *testing.T) {
	damage := editEach(func(node *corev1.Node) { node.Annotations = map[string]string{"taintctl/test": "{"} })
	pinned := []clustertest.App{{On: "n1", Spec: inPool}}
	runFixtures(t, []fixture{
		{name: "a node whose annotation cannot be read is tainted", edit: damage, apps: pinned, want: []string{"blocker stranded web"}},
		{name: "and untainted", edit: damage, apps: pinned, steps: rollingSteps, want: []string{"warning downtime web", "warning waits-for-node web"}},
		{
			name: "another writer's value for the key stays", nodes: []string{"n1 pool=batch +dedicated=gpu:NoSchedule", "n2"},
			apps: []clustertest.App{{On: "n1", Spec: inPool, Template: inPool + ", " + toleratesTaint}},
			want: []string{"blocker taint-conflict", "blocker stranded web"}, says: []string{"dedicated=gpu:NoSchedule"},
		},
	})
}
