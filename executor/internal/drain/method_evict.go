package drain

import (
	"context"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/eviction"
	"github.com/taintctl/taintctl/internal/cluster"
)

// evict asks the eviction API, which keeps the pod's budget.
type evict struct{}

func (evict) wait(*task) (event.Wait, bool) { return event.Wait{}, false }

func (evict) request(c candidate, snapshot *cluster.Snapshot) request {
	m := c.task.move
	r := eviction.Request{Pod: m.Pod, GracePeriod: m.GracePeriod, Others: max(c.others, 1)}
	// A leader that came back beside its old workers would be tied to their domain. The scheduler then tries it again only after minutes.
	if group := snapshot.GroupOf(m.Pod); group != nil {
		r.DependentsFirst = group.Pods[0].UID == m.Pod.UID
	}
	r.Unless = func(s *cluster.Snapshot) error { return c.premise.broken(s, m) }
	if c.withdraws {
		r.EndpointDelay = m.EndpointDelay
	}
	return func(ctx context.Context, via Clients) error { return via.Evictions.Evict(ctx, r) }
}
