package owned

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/nodeedit"
)

// Edits keeps one kind of temporary edit. It goes on any node, also one that another run holds, and is marked like any change.
type Edits struct {
	edit    nodeedit.Temporary
	journal *state.Journal
	patcher *nodes.Patcher
	cluster *live.Watcher

	// on has the nodes that may have the edit. Once listed is set, that includes those of earlier processes.
	on     []string
	listed bool
}

// Ensure leaves the edit on these nodes, and on no other.
func (e *Edits) Ensure(ctx context.Context, want []string) error {
	add, remove := names.Without(want, e.on), names.Without(e.on, want)
	if len(add)+len(remove) == 0 {
		return nil
	}
	e.on = slices.Concat(e.on, add)
	defer e.patcher.Events.Post()

	var g errgroup.Group
	g.SetLimit(e.patcher.Retry.InFlight())
	patch := func(on []string, edit nodeedit.Edit) {
		write := nodes.Write{Run: e.journal.Record.MarkRun(), Edit: edit, Reason: "TaintctlChanged"}
		for _, name := range on {
			g.Go(func() error {
				_, _, err := e.patcher.Patch(ctx, e.patcher.Retry.Deadline(), name, write)
				return err
			})
		}
	}
	patch(add, e.edit.Make)
	patch(remove, e.edit.End)
	if err := g.Wait(); err != nil {
		return err
	}
	e.on = want
	return nil
}

// Expect notes that the caller is about to make the edit on these nodes, as part of one of its own.
func (e *Edits) Expect(nodes []string) { e.on = slices.Concat(e.on, names.Without(nodes, e.on)) }

// list names the nodes whose mark says that the run has the edit there.
func (e *Edits) list() []string {
	var on []string
	plan, run := e.journal.Plan, e.journal.Record.MarkRun()
	e.cluster.View(func(snapshot *cluster.Snapshot) {
		for _, node := range snapshot.Nodes() {
			if m, _ := mark.Read(node, plan); m.Run(run.ID) == nil {
				continue
			}
			if ended, err := e.edit.End.Apply(node, plan, run); err == nil && len(ended.Changes) > 0 {
				on = append(on, node.Name)
			}
		}
	})
	return on
}

func (e *Edits) clear(ctx context.Context) error { return e.keep(ctx, nil) }

// keep is Ensure that also finds the edits of earlier processes. It reads every node's mark only the first time.
func (e *Edits) keep(ctx context.Context, want []string) error {
	if !e.listed {
		e.on, e.listed = append(e.on, names.Without(e.list(), e.on)...), true
	}
	return e.Ensure(ctx, want)
}
