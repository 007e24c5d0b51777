// Package retry decides which failed requests to the API server are tried again, and when.
package retry

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/internal/wallclock"
)

const (
	// NearInFlight bounds the requests that one piece of work sends at once to a server that is near; see InFlight.
	NearInFlight = 16
	// RequestTimeout bounds one attempt of Do.
	RequestTimeout = 10 * time.Second
	// MinTimeout is the least time for which a failing request is tried again.
	MinTimeout = 30 * time.Second

	// minAttempts are made even past a deadline, which may have gone by while the machine slept.
	minAttempts = 3
	// warmUp is how long an API server that has just restarted may refuse requests that it will allow.
	warmUp      = 10 * time.Second
	notifyEvery = 10 * time.Second
)

// Class is why a request failed, as far as trying again is concerned.
type Class int

const (
	// Refused will get the same answer again.
	Refused Class = iota
	// Conflict did not take effect, since its resourceVersion is out of date. The request must read again.
	Conflict
	// Throttled did not take effect.
	Throttled
	// Transient may have taken effect, and lost its reply.
	Transient
)

// Policy retries the requests of one client. Its zero value is ready.
type Policy struct {
	// Timeout is how long a failing request is tried again, if that is more than MinTimeout.
	Timeout time.Duration
	// Final, if set, recognises the caller's own errors, which are never retried.
	Final func(error) bool
	// OnDelay, if set, is told why work is held up.
	OnDelay func(error)

	// lastOutage is when a request last got no answer, and lastNotified when OnDelay was last called, in Unix nanoseconds.
	lastOutage, lastNotified atomic.Int64
	// roundTrip is in nanoseconds.
	roundTrip atomic.Int64
}

// SetRoundTrip says how far away the server is.
func (p *Policy) SetRoundTrip(d time.Duration) { p.roundTrip.Store(int64(d)) }

// Distance is how many times more requests must be in flight to keep the server as busy as one that is near. It is between 1 and 7.
func (p *Policy) Distance() int {
	const near, most = 25 * time.Millisecond, 7
	return min(max(1, int(time.Duration(p.roundTrip.Load())/near)), most)
}

// InFlight bounds the requests that one piece of work sends at once.
func (p *Policy) InFlight() int { return NearInFlight * p.Distance() }

// Patience is how long a failing request is tried again.
func (p *Policy) Patience() time.Duration { return max(p.Timeout, MinTimeout) }

// Deadline is when a request made now is given up.
func (p *Policy) Deadline() time.Time { return wallclock.Now().Add(p.Patience()) }

// Notify calls OnDelay, at most once in ten seconds however many requests are held up.
func (p *Policy) Notify(err error) {
	last, now := p.lastNotified.Load(), wallclock.Now().UnixNano()
	if p.OnDelay != nil && now-last > int64(notifyEvery) && p.lastNotified.CompareAndSwap(last, now) {
		p.OnDelay(err)
	}
}

// Classify sorts a failure, and remembers an outage.
func (p *Policy) Classify(err error) Class {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		if p.Final != nil && p.Final(err) {
			return Refused
		}
		p.lastOutage.Store(wallclock.Now().UnixNano())
		return Transient
	}
	switch code := status.Status().Code; {
	case apierrors.IsConflict(err), Expired(err):
		return Conflict
	case code == http.StatusTooManyRequests:
		return Throttled
	case code >= http.StatusInternalServerError, code == http.StatusRequestTimeout:
		return Transient
	case (code == http.StatusForbidden || code == http.StatusUnauthorized) && wallclock.Now().UnixNano()-p.lastOutage.Load() < int64(warmUp):
		return Throttled
	}
	return Refused
}

// Expired reports whether the server cannot go on from the resourceVersion that it was given.
func Expired(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}

// Until calls try until it succeeds, is refused, the deadline has passed or ctx ends.
func (p *Policy) Until(ctx context.Context, deadline time.Time, try func() error) error {
	var delays Delays
	for attempts := 1; ; attempts++ {
		err := try()
		if err == nil {
			return nil
		}
		class, left := p.Classify(err), deadline.Sub(wallclock.Now())
		// client-go renews an expired credential when it sees a 401, so that is worth one more try.
		if class == Refused && (attempts > 1 || !apierrors.IsUnauthorized(err)) || attempts >= minAttempts && left < 0 {
			return cmp.Or(ctx.Err(), err)
		}
		delay := delays.Next(nil)
		if class == Conflict {
			// The other writer is done already; the delay only keeps two retriers out of step.
			delay /= 50
		} else {
			delay = max(delay, min(After(err), left))
			if attempts > 1 {
				p.Notify(err)
			}
		}
		wallclock.Sleep(ctx, delay)
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

// DoUntil is Until for a short request. The end of ctx stops the retries but not an attempt: a write in flight finishes.
func (p *Policy) DoUntil(ctx context.Context, deadline time.Time, request func(context.Context) error) error {
	return p.Until(ctx, deadline, func() error { return Attempt(ctx, request) })
}

// Do is DoUntil with the policy's own deadline.
func (p *Policy) Do(ctx context.Context, request func(context.Context) error) error {
	return p.DoUntil(ctx, p.Deadline(), request)
}

// Get is Do for a request that returns something.
func Get[T any](ctx context.Context, p *Policy, request func(context.Context) (T, error)) (got T, err error) {
	err = p.Do(ctx, func(ctx context.Context) (err error) {
		got, err = request(ctx)
		return err
	})
	return got, err
}

// Attempt makes the request once, for up to RequestTimeout, even if ctx ends meanwhile.
func Attempt(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), RequestTimeout)
	defer cancel()
	return request(ctx)
}

// Delays gives the growing pauses between attempts, for a caller that cannot hand its loop to Until. Its zero value is ready.
type Delays struct {
	// Max is the longest pause, or 3 s if it is zero.
	Max     time.Duration
	backOff backoff.BackOff
}

// Next is the pause after a failure: the next in the series, or the server's Retry-After if that is longer.
func (d *Delays) Next(err error) time.Duration {
	if d.backOff == nil {
		longest := cmp.Or(d.Max, 3*time.Second)
		d.backOff = backoff.NewExponentialBackOff(backoff.WithInitialInterval(longest/15), backoff.WithMaxInterval(longest), backoff.WithMaxElapsedTime(0))
	}
	return max(d.backOff.NextBackOff(), After(err))
}

// After is the delay that the API server asked for, or zero.
func After(err error) time.Duration {
	seconds, _ := apierrors.SuggestsClientDelay(err)
	return time.Duration(seconds) * time.Second
}

// DeniedByAdmission recognises the answer of a webhook or an admission policy. They choose their own status code, so only the API server's wording tells.
func DeniedByAdmission(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && (strings.Contains(status.Error(), `" denied the request`) || strings.Contains(status.Error(), "' denied request"))
}
