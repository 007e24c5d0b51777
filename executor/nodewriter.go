package executor

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/retry"
)

// nodeWriter makes a wave's edits.
type nodeWriter struct {
	journal *state.Journal
	patcher *nodes.Patcher
	claims  *state.Claims
	emit    func(EventData)
}

// apply stores the record and then edits the nodes that need it. It reports whether any did. stateOf says where an edited node stands.
func (n nodeWriter) apply(ctx context.Context, names []string, edit nodeedit.Edit, stateOf func(*corev1.Node) NodeState, guards ...nodes.Guard) (bool, error) {
	record := n.journal.Record
	write := nodes.Write{Run: record.MarkRun(), Edit: edit, Guards: append([]nodes.Guard{n.claims.Guard}, guards...), Reason: "TaintctlChanged"}
	var due []string
	for _, node := range n.patcher.Cache.List(names) {
		patch, changes, err := write.Prepare(node, n.journal.Plan)
		if err != nil {
			return false, err
		}
		if len(changes) > 0 {
			record.NoteChange()
		}
		if patch != nil {
			due = append(due, node.Name)
		}
	}
	if len(due) == 0 {
		return false, nil
	}
	if err := n.journal.Checkpoint(ctx); err != nil {
		return false, err
	}

	defer n.patcher.Events.Post()
	var changed atomic.Bool
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(retry.MaxInFlight)
	for _, name := range due {
		g.Go(func() error {
			if err := context.Cause(ctx); err != nil {
				return err
			}
			node, changes, err := n.patcher.Patch(ctx, n.patcher.Retry.Deadline(), name, write)
			if len(changes) > 0 {
				changed.Store(true)
				n.emit(NodeChanged{Node: name, State: stateOf(node), Changes: mark.Phrases(changes)})
			}
			return err
		})
	}
	err := g.Wait()
	return changed.Load(), err
}
