// Package status says where runs stand, from their records, their Leases and the nodes. It only reads.
package status

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/lease"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/plan"
)

// Survey describes the holds on every node, and the latest run of every plan by name.
func Survey(ctx context.Context, store state.Store, leases lease.Client) (event.Overview, error) {
	records, nodes, err := readBoth(ctx, store)
	if err != nil {
		return event.Overview{}, err
	}
	var overview event.Overview
	marked := map[string][]*corev1.Node{}
	for _, node := range nodes {
		overview.Nodes = append(overview.Nodes, node.Name)
		for _, name := range mark.Plans(node) {
			marked[name] = append(marked[name], node)
			if _, ok := records[name]; !ok {
				records[name] = state.Stored{}
			}
		}
	}

	plans := slices.Sorted(maps.Keys(records))
	statuses := make([]event.Status, len(plans))
	// Telling that a holder is dead takes some seconds, which the plans spend together.
	var g errgroup.Group
	g.SetLimit(store.Retry.InFlight())
	for i, name := range plans {
		g.Go(func() (err error) {
			own := leases
			own.Plan = name
			statuses[i], err = describePlan(ctx, own, records[name], marked[name])
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return overview, err
	}
	overview.Runs, overview.Holds = statuses, holdsOn(nodes, statuses, records, leases.Clock.Now())
	return overview, addReleased(ctx, store, statuses, records, marked)
}

// readBoth lists the records and the nodes side by side.
func readBoth(ctx context.Context, store state.Store) (_ map[string]state.Stored, nodes []*corev1.Node, _ error) {
	var listing state.Listing
	var unread error
	var reading sync.WaitGroup
	reading.Go(func() { listing, unread = store.List(ctx) })
	list, err := retry.Get(ctx, store.Retry, func(ctx context.Context) (*corev1.NodeList, error) {
		return store.API.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	})
	reading.Wait()
	if unread != nil {
		return nil, nil, unread
	}
	if err != nil {
		return nil, nil, fmt.Errorf("listing the nodes: %w", err)
	}
	for i := range list.Items {
		nodes = append(nodes, &list.Items[i])
	}
	return listing.All(), nodes, nil
}

func describePlan(ctx context.Context, leases lease.Client, found state.Stored, nodes []*corev1.Node) (status event.Status, err error) {
	if found.Record == nil {
		status = describeMarks(leases.Plan, leases.Namespace, found, nodes)
	} else {
		status, err = describeRecord(ctx, leases, found.Record, nodes)
	}
	status.Runs = summaries(status, found.Record, nodes)
	return status, err
}

func describeRecord(ctx context.Context, leases lease.Client, record *state.Record, nodes []*corev1.Node) (event.Status, error) {
	if record.State.Finished() {
		return Describe(leases.Plan, record, nil, nodes), nil
	}
	held, err := leases.GetLive(ctx)
	// A role that is made for one plan cannot read the others' locks.
	if apierrors.IsForbidden(err) {
		return describeWithoutLease(leases.Plan, record, nodes), nil
	}
	return Describe(leases.Plan, record, held, nodes), err
}

// describeWithoutLease takes the record's word that the run, and so its hooks, are still at work.
func describeWithoutLease(name string, record *state.Record, nodes []*corev1.Node) event.Status {
	status := Describe(name, record, nil, nodes)
	if isActive(record) {
		status.State, status.UnfinishedHooks = record.State, nil
	}
	return status
}

// isActive reports whether, by its record, a process is at work on the run.
func isActive(r *state.Record) bool {
	return r.State == event.StateRunning || r.State == event.StateRollingBack
}

// Describe reads a run's status from its record, its Lease (nil unless a live process holds it) and its nodes.
func Describe(name string, r *state.Record, held *coordinationv1.Lease, nodes []*corev1.Node) event.Status {
	nodes = slices.SortedFunc(slices.Values(nodes), func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	// A run that found its work done leaves the changes of the one before, which are what a rollback undoes.
	author := r.Run
	if r.State == event.StateSucceeded || r.State == event.StatePartial || r.State == event.StateBlocked {
		author = cmp.Or(r.LastChange, r.Run)
	}
	status := event.Status{
		Name: name, Run: r.Run, State: r.State, Cluster: r.Cluster, By: r.By, Started: r.Started, Updated: r.Updated, Cause: r.Cause,
		Taints: []string{}, Targets: len(r.Targets), Changed: ChangesOf(nodes, name, author), Done: r.DoneInThisRun(), Moved: r.Moved,
		Skipped: r.LeftOut.Skipped, TargetNames: r.Targets, AdHoc: r.IsAdHoc(name),
	}
	wave := max(r.Wave, r.FailedIn)
	switch active, beat := isActive(r), lease.HeartbeatOf(held); {
	case active && held != nil:
		status.Waiting, status.Updated = beat.Waiting, held.Spec.RenewTime.Time
		if r.State == event.StateRunning && beat.Pause == event.PauseHolding {
			status.State = event.StatePaused
		}
		// The record of a run that is paused between waves is at the next one already.
		if beat.Wave != nil && (*beat.Wave > wave || status.State == event.StatePaused) {
			wave = *beat.Wave
		}
	case active:
		status.State = event.StateInterrupted
		fallthrough
	default:
		status.UnfinishedHooks = r.HooksToRetry()
	}
	if p, err := r.Plan(); err == nil {
		status.Returns, status.Maintenance = p.EndsInUntaint(), p.Purpose == plan.Maintenance
		status.Recreates = slices.ContainsFunc(p.Actions(), func(s plan.Step) bool { return s.Recreate })
		for _, t := range p.Taints {
			status.Taints = append(status.Taints, t.String())
		}
		if waves := r.Waves(p); len(waves) > 0 {
			wave = min(wave, len(waves)-1)
			status.Wave, status.Waves, status.Step = wave+1, len(waves), waves[wave].Action.Brief()
			status.Batch, status.Batches = waves[wave].Batch, batchesOf(waves, waves[wave].Step)
		}
	}
	return status
}

// batchesOf counts the batches of the step at this place. Only an each has any.
func batchesOf(waves []plan.Wave, step int) (batches int) {
	for _, w := range waves {
		if w.Step == step {
			batches = max(batches, w.Batch)
		}
	}
	return batches
}

// describeMarks says what can be known of a plan from the nodes alone.
func describeMarks(name, namespace string, found state.Stored, nodes []*corev1.Node) event.Status {
	status := event.Status{Name: name, State: event.StateUnknown, Taints: []string{}, Targets: len(nodes)}
	why := fmt.Sprintf("namespace %s has no record of this plan; a rollback works from the nodes' annotations", namespace)
	for _, node := range nodes {
		m, _ := mark.Read(node, name)
		if m == nil || len(m.Runs) == 0 {
			continue
		}
		if latest := m.Runs[len(m.Runs)-1]; latest.Started.After(status.Started) {
			status.Run, status.Started, status.Updated = latest.ID, latest.Started, latest.Started
		}
		if m.StateNamespace != "" && m.StateNamespace != namespace {
			why = "its record is elsewhere: pass --state-namespace " + m.StateNamespace
		}
	}
	if found.Unreadable != nil {
		why = found.Unreadable.Error()
	}
	status.Cause, status.Changed = failure.Because(event.ReasonRecord, why), ChangesOf(nodes, name, status.Run)
	return status
}

// ChangesOf lists what a run of the named plan has in place on the nodes.
func ChangesOf(nodes []*corev1.Node, name, run string) []event.NodeChanges {
	all := []event.NodeChanges{}
	for _, node := range nodes {
		if changes := mark.Standing(node, name, run); len(changes) > 0 {
			all = append(all, event.NodeChanges{Node: node.Name, Changes: mark.Phrases(changes)})
		}
	}
	return all
}

// TaintState is what the node's taints alone say of it, or its cordon for a plan that has none.
func TaintState(p *plan.Plan, node *corev1.Node) event.NodeState {
	has := func(effect corev1.TaintEffect) bool {
		return slices.ContainsFunc(p.Taints, func(t plan.Taint) bool {
			value := mark.TaintSlot(t.With(effect)).Get(node)
			return value != nil && !nodeedit.Replaces(p, corev1.Taint{Key: t.Key, Value: *value})
		})
	}
	_, held := mark.HoldOf(node, p.Name)
	switch {
	case has(corev1.TaintEffectNoExecute):
		return event.NodeDrained
	case has(corev1.TaintEffectNoSchedule), len(p.Taints) == 0 && held, len(mark.DevicesOf(node, p.Name)) > 0:
		return event.NodeHard
	case has(corev1.TaintEffectPreferNoSchedule):
		return event.NodeSoft
	}
	return event.NodeUntouched
}

// NodeStates says where each target stands, from the record and the targets that exist.
func NodeStates(p *plan.Plan, r *state.Record, targets []*corev1.Node) map[string]event.NodeState {
	states := map[string]event.NodeState{}
	for _, name := range r.Targets {
		states[name] = event.NodeGone
	}
	for _, node := range targets {
		states[node.Name] = TaintState(p, node)
	}
	untouched := func(names []string, state event.NodeState) {
		for _, name := range names {
			if states[name] == event.NodeUntouched {
				states[name] = state
			}
		}
	}
	untouched(r.DoneNodes(), event.NodeDone)
	untouched(r.LeftOut.SkippedNodes(), event.NodeSkipped)
	untouched(r.LeftOut.PassedOver(), event.NodePassedOver)
	return states
}

// Groups gives each node's value of the plan's first batchBy label, or else its zone. It is nil unless there are several values.
func Groups(p *plan.Plan, targets []*corev1.Node) map[string]string {
	label := corev1.LabelTopologyZone
	for _, step := range slices.Backward(p.Steps) {
		label = cmp.Or(step.BatchBy, label)
	}
	groups := map[string]string{}
	for _, node := range targets {
		groups[node.Name] = node.Labels[label]
	}
	if len(slices.Compact(slices.Sorted(maps.Values(groups)))) < 2 {
		return nil
	}
	return groups
}
