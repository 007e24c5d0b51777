package nodes

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/retry"
)

// Loans keeps one kind of short-lived change. It goes on any node, also one that another run holds, and is marked like any change.
type Loans struct {
	Loan    nodeedit.Loan
	Journal *state.Journal
	Patcher *Patcher

	// on has the nodes that may have the change.
	on []string
}

// Clear ends the loans that an earlier process has left.
func (l *Loans) Clear(ctx context.Context) error {
	l.Patcher.Cache.cluster.View(func(snapshot *cluster.Snapshot) {
		for _, node := range snapshot.Nodes() {
			if m, _ := mark.Read(node, l.Journal.Plan); m.Run(l.Journal.Record.Run) == nil {
				continue
			}
			if ended, err := l.Loan.End.Apply(node, l.Journal.Plan, l.Journal.Record.MarkRun()); err == nil && len(ended.Changes) > 0 {
				l.on = append(l.on, node.Name)
			}
		}
	})
	return l.Set(ctx, nil)
}

// Set leaves the change on these nodes, and on no other.
func (l *Loans) Set(ctx context.Context, want []string) error {
	add, remove := names.Without(want, l.on), names.Without(l.on, want)
	if len(add)+len(remove) == 0 {
		return nil
	}
	l.on = slices.Concat(l.on, add)
	defer l.Patcher.Events.Post()
	var g errgroup.Group
	g.SetLimit(retry.MaxInFlight)
	for i, name := range slices.Concat(add, remove) {
		write := Write{Run: l.Journal.Record.MarkRun(), Edit: l.Loan.End, Reason: "TaintctlChanged"}
		if i < len(add) {
			write.Edit = l.Loan.Make
		}
		g.Go(func() error {
			_, _, err := l.Patcher.Patch(ctx, l.Patcher.Retry.Deadline(), name, write)
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return err
	}
	l.on = want
	return nil
}
