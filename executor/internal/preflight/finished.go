package preflight

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/plan"
)

// unfinishedAgain lists those of the nodes that earlier runs finished and that need the plan again:
// another Node has the name, or the plan's taints, labels or cordon are no longer as a partial run left them.
func unfinishedAgain(p *plan.Plan, record, previous *state.Record, snapshot *cluster.Snapshot) (again []string) {
	if previous == nil || slices.ContainsFunc(p.Actions(), func(s plan.Step) bool { return s.Recreate }) {
		return nil
	}
	uids := previous.Baseline.UIDs
	for _, name := range slices.Concat(record.DoneNodes(), record.LeftOut.Finished) {
		// The first release stored no UIDs.
		if node := snapshot.Node(name); node != nil && len(uids) > 0 && uids[name] != node.UID {
			again = append(again, name)
		}
	}
	if len(record.LeftOut.Finished) == 0 {
		return again
	}
	wavesOf := wavesByNode(p.Waves(record.Targets))
	for _, node := range nodes.Existing(record.LeftOut.Finished, snapshot.Node) {
		// Server.claimed reports a mark that cannot be read.
		end, _, err := nodeedit.Edits{Plan: p}.Play(node, wavesOf[node.Name], record.MarkRun())
		if err == nil && !takesTheSamePods(node, end) {
			again = append(again, node.Name)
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
