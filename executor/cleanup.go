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
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/wallclock"
)

// cleanUp removes the marks and the records of the ad hoc runs that have expired. It says nothing of a failure:
// a role need not allow it, and the next command tries again.
func cleanUp(ctx context.Context, w writers, watcher *live.Watcher, otherRuns *state.OtherRuns) {
	listing, err := otherRuns.Listing(ctx)
	if err != nil {
		return
	}
	records := listing.All()
	records[w.journal.Plan] = state.Stored{Record: w.journal.Record}
	var marked map[string][]string
	var inUse sets.Set[string]
	watcher.View(func(snapshot *cluster.Snapshot) { marked, inUse = traces(snapshot) })

	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(retry.MaxInFlight)
	for _, name := range state.Expired(records, inUse.Has, w.journal.Clock.Now()) {
		if name != w.journal.Plan {
			g.Go(func() error { return forgetPlan(ctx, w, name, records[name], marked[name]) })
		}
	}
	_ = g.Wait()
}

// traces lists the nodes with each plan's mark, and names the plans of which the cluster still shows something.
func traces(snapshot *cluster.Snapshot) (marked map[string][]string, inUse sets.Set[string]) {
	marked, inUse = map[string][]string{}, sets.New[string]()
	for _, node := range snapshot.Nodes() {
		for _, name := range mark.Plans(node) {
			marked[name] = append(marked[name], node.Name)
			if !inUse.Has(name) && mark.InForce(node, name) {
				inUse.Insert(name)
			}
		}
	}
	for _, pod := range snapshot.ReleasedPods() {
		inUse.Insert(pod.Release.Plan)
	}
	return marked, inUse
}

// forgetPlan takes the marks off first, since one without its record would show as a run in an unknown state.
func forgetPlan(ctx context.Context, w writers, name string, found state.Stored, marked []string) error {
	forget := nodes.Write{Run: w.journal.Record.MarkRun(), Edit: func(e *mark.Editor) *nodeedit.Conflict {
		e.ForgetOther(name)
		return nil
	}}
	for _, node := range marked {
		left, _, err := w.patcher.Patch(ctx, wallclock.Now(), node, forget)
		if err != nil || hasMark(left, name) {
			return err
		}
	}
	return w.journal.Lock.Write(ctx, wallclock.Now(), func(ctx context.Context) error { return w.journal.Store.Delete(ctx, name, found) })
}

func hasMark(node *corev1.Node, plan string) bool {
	return node != nil && slices.Contains(mark.Plans(node), plan)
}
