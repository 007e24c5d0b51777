package hook

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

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

// newNodeWait waits until as many nodes match the selector as the run has targets. A new one counts once it is well.
func newNodeWait(s *cluster.Snapshot, selector string, record *state.Record, h *state.Hook) (event.Wait, bool) {
	var count int
	var lacking string
	for _, node := range s.Nodes() {
		if !cluster.Matches(selector, node.Labels) || node.DeletionTimestamp != nil {
			continue
		}
		if slices.Contains(record.Targets, node.Name) && !record.Baseline.Replaced(node) {
			count++
		} else if missing := lacks(s, node, h.Agents); missing != "" {
			lacking = missing
		} else {
			count++
		}
	}
	if lacking == "" {
		lacking = "a node in the place of " + h.Node
	}
	return wait.For(event.ReasonNode, "%s (%d of %d nodes are there)", lacking, count, len(record.Targets)), count < len(record.Targets)
}

// lacks says what a new node has yet to show: that it takes pods, and runs those of the old one's DaemonSets that belong on it, and any static pods of its own.
func lacks(s *cluster.Snapshot, node *corev1.Node, old gates.Agents) string {
	starting := func(t corev1.Taint) bool {
		return cluster.Hard(t.Effect) && conventions.StartupTaint(t.Key)
	}
	if !cluster.Ready(node) || slices.ContainsFunc(node.Spec.Taints, starting) {
		return "the new node " + node.Name + " to be Ready"
	}
	agents := gates.AgentsOn(s, node.Name)
	maps.Copy(agents, old.DaemonSets())
	if missing := agents.Missing(s, node, false); len(missing) > 0 {
		return missing[0]
	}
	return ""
}
