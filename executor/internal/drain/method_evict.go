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

func (evict) request(c candidate, _ *cluster.Snapshot) request {
	t := c.task
	r := eviction.Request{Pod: t.pod(), GracePeriod: t.move.GracePeriod, Others: max(c.others, 1)}
	if c.withdraws {
		r.EndpointDelay = t.move.EndpointDelay
	}
	return func(ctx context.Context, via Clients) error { return via.Evictions.Evict(ctx, r) }
}
