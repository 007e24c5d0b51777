package executor

import (
	"context"
	"slices"

	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/plan"
)

// awaitPods waits for the pods that the run left Pending, except those that need a node which stays closed.
func (u *undo) awaitPods(ctx context.Context) {
	if !u.lock.valid() {
		u.blamed = nil // Out of touch with the cluster, nothing can be said of them.
	}
	if len(u.blamed) == 0 {
		return
	}
	for _, pod := range u.blamed {
		u.stillPending = append(u.stillPending, pod.ID())
	}
	hopeless := map[*cluster.Pod]bool{}
	if len(u.left) > 0 && u.live.Sync(ctx, live.Scope{Nodes: true}) == nil {
		u.live.View(func(snapshot *cluster.Snapshot) {
			model := placement.New(snapshot)
			for _, pod := range u.blamed {
				hopeless[pod] = model.Fit(pod).Hopeless()
			}
		})
	}
	// Running out of time is an answer here, not an error.
	_ = u.until(ctx, now().Add(u.timeout), func(*waiter) (waits []Wait, _ error) {
		u.stillPending = nil
		u.live.View(func(snapshot *cluster.Snapshot) {
			for _, was := range u.blamed {
				if pod := snapshot.Pod(was.Namespace, was.Name); pod == nil || pod.Node != "" || pod.Terminating {
					continue
				}
				if u.stillPending = append(u.stillPending, was.ID()); !hopeless[was] {
					waits = append(waits, Wait{ReasonPending, "pod " + was.ID() + " to be scheduled"})
				}
			}
		})
		return waits, nil
	})
}

// findBlamed asks the gates which pods the run has left Pending.
func (u *undo) findBlamed() {
	for _, name := range slices.Concat(u.byWave()...) {
		if node := u.node(name); node != nil {
			u.remember(node, u.run)
		}
	}
	u.live.View(func(snapshot *cluster.Snapshot) {
		u.blamed = gates.Judge(gates.Input{
			Plan: &plan.Plan{}, Snapshot: snapshot, Baseline: u.record.Baseline, Held: u.written.holdings(),
		}).Blamed
	})
}
