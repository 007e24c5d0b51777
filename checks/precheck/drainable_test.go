package precheck

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/plan"
)

func cordonPlan(t testing.TB) *plan.Plan {
	p, err := plan.Parse("plan.yaml", []byte("{apiVersion: taintctl/v1, kind: Plan, name: test, nodes: {all: true}, steps: [drain: {evict: all, batch: all}]}"))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestDrainableGivesEachCauseOnceWithTheNodesThatItHolds(t *testing.T) {
	s := cluster.FromObjects(clustertest.Sketch(t, []string{"n1 zone=a", "n2 zone=a", "n3 zone=b", "n4 zone=b", "n5"}, []clustertest.App{
		{Name: "held", On: "n1 n3", Budgets: []string{"max 0"}},
		{Name: "zonal", On: "n3 n4", Spec: "nodeSelector: {zone: b}"},
	})...)
	for label, want := range map[string]string{
		"":     "n2 n4 n5; budget-blocks shop/held [n1 n3]",
		"zone": "n5; stranded shop/zonal [n3 n4]; budget-blocks shop/held [n1 n2 n3 n4]",
	} {
		survey := Drainable(Input{Plan: cordonPlan(t), Snapshot: s, Now: clustertest.Now()}, s.Nodes(), label)
		var drainable []string
		for _, node := range survey.Nodes {
			if node.Drainable {
				drainable = append(drainable, node.Name)
			}
		}
		parts := []string{strings.Join(drainable, " ")}
		for _, f := range survey.Findings {
			if f.Severity == checks.Blocker && f.Code != checks.LastReplica {
				parts = append(parts, fmt.Sprintf("%s %s %v", f.Code, f.Workload, f.Nodes))
			}
		}
		if got := strings.Join(parts, "; "); got != want {
			t.Errorf("by %q: got %s, want %s", label, got, want)
		}
	}
}

// Each drain is taken back from one shared model, so an answer must not depend on the nodes before it.
func TestDrainableAgreesWithACheckOfEachNode(t *testing.T) {
	for name, s := range map[string]*cluster.Snapshot{
		"roomy": clustertest.Snapshot(clustertest.Options{Nodes: 30, Seed: 1}),
		"tight": clustertest.Snapshot(clustertest.Options{Nodes: 30, Seed: 1, Tight: true}),
		"a node is down": cluster.FromObjects(clustertest.Sketch(t, []string{"n1", "n2 broken", "n3"}, []clustertest.App{
			{On: "n1 n2? n2? n3", Budgets: []string{"max 1"}},
		})...),
	} {
		p := cordonPlan(t)
		var want []SurveyedNode
		for _, node := range s.Nodes() {
			targets := []string{node.Name}
			report := Run(Input{Plan: p, Snapshot: s, Targets: targets, Waves: p.Waves(targets), Now: clustertest.Now()})
			want = append(want, SurveyedNode{Name: node.Name, Drainable: report.Verdict == checks.Pass})
		}
		if diff := gocmp.Diff(want, Drainable(Input{Plan: p, Snapshot: s, Now: clustertest.Now()}, s.Nodes(), "").Nodes); diff != "" {
			t.Errorf("%s (-check +drainable):\n%s", name, diff)
		}
		if name != "roomy" && !slices.ContainsFunc(want, func(n SurveyedNode) bool { return !n.Drainable }) {
			t.Errorf("%s: no node is held", name)
		}
	}
}

func BenchmarkDrainable(b *testing.B) {
	for _, nodes := range []int{500, 5000} {
		s := clustertest.Snapshot(clustertest.Options{Nodes: nodes, Seed: 1})
		for _, label := range []string{"", corev1.LabelTopologyZone} {
			b.Run(fmt.Sprintf("by=%s/nodes=%d", label, nodes), func(b *testing.B) {
				for b.Loop() {
					Drainable(Input{Plan: cordonPlan(b), Snapshot: s, Now: clustertest.Now()}, s.Nodes(), label)
				}
			})
		}
	}
}
