package monitor

import (
	"cmp"
	"maps"
	"time"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/internal/cluster"
)

// deadlines remembers when each hold was first seen.
type deadlines struct{ since map[holdKey]time.Time }

type holdKey struct {
	gate  string
	about cluster.Ref
}

// timing is how the holds stand against their deadlines.
type timing struct {
	// failed is the first hold that has run out of patience, or nil.
	failed *gates.Hold
	// next is the earliest deadline, and failsAt the earliest that is sure enough to be shown. Both are zero if there is none.
	next, failsAt time.Time
}

// observe takes in the holds of one look. A hold that is missing has cleared, unless the look could not see the cluster.
func (d *deadlines) observe(holds []gates.Hold, unknown bool, now time.Time) (t timing) {
	since := map[holdKey]time.Time{}
	if unknown {
		maps.Copy(since, d.since)
	}
	for i, h := range holds {
		key := holdKey{h.Gate, h.About}
		if h.Deferred {
			delete(since, key)
			continue
		}
		since[key] = cmp.Or(d.since[key], now)
		deadline := since[key].Add(h.Patience)
		t.next = earlier(t.next, deadline)
		// A drain restarts a workload's deadline in every round, so one that has only just started may not stay.
		if since[key].Before(now) || h.Gate != checks.GateWorkloads && h.Gate != checks.GateEvents {
			t.failsAt = earlier(t.failsAt, deadline)
		}
		if t.failed == nil && !now.Before(deadline) {
			t.failed = &holds[i]
		}
	}
	d.since = since
	return t
}

func (d *deadlines) restart(workload cluster.Ref) {
	delete(d.since, holdKey{checks.GateWorkloads, workload})
	delete(d.since, holdKey{checks.GateEvents, workload})
}

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}
