package executor

import (
	"slices"

	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/executor/internal/status"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/podfilter"
	"github.com/taintctl/taintctl/plan"
)

// keepIllNodesShut notes the nodes that no automatic rollback may open: those that a hook has left
// short of well, and those that the run has emptied and that are not Ready.
func keepIllNodesShut(p *parts) {
	unproved := p.record.UnprovedNodes()
	for _, node := range p.nodes.List(names.Without(p.record.HookedNodes(), p.record.UnfinishedHooks())) {
		if len(mark.Standing(node, p.plan.Name, p.record.Run)) == 0 {
			continue
		}
		if slices.Contains(unproved, node.Name) {
			p.record.NoteUnwell(node.Name, "its hook may have stopped its kubelet, and it was not proved well since")
		}
		p.cluster.View(func(snapshot *cluster.Snapshot) {
			for _, missing := range p.record.Baseline.AgentsOn(node.Name).Missing(snapshot, node, false) {
				p.record.NoteUnwell(node.Name, "it was waiting for "+missing)
			}
		})
	}
	for _, w := range p.record.Waves(p.plan) {
		if w.Action.Kind != plan.StepDrain || w.Index > p.record.Wave && !p.record.LeftOut.Retrying() {
			continue
		}
		for _, node := range p.nodes.List(w.Nodes) {
			if !cluster.Ready(node) && status.TaintState(p.plan, node) == NodeHard && (w.Index < p.record.Wave || isEmpty(p, w, node.Name)) {
				p.record.NoteUnwell(node.Name, "it was emptied, and is not Ready")
			}
		}
	}
}

func isEmpty(p *parts, w plan.Wave, node string) (empty bool) {
	p.cluster.View(func(snapshot *cluster.Snapshot) {
		empty = !slices.ContainsFunc(snapshot.PodsOn(node), func(pod *cluster.Pod) bool {
			return podfilter.FateOf(p.plan, w.Action, snapshot, snapshot.WorkloadOf(pod), pod).Leaves
		})
	})
	return empty
}
