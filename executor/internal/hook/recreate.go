package hook

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/autoscaler"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/plan"
)

// missingReplacement returns what is yet to happen after a command that destroys its machine. old is its Node, or nil once that is gone.
func missingReplacement(s *cluster.Snapshot, old *corev1.Node, p *plan.Plan, record *state.Record, h *state.Hook) (event.Wait, bool) {
	if old != nil {
		return wait.For(event.ReasonReboot, "node %s to be deleted", h.Node), true
	}
	if !autoscaler.AwaitsNewNodes(p) {
		return event.Wait{}, false
	}
	return newNodeWait(s, p.Nodes.Selector, record, h)
}

// newNodeWait waits for one new node for each machine that the run has destroyed, whatever else has left the pool.
func newNodeWait(s *cluster.Snapshot, selector string, record *state.Record, h *state.Hook) (event.Wait, bool) {
	well, lacking := newNodes(s, selector, record, h)
	_, others := record.Successors(h)
	return wait.For(event.ReasonNode, "%s", cmp.Or(lacking, "a node in the place of "+h.Node)), len(well) <= others+h.StandIns
}

// standIns counts the new nodes that may have come for targets which have gone without a hook. It is asked before the hook's command starts.
func standIns(s *cluster.Snapshot, selector string, record *state.Record, h *state.Hook) int {
	lost := 0
	for _, name := range record.Targets {
		if s.Node(name) == nil && !destroys(record, name) {
			lost++
		}
	}
	well, _ := newNodes(s, selector, record, h)
	_, others := record.Successors(h)
	return min(lost, max(0, len(well)-others))
}

func destroys(record *state.Record, node string) bool {
	return slices.ContainsFunc(record.Hooks, func(h *state.Hook) bool { return h.Recreate && h.Node == node })
}

// newNodes lists those that match the selector, are well, and are no machine's successor yet. lacking is what another has yet to show.
func newNodes(s *cluster.Snapshot, selector string, record *state.Record, h *state.Hook) (well []types.UID, lacking string) {
	taken, _ := record.Successors(h)
	for _, node := range s.Nodes() {
		// One that has the name of a target which the run has not destroyed stands for that.
		old := slices.Contains(record.Targets, node.Name) && (!record.Baseline.Replaced(node) || node.Name != h.Node && !destroys(record, node.Name))
		if old || !cluster.Matches(selector, node.Labels) || node.DeletionTimestamp != nil || slices.Contains(taken, node.UID) {
			continue
		}
		if missing := lacks(s, node, record, h); missing != "" {
			lacking = missing
		} else {
			well = append(well, node.UID)
		}
	}
	return well, lacking
}

// lacks says what a new node has yet to show: that it takes pods, and runs those of the old one's DaemonSets that belong on it, and any static pods of its own.
func lacks(s *cluster.Snapshot, node *corev1.Node, record *state.Record, h *state.Hook) string {
	starting := func(t corev1.Taint) bool { return cluster.Hard(t.Effect) && conventions.StartupTaint(t.Key) }
	if !cluster.Ready(node) || slices.ContainsFunc(node.Spec.Taints, starting) {
		return "the new node " + node.Name + " to be Ready"
	}
	// A pool may give its nodes any taint until an agent has set them up. A closed node has some taint, unless an earlier release noted none.
	for _, t := range node.Spec.Taints {
		if cluster.Hard(t.Effect) && len(h.Taints) > 0 && !slices.Contains(h.Taints, t.Key) && !record.DestroyedWith(t.Key) {
			return "the new node " + node.Name + " to lose the taint " + t.Key + ", which " + h.Node + " did not have"
		}
	}
	agents := gates.AgentsOn(s, node.Name)
	maps.Copy(agents, h.Agents.DaemonSets())
	if missing := agents.Missing(s, node, false); len(missing) > 0 {
		return missing[0]
	}
	return ""
}
