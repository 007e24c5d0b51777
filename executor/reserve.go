package executor

import (
	"context"

	"github.com/taintctl/taintctl/executor/internal/owned"
	"github.com/taintctl/taintctl/executor/internal/protection"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/plan"
)

// reserver keeps autoscalers from deleting the empty nodes that later batches need for room.
type reserver struct {
	plan    *plan.Plan
	record  *state.Record
	cluster *live.Watcher
	owned   *owned.Objects
}

// needed names those nodes. The returning ones are closed now, and about to be opened.
func (r reserver) needed(returning []string) (nodes []string) {
	waves := r.record.RemainingWaves(r.plan)
	r.cluster.View(func(snapshot *cluster.Snapshot) {
		nodes = protection.Reserve(r.plan, snapshot, r.record.Targets, waves, returning)
	})
	return nodes
}

func (r reserver) reserve(ctx context.Context) error {
	return r.owned.Reserve.Ensure(ctx, r.needed(nil))
}
