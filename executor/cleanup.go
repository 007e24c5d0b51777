package executor

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/wallclock"
)

// cleanUp removes the marks and the records of the ad hoc runs that have expired. It says nothing of a failure:
// a role need not allow it, and the next command tries again.
func cleanUp(ctx context.Context, w writers, watcher *live.Watcher) {
	listing, err := w.journal.Store.List(ctx)
	if err != nil {
		return
	}
	records := listing.All()
	var inUse sets.Set[string]
	var all []*corev1.Node
	watcher.View(func(snapshot *cluster.Snapshot) { inUse, all = plansInUse(snapshot), snapshot.Nodes() })
	expired := sets.New(state.Expired(records, inUse.Has, w.journal.Clock.Now())...).Delete(w.journal.Plan)

	// The marks go first, since one without its record would show as a run in an unknown state.
	stillMarked, err := forgetPlans(ctx, w, expired, all)
	if err != nil {
		return
	}
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(w.patcher.Retry.InFlight())
	for name := range expired.Difference(stillMarked) {
		g.Go(func() error {
			return w.journal.Lock.Write(ctx, wallclock.Now(), func(ctx context.Context) error { return w.journal.Store.Delete(ctx, name, records[name]) })
		})
	}
	_ = g.Wait()
}

// plansInUse names those of which the cluster still shows something.
func plansInUse(snapshot *cluster.Snapshot) sets.Set[string] {
	inUse := sets.New[string]()
	for _, node := range snapshot.Nodes() {
		for _, name := range mark.Plans(node) {
			if !inUse.Has(name) && mark.InForce(node, name) {
				inUse.Insert(name)
			}
		}
	}
	for _, pod := range snapshot.ReleasedPods() {
		inUse.Insert(pod.Release.Plan)
	}
	return inUse
}

// forgetPlans takes the plans' marks off the nodes, and returns the plans that still have one there, as after a new run.
func forgetPlans(ctx context.Context, w writers, plans sets.Set[string], all []*corev1.Node) (sets.Set[string], error) {
	forget := nodes.Write{Run: w.journal.Record.MarkRun(), Edit: func(e *mark.Editor) *nodeedit.Conflict {
		for _, name := range mark.Plans(e.Node()) {
			if plans.Has(name) {
				e.ForgetOther(name)
			}
		}
		return nil
	}}
	left := make([][]string, len(all))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(w.patcher.Retry.InFlight())
	for i, node := range all {
		if !plans.HasAny(mark.Plans(node)...) {
			continue
		}
		g.Go(func() error {
			patched, _, err := w.patcher.Patch(ctx, wallclock.Now(), node.Name, forget)
			if patched != nil {
				left[i] = mark.Plans(patched)
			}
			return err
		})
	}
	err := g.Wait()
	return sets.New(slices.Concat(left...)...), err
}
