package rollback

import (
	"context"
	"time"

	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/plan"
)

// PendingPods asks the gates which pods the run has left Pending.
func (c Changes) PendingPods() (pods []*cluster.Pod) {
	c.Nodes.Remember(c.Run, c.nodes()...)
	c.Cluster.View(func(snapshot *cluster.Snapshot) {
		pods = gates.Judge(gates.Input{Plan: &plan.Plan{}, Snapshot: snapshot, Baseline: c.Record.Baseline, Held: c.Nodes.Held()}).Blamed
	})
	return pods
}

// AwaitPods follows Run. It waits for the pods that the run left Pending, except those that need a node which stays closed.
func (r *Rollback) AwaitPods(ctx context.Context, waiter *wait.Waiter, pods []*cluster.Pod, timeout time.Duration) {
	// Out of touch with the cluster, nothing can be said of them.
	if len(pods) == 0 || !r.Journal.Lock.Valid() {
		return
	}
	for _, pod := range pods {
		r.stillPending = append(r.stillPending, pod.ID())
	}
	watcher, unschedulable := r.Changes.Cluster, map[*cluster.Pod]bool{}
	if len(r.left) > 0 && watcher.Sync(ctx, live.Scope{Nodes: true}) == nil {
		watcher.View(func(snapshot *cluster.Snapshot) {
			model := placement.New(snapshot)
			for _, pod := range pods {
				unschedulable[pod] = model.Fit(pod).Hopeless()
			}
		})
	}
	// Running out of time is an answer here, not an error.
	_ = waiter.Until(ctx, wallclock.Now().Add(timeout), func(*wait.Round) (waits []event.Wait, _ error) {
		r.stillPending = nil
		watcher.View(func(snapshot *cluster.Snapshot) {
			for _, was := range pods {
				if pod := snapshot.Pod(was.Namespace, was.Name); pod == nil || pod.Node != "" || pod.Terminating {
					continue
				}
				r.stillPending = append(r.stillPending, was.ID())
				if !unschedulable[was] {
					waits = append(waits, wait.For(event.ReasonPending, "pod %s to be scheduled", was.ID()))
				}
			}
		})
		return waits, nil
	})
	r.rescheduled = len(pods) - len(r.stillPending)
}
