package probe

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/wallclock"
)

const (
	// requestTimeout is a little over the API server's own, so that a webhook that hangs is named in its answer.
	requestTimeout = 35 * time.Second
	// slowAfter is when a request counts as one that hung.
	slowAfter = 4 * time.Second
	// mostFailures is how many requests may hang or fail before no further one is sent.
	mostFailures = retry.NearInFlight
)

var errGivenUp = errors.New("too many requests have hung or failed")

// breaker keeps a webhook or an API server that hangs from costing its timeout once for every workload.
type breaker struct{ failures atomic.Int32 }

// send tries the request a few times, unless it is slow. answered recognises the errors that are answers.
func (b *breaker) send(ctx context.Context, policy *retry.Policy, answered func(error) bool, request func(context.Context) error) error {
	if b.failures.Load() >= mostFailures {
		return errGivenUp
	}
	var last error
	var slow bool
	gaveUp := policy.Until(ctx, wallclock.Now(), func() error {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		sent := time.Now()
		last = request(ctx)
		slow = time.Since(sent) > slowAfter
		if slow || answered(last) {
			return nil
		}
		return last
	})
	if slow || gaveUp != nil {
		b.failures.Add(1)
	}
	return last
}
