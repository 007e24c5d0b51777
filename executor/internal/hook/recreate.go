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
	well, lacking := wellNewNodes(s, selector, record, h)
	_, expecting := record.Successors(h)
	return wait.For(event.ReasonNode, "%s", cmp.Or(lacking, "a node in the place of "+h.Node)), len(well) <= len(expecting)
}

// standIns lists the new nodes that may have come for targets which have gone without a hook. It is asked before the hook's command starts.
func standIns(s *cluster.Snapshot, selector string, record *state.Record, h *state.Hook) []types.UID {
	// The first are for the machines that other hooks have destroyed.
	_, expecting := record.Successors(h)
	arrived := newNodesWellFirst(s, selector, record, h)
	spare := arrived[min(len(expecting), len(arrived)):]
	return spare[:min(goneWithoutHook(s, record), len(spare))]
}

// goneWithoutHook counts the targets that something other than the run has removed.
func goneWithoutHook(s *cluster.Snapshot, record *state.Record) (gone int) {
	for _, name := range record.Targets {
		if s.Node(name) == nil && !destroys(record, name) {
			gone++
		}
	}
	return gone
}

// newNodesWellFirst lists all the new nodes, with those that still lack something last.
func newNodesWellFirst(s *cluster.Snapshot, selector string, record *state.Record, h *state.Hook) []types.UID {
	all, _ := wellNewNodes(s, selector, record, h)
	for _, node := range newNodes(s, selector, record, h) {
		if !slices.Contains(all, node.UID) {
			all = append(all, node.UID)
		}
	}
	return all
}

func destroys(record *state.Record, node string) bool {
	return slices.ContainsFunc(record.Hooks, func(h *state.Hook) bool { return h.Recreate && h.Node == node })
}

// newNodes lists those that match the selector, and have taken the place of no other yet.
func newNodes(s *cluster.Snapshot, selector string, record *state.Record, h *state.Hook) (nodes []*corev1.Node) {
	successors, _ := record.Successors(h)
	taken := slices.Concat(successors, h.StandIns)
	for _, node := range s.Nodes() {
		// One that has the name of a target which the run has not destroyed stands for that.
		old := slices.Contains(record.Targets, node.Name) && (!record.Baseline.Replaced(node) || node.Name != h.Node && !destroys(record, node.Name))
		if !old && cluster.Matches(selector, node.Labels) && node.DeletionTimestamp == nil && !slices.Contains(taken, node.UID) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// wellNewNodes lists the new nodes that lack nothing, and after them those that will do only for another hook which expects one.
// lacking is what yet another has to show.
func wellNewNodes(s *cluster.Snapshot, selector string, record *state.Record, h *state.Hook) (well []types.UID, lacking string) {
	_, expecting := record.Successors(h)
	var forOthers []types.UID
	for _, node := range newNodes(s, selector, record, h) {
		missing := lacks(s, node, h)
		if missing == "" {
			well = append(well, node.UID)
			continue
		}
		other := slices.IndexFunc(expecting, func(o *state.Hook) bool { return lacks(s, node, o) == "" })
		if other < 0 {
			lacking = missing
			continue
		}
		forOthers, expecting = append(forOthers, node.UID), slices.Delete(expecting, other, other+1)
	}
	return append(well, forOthers...), lacking
}

// lacks says what a new node has yet to show: that it takes pods, and runs those of the old one's DaemonSets that belong on it, and any static pods of its own.
func lacks(s *cluster.Snapshot, node *corev1.Node, h *state.Hook) string {
	starting := func(t corev1.Taint) bool { return cluster.Hard(t.Effect) && conventions.StartupTaint(t.Key) }
	if !cluster.Ready(node) || slices.ContainsFunc(node.Spec.Taints, starting) {
		return "the new node " + node.Name + " to be Ready"
	}
	// A pool may give its nodes any taint until an agent has set them up. A closed node has some taint, unless an earlier release noted none.
	for _, t := range node.Spec.Taints {
		if cluster.Hard(t.Effect) && len(h.Taints) > 0 && !slices.Contains(h.Taints, t.Key) {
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
