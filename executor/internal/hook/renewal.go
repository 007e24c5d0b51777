package hook

import (
	"context"
	"slices"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/internal/words"
)

// readLeaseEvery is how often a node's Lease is read while its renewal is awaited.
const readLeaseEvery = 250 * time.Millisecond

// renewal waits for a kubelet to renew its Lease. It compares two readings, so no clock has to be right.
type renewal struct {
	first, latest time.Time
	seen          bool
	// readAt is when the Lease was last asked for, and failed is the error of that request.
	readAt time.Time
	failed error
}

// due reports whether it is time for another reading.
func (r *renewal) due(now time.Time) bool { return !r.seen && !now.Before(r.nextReading()) }

func (r *renewal) nextReading() time.Time { return r.readAt.Add(readLeaseEvery) }

// observe takes in one reading. A request that failed proves nothing. A node that has no Lease has none to renew.
func (r *renewal) observe(beat nodes.Heartbeat, err error, now time.Time) {
	r.readAt, r.failed = now, err
	switch {
	case err != nil:
	case beat.Renewed.IsZero():
		r.seen = r.first.IsZero()
	case r.first.IsZero():
		r.first = beat.Renewed
	default:
		r.latest = beat.Renewed
		r.seen = !r.latest.Equal(r.first)
	}
}

// observeSteady is observe, but discounts a renewal that ends a gap:
// a kubelet that has only just come back has yet to correct the status of its pods.
func (r *renewal) observeSteady(beat nodes.Heartbeat, err error, now time.Time) {
	r.observe(beat, err, now)
	if r.latest.Sub(r.first) > beat.Lasts/3 {
		r.startOver()
	}
}

// startOver discounts the renewal that was seen.
func (r *renewal) startOver() {
	if r.seen && !r.latest.IsZero() {
		r.first = r.latest
		r.seen = false
	}
}

// waitFor names the renewal as something to wait for, and says why if the Lease cannot be read.
func (r *renewal) waitFor(node string) event.Wait {
	if r.failed != nil {
		return wait.For(event.ReasonReboot, "the kubelet on %s to renew its Lease, which cannot be read: %v", node, r.failed)
	}
	return wait.For(event.ReasonReboot, "the kubelet on %s to renew its Lease", node)
}

// AwaitKubelets returns once the kubelet of each node has been seen to renew its Lease.
func AwaitKubelets(ctx context.Context, client kubernetes.Interface, waiter *wait.Waiter, names []string, timeout time.Duration, inFlight int) error {
	renewals := map[string]*renewal{}
	for _, name := range names {
		renewals[name] = &renewal{}
	}
	err := waiter.Until(ctx, wallclock.Now().Add(timeout), func(round *wait.Round) (waits []event.Wait, _ error) {
		due := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !renewals[name].due(round.Now) })
		for name, reading := range nodes.ReadHeartbeats(ctx, client, due, inFlight) {
			renewals[name].observeSteady(reading.Heartbeat, reading.Err, round.Now)
		}
		for _, name := range names {
			if !renewals[name].seen {
				waits = append(waits, renewals[name].waitFor(name))
			}
		}
		round.WakeAt(round.Now.Add(readLeaseEvery))
		return waits, nil
	})
	return wait.Explain(err, event.ReasonGate, "a node was not well enough to be given back within "+words.Duration(timeout))
}
