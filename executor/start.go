package executor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/precheck"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/words"
)

// awaitStart waits for the operator and the window, and checks again if it had to wait.
func (r *rollout) awaitStart(ctx context.Context) error {
	if err := r.run.awaitConfirm(ctx, r.options.Confirmed); err != nil {
		return err
	}
	window := r.plan.Window
	if r.options.Confirmed && window.Open(now()) {
		return nil
	}
	if r.options.Wait {
		opens := window.Next(now())
		err := r.until(ctx, opens, func(w *waiter) ([]Wait, error) {
			if window.Open(w.now) {
				return nil, nil
			}
			w.deadline = window.Next(w.now)
			return []Wait{{ReasonWindow, "the window to open: " + window.String()}}, nil
		})
		if err != nil {
			return err
		}
	}
	return r.refreshPreview(ctx)
}

// refreshPreview brings what the preview decided up to date. It may be days old, and the machine may have slept since.
func (r *rollout) refreshPreview(ctx context.Context) error {
	scope := live.Scope{Nodes: true, Pending: true, PodsOn: r.record.Targets}
	if err := r.awaitRead(ctx, func() error { return cmp.Or(r.live.Sync(ctx, scope), r.live.Err()) }); err != nil {
		return fmt.Errorf("reading the cluster again: %w", err)
	}

	var nodes map[string]*corev1.Node
	var selected []string
	r.view(func(snapshot *cluster.Snapshot) {
		nodes = r.targetsIn(snapshot)
		selected, _ = precheck.Targets(r.plan, snapshot)
	})
	if !r.resumes {
		if err := blockedBy(lostTargets(r.record.Targets, selected, nodes)...); err != nil {
			return err
		}
		r.record.startNow()
	}
	waves := r.remaining()
	report := r.predict(precheck.Input{Waves: waves})
	r.idle = r.findsNoWork(r.editor().trials(nodes, r.record.Targets, waves, r.markRun()), report)
	return blockedBy(blockers(report.Findings)...)
}

// lostTargets refuses a previewed target that the plan no longer selects. One that was deleted is merely gone, unless all are.
func lostTargets(previewed, selected []string, nodes map[string]*corev1.Node) []checks.Finding {
	lost := without(previewed, selected)
	if len(nodes) > 0 {
		lost = only(lost, slices.Collect(maps.Keys(nodes)))
	}
	if len(lost) == 0 {
		return nil
	}
	return []checks.Finding{{
		Code: checks.NoNodes, Severity: checks.Blocker, Nodes: lost,
		Message: fmt.Sprintf("The plan no longer selects %s, as it did in the preview", words.Some(lost)),
		Fix:     "run the plan again to preview the targets that it has now.",
	}}
}
