package executor

import (
	"context"
	"slices"
	"time"

	"github.com/taintctl/taintctl/internal/live"
)

const (
	// repeatEvery is how often a long wait says again what it waits for.
	repeatEvery = 10 * time.Second
	// tick bounds every sleep, so that the wall clock is looked at soon after the machine wakes.
	tick     = time.Second
	maxWaits = 8
)

// waiter is the clock of one wait.
type waiter struct {
	// now is the moment that this round judges.
	now   time.Time
	since time.Time
	// deadline may be moved by a round.
	deadline time.Time
	// failsAt, if a round sets it, is when a gate would end the wait sooner.
	failsAt time.Time
	next    time.Time

	said   Waiting
	saidAt time.Time
}

// wakeAt asks for another round at t, if nothing changes before.
func (w *waiter) wakeAt(t time.Time) {
	if t.After(w.now) && t.Before(w.next) {
		w.next = t
	}
}

// expiredError is a wait that reached its deadline.
type expiredError struct{ waits []Wait }

func (e *expiredError) Error() string { return "gave up waiting for " + e.waits[0].Message }

// cause puts a headline over what was still awaited.
func (e *expiredError) cause(reason Reason, headline string) *Cause {
	lines := []string{headline + ", waiting for " + e.waits[0].Message}
	for _, w := range e.waits[1:min(len(e.waits), maxWaits)] {
		lines = append(lines, "also waiting for "+w.Message)
	}
	return because(reason, lines...)
}

// until calls round whenever the cluster changes, until it has nothing left to
// wait for. Every wait in a run goes through here, so each has a deadline and says what it is for.
func (s *session) until(ctx context.Context, deadline time.Time, round func(*waiter) ([]Wait, error)) error {
	w := &waiter{since: now(), deadline: deadline}
	defer func() {
		if !w.saidAt.IsZero() {
			s.emit(Waiting{Waits: []Wait{}, Since: w.since, Deadline: w.deadline})
		}
	}()
	for ctx.Err() == nil {
		var changed <-chan struct{}
		if s.live != nil {
			changed = s.live.Changed()
		}
		w.now = now()
		w.next, w.failsAt = w.now.Add(tick), time.Time{}
		waits, err := round(w)
		if err != nil || len(waits) == 0 {
			return err
		}
		if !w.now.Before(w.deadline) {
			return &expiredError{waits}
		}
		if repeated := s.announce(w, waits); repeated && s.awaited != nil && slices.ContainsFunc(waits, Wait.onWatch) {
			// Nothing has moved for a while, which is also what a stalled watch looks like. Sync restarts one.
			_ = s.live.Sync(ctx, s.awaited())
		}
		w.wakeAt(w.deadline)

		// A busy cluster changes without pause; resting keeps the rounds to half a core.
		sleep(ctx, min(now().Sub(w.now), w.next.Sub(now())))
		timer := time.NewTimer(w.next.Sub(now()))
		select {
		case <-ctx.Done():
		case <-changed:
		case <-s.wake:
		case <-timer.C:
		}
		timer.Stop()
	}
	return context.Cause(ctx)
}

// announce emits the waits if they are new or have not been told for a while. It reports whether it was the latter.
func (s *session) announce(w *waiter, waits []Wait) (repeated bool) {
	waits = waits[:min(len(waits), maxWaits)]
	ends := w.deadline
	if !w.failsAt.IsZero() && w.failsAt.Before(ends) {
		ends = w.failsAt
	}
	same := slices.Equal(waits, w.said.Waits) && ends.Equal(w.said.Deadline)
	if same && w.now.Sub(w.saidAt) < repeatEvery {
		return false
	}
	w.said, w.saidAt = Waiting{Waits: waits, Since: w.since, Deadline: ends}, w.now
	s.emit(w.said)
	return same
}

// onWatch reports whether it is a change to a pod or a node, and not time, that ends the wait.
func (w Wait) onWatch() bool {
	return slices.Contains([]Reason{ReasonTerminating, ReasonReplacement, ReasonPace, ReasonPending, ReasonReboot, ReasonLimit}, w.Reason)
}

func sleep(ctx context.Context, d time.Duration) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
	}
}

// sync waits until the snapshot has caught up with the scope.
func (s *session) sync(ctx context.Context, scope live.Scope) error {
	return s.awaitRead(ctx, func() error { return s.live.Sync(ctx, scope) })
}

// awaitRead repeats a read of the cluster until it succeeds.
func (s *session) awaitRead(ctx context.Context, read func() error) error {
	return s.until(ctx, s.deadline(), func(*waiter) ([]Wait, error) {
		if err := read(); err != nil {
			return []Wait{awaitAPI(err)}, context.Cause(ctx)
		}
		return nil, nil
	})
}

func awaitAPI(err error) Wait { return Wait{ReasonAPI, "the cluster to answer: " + err.Error()} }
