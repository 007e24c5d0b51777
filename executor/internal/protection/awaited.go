// Package protection says which nodes a run keeps autoscalers from deleting, beyond those that its plan is to untaint.
package protection

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/internal/autoscaler"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/plan"
)

// Awaited names the nodes of a drain wave that must outlast their maintenance: they hold a local volume, or a pod will wait for them.
func Awaited(p *plan.Plan, s *cluster.Snapshot, w plan.Wave) []string {
	// A node that is only dedicated is never given back, and so would be protected for good.
	if p.UntaintsAfter(w) || p.Purpose != plan.Maintenance && !w.Action.Cordon || recreates(p) {
		return nil
	}
	awaited := s.HoldLocalVolumes(w.Nodes)
	rules := move.RulesOf(p, w, move.Refusals{})
	model := sync.OnceValue(func() *placement.Model { return closing(placement.New(s), w.Nodes) })
	for _, name := range w.Nodes {
		waits := func(pod *cluster.Pod) bool {
			return rules.MayPend(s, pod) && model().Fit(rules.Replacement(s, pod)).Hopeless()
		}
		if !awaited.Has(name) && slices.ContainsFunc(s.PodsOn(name), waits) {
			awaited.Insert(name)
		}
	}
	return sets.List(awaited)
}

// Forgone names the nodes that the waves would leave closed and empty, and that an autoscaler may then delete.
func Forgone(p *plan.Plan, s *cluster.Snapshot, waves []plan.Wave) (nodes []string) {
	if recreates(p) || !autoscaler.Present(s) {
		return nil
	}
	for _, w := range waves {
		if w.Action.Kind != plan.StepDrain || p.UntaintsAfter(w) || w.Action.PodSelector != "" {
			continue
		}
		awaited := Awaited(p, s, w)
		for _, name := range w.Nodes {
			if node := s.Node(name); node != nil && !nodeedit.Protected(node) && !slices.Contains(awaited, name) && !slices.Contains(nodes, name) {
				nodes = append(nodes, name)
			}
		}
	}
	return nodes
}

func recreates(p *plan.Plan) bool {
	return slices.ContainsFunc(p.Actions(), func(s plan.Step) bool { return s.Recreate })
}

// closing cordons the named nodes of the model.
func closing(model *placement.Model, nodes []string) *placement.Model {
	for _, name := range nodes {
		if node := model.Node(name); node != nil {
			closed := *node
			closed.Spec.Unschedulable = true
			model.SetNode(&closed)
		}
	}
	return model
}
