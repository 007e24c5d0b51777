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

// Steering keeps a run's steering taints. They go on any node, also one that another run holds, and are marked like any change.
type Steering struct {
	Journal *state.Journal
	Patcher *Patcher

	// on has the nodes that may have the taint.
	on []string
}

// Clear removes the taints that an earlier process has left.
func (s *Steering) Clear(ctx context.Context) error {
	slot := mark.TaintSlot(mark.SteeringTaint(s.Journal.Plan))
	s.Patcher.Cache.cluster.View(func(snapshot *cluster.Snapshot) {
		for _, node := range snapshot.Nodes() {
			if slot.Get(node) != nil {
				s.on = append(s.on, node.Name)
			}
		}
	})
	return s.Set(ctx, nil)
}

// Set leaves the taint on these nodes, and on no other.
func (s *Steering) Set(ctx context.Context, want []string) error {
	add, remove := names.Without(want, s.on), names.Without(s.on, want)
	if len(add)+len(remove) == 0 {
		return nil
	}
	s.on = slices.Concat(s.on, add)
	defer s.Patcher.Events.Post()
	var g errgroup.Group
	g.SetLimit(retry.MaxInFlight)
	for i, name := range slices.Concat(add, remove) {
		write := Write{Run: s.Journal.Record.MarkRun(), Edit: nodeedit.Steer(s.Journal.Plan, s.Journal.Store.Namespace, i < len(add)), Reason: "TaintctlSteered"}
		g.Go(func() error {
			_, _, err := s.Patcher.Patch(ctx, s.Patcher.Retry.Deadline(), name, write)
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return err
	}
	s.on = want
	return nil
}
