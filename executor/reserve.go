package executor

import (
	"github.com/taintctl/taintctl/executor/internal/protection"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/plan"
)

// reserver finds the empty nodes that later batches need for room, which no autoscaler may delete.
type reserver struct {
	plan    *plan.Plan
	record  *state.Record
	cluster *live.Watcher
}

// needed names those nodes. The returning ones are closed now, and about to be opened.
func (r reserver) needed(returning []string) (nodes []string) {
	waves := r.record.RemainingWaves(r.plan)
	r.cluster.View(func(snapshot *cluster.Snapshot) {
		nodes = protection.Reserve(r.plan, snapshot, r.record.Targets, waves, returning)
	})
	return nodes
}
