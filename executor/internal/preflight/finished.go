package preflight

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/plan"
)

// unfinishedAgain lists those of the nodes that the previous run finished and that need the plan again:
// another Node has the name, or the plan's taints, labels or cordon are no longer as it left them.
func unfinishedAgain(p *plan.Plan, record, previous *state.Record, snapshot *cluster.Snapshot) (again []string) {
	if len(record.LeftOut.Finished) == 0 || slices.ContainsFunc(p.Actions(), func(s plan.Step) bool { return s.Recreate }) {
		return nil
	}
	wavesOf := map[string][]plan.Wave{}
	for _, w := range p.Waves(record.Targets) {
		for _, name := range w.Nodes {
			wavesOf[name] = append(wavesOf[name], w)
		}
	}
	for _, name := range record.LeftOut.Finished {
		node := snapshot.Node(name)
		if node == nil {
			continue
		}
		// Server.claimed reports a mark that cannot be read.
		end, _, err := nodeedit.Edits{Plan: p}.Play(node, wavesOf[name], record.MarkRun())
		if previous.Baseline != nil && previous.Baseline.Replaced(node) || err == nil && !takesTheSamePods(node, end) {
			again = append(again, name)
		}
	}
	return again
}

func takesTheSamePods(a, b *corev1.Node) bool {
	taints := func(node *corev1.Node) (all []string) {
		for _, t := range node.Spec.Taints {
			all = append(all, t.ToString())
		}
		return slices.Sorted(slices.Values(all))
	}
	return a.Spec.Unschedulable == b.Spec.Unschedulable && maps.Equal(a.Labels, b.Labels) && slices.Equal(taints(a), taints(b))
}
