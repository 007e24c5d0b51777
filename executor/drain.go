package executor

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/podfilter"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// errPaused takes a drain out of its wait, to hold for the operator.
var errPaused = errors.New("paused")

// drain takes the pods off the wave's nodes, and reports whether there was anything to do.
func (r *rollout) drain(ctx context.Context, w plan.Wave) (bool, error) {
	softened, err := r.change(ctx, w.Upcoming, r.editor().taint(soft))
	if err != nil {
		return false, err
	}
	shut, err := r.change(ctx, w.Nodes, r.editor().shut(w))
	if err != nil {
		return false, err
	}
	if hold := w.Action.ExcludeFromLoadBalancers; hold != nil && (shut || r.interrupted) {
		if err := r.watchFor(ctx, *hold, Wait{ReasonLoadBalancer, "load balancers to stop sending to " + words.Some(w.Nodes)}); err != nil {
			return false, err
		}
	}

	m := newMover(r)
	err = m.empty(ctx)
	m.close()
	if err != nil {
		return false, err
	}

	sealed := false
	if w.Action.Effect == noExecute {
		if sealed, err = r.change(ctx, w.Nodes, r.editor().taint(noExecute), r.nothingToDelete); err != nil {
			return false, err
		}
	}
	for _, name := range without(w.Nodes, r.record.Gone) {
		r.emit(NodeChanged{Node: name, State: NodeDrained})
	}
	return softened || shut || sealed || len(m.pods) > 0, nil
}

// nothingToDelete guards NoExecute, which ignores budgets. Every attempt to write
// it, however late, first lists the node's pods afresh; no waiver changes that.
func (r *rollout) nothingToDelete(ctx context.Context, node *corev1.Node) error {
	if err := r.live.Sync(ctx, live.Scope{PodsOn: []string{node.Name}}); err != nil {
		return err
	}
	return r.requireEmpty(r.wave.Action, node.Name, "NoExecute would delete", func(*cluster.Workload) bool { return false })
}

// requireEmpty fails with pods-remain if the step would hit a pod on the node that is not waived.
func (r *rollout) requireEmpty(step plan.Step, node, harm string, waived func(*cluster.Workload) bool) error {
	var findings []checks.Finding
	r.view(func(snapshot *cluster.Snapshot) {
		for _, pod := range podfilter.Remaining(r.plan, step, snapshot, node) {
			if w := snapshot.WorkloadOf(pod); !waived(w) {
				findings = append(findings, checks.Finding{
					Code: checks.PodsRemain, Severity: checks.Blocker, Workload: w.Top.ID(), Kind: w.Top.Kind, Nodes: []string{node},
					Message: fmt.Sprintf("%s pod %s, which is still on %s", harm, pod.ID(), node),
					Fix:     "move it, and keep it off the node: it may have a toleration or a nodeName that brings it back.",
				})
			}
		}
	})
	return blockedBy(findings...)
}

// empty returns once the pods that must leave are gone, their volumes are detached and their replacements are Ready.
func (m *mover) empty(ctx context.Context) error {
	timeout := m.wave.Action.Timeout
	deadline := now().Add(timeout)
	for {
		// The evictions start and end with a fresh list: a pod may have arrived at any time.
		if err := m.sync(ctx, live.Scope{PodsOn: m.wave.Nodes}); err != nil {
			return err
		}
		waited := false
		err := m.until(ctx, deadline, func(w *waiter) ([]Wait, error) {
			waits, err := m.round(ctx, w)
			waited = waited || len(waits) > 0
			return waits, err
		})
		if expired, ok := errors.AsType[*expiredError](err); ok {
			return expired.cause(ReasonDrain, fmt.Sprintf("the drain of %s did not finish within %s", words.Some(m.wave.Nodes), words.Duration(timeout)))
		}
		if errors.Is(err, errPaused) {
			pausedAt := now()
			waited, err = true, m.awaitOperator(ctx, pauseTimeout, m)
			deadline = deadline.Add(now().Sub(pausedAt).Round(time.Second))
		}
		if err != nil || !waited {
			return err
		}
	}
}
