package status

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/lease"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/mark"
)

// summaries lists, newest first, the runs that the record knows and those that have changes in place on the nodes. The record may be nil.
func summaries(latest event.Status, record *state.Record, nodes []*corev1.Node) (runs []event.RunSummary) {
	if record != nil {
		for _, r := range slices.Backward(state.Reports(record)) {
			if r.Run == latest.Run {
				r.State = latest.State
			}
			runs = append(runs, event.RunSummary{Run: r.Run, State: r.State, By: r.By, Started: r.Started, Changed: []event.NodeChanges{}})
		}
	}
	for _, node := range slices.SortedFunc(slices.Values(nodes), func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) }) {
		m, _ := mark.Read(node, latest.Name)
		if m == nil {
			continue
		}
		for _, run := range m.Runs {
			standing := run.Standing(node)
			if len(standing) == 0 {
				continue
			}
			i := slices.IndexFunc(runs, func(r event.RunSummary) bool { return r.Run == run.ID })
			if i < 0 {
				i, runs = len(runs), append(runs, event.RunSummary{Run: run.ID, State: event.StateUnknown, Started: run.Started})
			}
			runs[i].Changed = append(runs[i].Changed, event.NodeChanges{Node: node.Name, Changes: mark.Phrases(standing)})
		}
	}
	slices.SortStableFunc(runs, func(a, b event.RunSummary) int { return b.Started.Compare(a.Started) })
	return runs
}

// Report returns the account of one run of the Lease's plan, or with no ID of the run that its status describes.
func Report(ctx context.Context, store state.Store, leases lease.Client, run string) (event.RunReport, error) {
	found, err := store.Get(ctx, leases.Plan)
	err = cmp.Or(err, found.Err())
	if err != nil {
		return event.RunReport{}, err
	}
	if found.Record == nil {
		return event.RunReport{}, failure.NoSuchRun(leases.Plan, store.Namespace)
	}
	reports := state.Reports(found.Record)
	i := slices.IndexFunc(reports, func(r event.RunReport) bool { return r.Run == cmp.Or(run, found.Record.Run) })
	if i < 0 {
		return event.RunReport{}, failure.Input(event.ReasonRecord, fmt.Sprintf("%s has no run %q among its last ten", leases.Plan, run),
			"To see them: taintctl status "+leases.Plan)
	}
	r := reports[i]
	r.Name = leases.Plan
	if r.Run == found.Record.Run {
		var status event.Status
		status, err = describeRecord(ctx, leases, found.Record, nil)
		r.State = status.State
	}
	r.Actions, r.Nodes, r.Moves = append([]event.Action{}, r.Actions...), append([]event.NodeTimes{}, r.Nodes...), append([]event.WorkloadMoves{}, r.Moves...)
	slices.SortFunc(r.Nodes, func(a, b event.NodeTimes) int { return cmp.Compare(a.Node, b.Node) })
	return r, err
}
