package executor

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// concurrency bounds the requests that one piece of work has in flight.
	concurrency    = 16
	requestTimeout = 10 * time.Second
	// minPatience is the least time for which a failing request is tried again.
	minPatience = 30 * time.Second
	// minAttempts are made even past a deadline, which may have gone by while the machine slept.
	minAttempts = 3
	// warmUp is how long an API server that has just restarted may refuse requests that it will allow.
	warmUp = 10 * time.Second
)

// now is the wall clock alone. Go's monotonic clock stands still while a laptop sleeps, and deadlines must not.
func now() time.Time { return time.Now().Round(0) }

// fault is why a request failed, as far as trying again is concerned.
type fault int

const (
	// refused will get the same answer again.
	refused fault = iota
	// conflict and throttled did not take effect.
	conflict
	throttled
	// transient may have taken effect, and lost its reply.
	transient
)

// retrier is the one retry policy, for every request that taintctl makes itself.
type retrier struct {
	patience time.Duration
	notify   func(error)
	// lastOutage is when a request last got no answer, and lastTold when notify was last called, in Unix nanoseconds.
	lastOutage, lastTold atomic.Int64
}

// tell says why work is held up, at most once in a while however many requests are.
func (r *retrier) tell(err error) {
	last, at := r.lastTold.Load(), now().UnixNano()
	if r.notify != nil && at-last > int64(repeatEvery) && r.lastTold.CompareAndSwap(last, at) {
		r.notify(err)
	}
}

func (r *retrier) classify(err error) fault {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		if _, ours := errors.AsType[*Cause](err); ours {
			return refused
		}
		if _, ours := errors.AsType[*blockedError](err); ours {
			return refused
		}
		r.lastOutage.Store(now().UnixNano())
		return transient
	}
	switch code := status.Status().Code; {
	case apierrors.IsConflict(err):
		return conflict
	case code == http.StatusTooManyRequests:
		return throttled
	case code >= http.StatusInternalServerError, code == http.StatusRequestTimeout:
		return transient
	case (code == http.StatusForbidden || code == http.StatusUnauthorized) && now().UnixNano()-r.lastOutage.Load() < int64(warmUp):
		return throttled
	}
	return refused
}

// do tries the request until it succeeds, is refused, or patience runs out.
func (r *retrier) do(ctx context.Context, request func(context.Context) error) error {
	return r.doUntil(ctx, now().Add(r.patience), request)
}

// doUntil is do with a deadline. After a conflict the request must read again.
// The end of ctx stops the retries but not an attempt: a write in flight finishes.
func (r *retrier) doUntil(ctx context.Context, deadline time.Time, request func(context.Context) error) error {
	s := &schedule{retrier: r, deadline: deadline, BackOff: newBackOff()}
	return backoff.Retry(func() error {
		attempt, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
		defer cancel()
		s.err = request(attempt)
		return s.err
	}, backoff.WithContext(s, ctx))
}

func newBackOff() backoff.BackOff {
	return backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(200*time.Millisecond), backoff.WithMaxInterval(3*time.Second), backoff.WithMaxElapsedTime(0))
}

// schedule picks the next delay by the cause of the last failure.
type schedule struct {
	backoff.BackOff
	retrier  *retrier
	deadline time.Time
	err      error
	attempts int
}

func (s *schedule) NextBackOff() time.Duration {
	s.attempts++
	fault := s.retrier.classify(s.err)
	// client-go renews an expired credential when it sees a 401, so that is worth one more try.
	if fault == refused && (s.attempts > 1 || !apierrors.IsUnauthorized(s.err)) {
		return backoff.Stop
	}
	if s.attempts >= minAttempts && now().After(s.deadline) {
		return backoff.Stop
	}
	delay := s.BackOff.NextBackOff()
	if fault == conflict {
		// The other writer is done already; the delay only keeps two retriers out of step.
		return delay / 50
	}
	if s.attempts > 1 {
		s.retrier.tell(s.err)
	}
	return min(max(delay, retryAfter(s.err)), max(delay, s.deadline.Sub(now())))
}

// retryAfter is the delay that the API server asked for, or zero.
func retryAfter(err error) time.Duration {
	seconds, _ := apierrors.SuggestsClientDelay(err)
	return time.Duration(seconds) * time.Second
}

// fetch is do for a request that returns something.
func fetch[T any](ctx context.Context, r *retrier, request func(context.Context) (T, error)) (T, error) {
	var got T
	err := r.do(ctx, func(ctx context.Context) (err error) {
		got, err = request(ctx)
		return err
	})
	return got, err
}
