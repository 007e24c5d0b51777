package rollback

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/executor/internal/opening"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/executor/internal/status"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/plan"
)

// Holders lists the other plans that keep the run's nodes out of service once it is undone.
func (c Changes) Holders() []event.Holder { return status.OtherHolders(c.nodes(), c.Plan) }

// Objections has the blockers of a rollback that would cut a hook short, or open a node too soon.
func (c Changes) Objections(now time.Time) []checks.Finding {
	opener, changed := opening.ByRollback(c.Plan), c.nodes()
	var hooks, objections []opening.Objection
	c.Cluster.View(func(snapshot *cluster.Snapshot) {
		hooks = opener.CutShort(snapshot)
		for _, node := range changed {
			objections = append(objections, c.objectionsTo(snapshot, node, now)...)
		}
	})
	return opening.Findings(slices.Concat(hooks, opener.Foreseen(objections)))
}

func (c Changes) objectionsTo(snapshot *cluster.Snapshot, node *corev1.Node, now time.Time) []opening.Objection {
	undone, err := nodeedit.Edit(c.revertOf(node).Edit).Apply(node, c.Plan, mark.Run{ID: c.Run})
	if err != nil {
		// A mark that cannot be read is reported when its node is reverted.
		return opening.Outstanding(snapshot, node, now)
	}
	return opening.ByRollback(c.Plan).Objections(snapshot, node, undone.Node, now)
}

// Reopens lists the later drains that found this run's cordon in place, and whose marks do not say so, as those of earlier releases do not.
// A rollback opens their nodes too.
func (c Changes) Reopens(records map[string]state.Stored) (drains []event.Holder) {
	var cordoned []string
	var marks []*corev1.Node
	for _, node := range c.nodes() {
		if slices.ContainsFunc(c.on(node), func(change mark.Change) bool { return change.Field == mark.Cordon && change.After != nil }) {
			cordoned, marks = append(cordoned, node.Name), append(marks, node)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(records)) {
		other := records[name].Record
		if name == c.Plan || other == nil || other.State == event.StateRolledBack {
			continue
		}
		p, err := other.Plan()
		if err != nil || p.Has(plan.StepUntaint) || !slices.ContainsFunc(p.Actions(), func(s plan.Step) bool { return s.Cordon }) {
			continue
		}
		shared := names.Only(cordoned, other.Targets)
		for _, node := range marks {
			if other.Started.Before(c.markOf(node).Run(c.Run).Started) {
				shared = names.Without(shared, []string{node.Name})
			}
		}
		if len(shared) > 0 {
			drains = append(drains, event.Holder{Plan: name, Reason: p.Description, Nodes: shared})
		}
	}
	return drains
}
