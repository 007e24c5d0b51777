package executor

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/mark"
)

// change applies an edit to the nodes that need it, and reports whether any did.
func (r *rollout) change(ctx context.Context, names []string, e edit, guards ...guard) (bool, error) {
	run := r.markRun()
	var due []string
	for _, name := range names {
		node := r.node(name)
		if node == nil {
			continue
		}
		edited, changes, err := e.apply(node, r.name, run)
		if err != nil {
			return false, err
		}
		if len(changes) > 0 {
			r.record.noteChange()
		}
		if len(changes) > 0 || mark.Patch(node, edited) != nil {
			due = append(due, name)
		}
	}
	if len(due) == 0 {
		return false, nil
	}
	if err := r.checkpoint(ctx); err != nil {
		return false, err
	}

	guards = append([]guard{r.claims.guard}, guards...)
	var changed atomic.Bool
	events := make([]*corev1.Event, len(due))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(concurrency)
	for i, name := range due {
		g.Go(func() error {
			if err := context.Cause(ctx); err != nil {
				return err
			}
			node, changes, err := r.patch(ctx, nodeWrite{node: name, run: run, edit: e, deadline: r.deadline(), guards: guards})
			if len(changes) > 0 {
				changed.Store(true)
				r.emit(NodeChanged{Node: name, State: r.stateAfter(node), Changes: phrases(changes)})
				events[i] = nodeEvent(node, "TaintctlChanged", r.name, run.ID, changes)
			}
			return err
		})
	}
	err := g.Wait()
	r.nodeEvents.post(events)
	return changed.Load(), err
}
