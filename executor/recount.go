package executor

import (
	"context"
	"time"

	"github.com/taintctl/taintctl/internal/live"
)

// countKeeps is how long the snapshot is trusted after it was compared with the API server.
const countKeeps = 2 * time.Second

// counted has when the pods, and the owners, of each namespace were last compared with the API server's.
type counted struct{ pods, owners map[string]time.Time }

// doubtful returns what must be read afresh before these pods go: wherever only
// the snapshot stands between an eviction and an outage. A watch that has stalled
// may still show a replica that has died, or not yet the owner that makes pods replicas.
func (m *mover) doubtful(at time.Time, due []*leaver) (scope live.Scope) {
	for _, l := range due {
		w, namespace := l.workload, l.pod.Namespace
		// A budget of its own that keeps a replica makes the API server do the counting.
		guarded := len(l.budgets) == 1 && l.budgets[0].Desired > 0 && l.budgets[0].Expected == w.DesiredReplicas
		switch {
		case guarded || !l.pod.Serving():
		case w.Deleted && at.Sub(m.counted.owners[namespace]) > countKeeps:
			scope.OwnersIn = append(scope.OwnersIn, namespace)
		case w.Replicated() && w.DesiredReplicas != 1 && at.Sub(m.counted.pods[namespace]) > countKeeps:
			scope.PodsIn = append(scope.PodsIn, namespace)
		}
	}
	return scope
}

// recount brings the scope up to date in place of moving the pods, and has the next round choose again.
func (m *mover) recount(ctx context.Context, due []*leaver, scope live.Scope) error {
	for _, l := range due {
		m.refund(l)
	}
	if err := m.live.Sync(ctx, scope); err != nil {
		return err
	}
	for _, namespace := range scope.PodsIn {
		m.counted.pods[namespace] = now()
	}
	for _, namespace := range scope.OwnersIn {
		m.counted.owners[namespace] = now()
	}
	m.nudge()
	return nil
}
