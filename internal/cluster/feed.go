package cluster

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
)

// feed keeps one kind current.
type feed struct {
	query
	// forbidden is settled before Watch returns.
	forbidden bool

	// These need Live.mu.
	version   string
	behind    error
	interrupt context.CancelCauseFunc
}

const (
	// settle is how long a resumed watch must be quiet to count as caught up. The server
	// replays what was missed at once, but has no way to say that it is through.
	settle = 300 * time.Millisecond
	// watchLife is the least time after which the server is asked to end a watch, and half the most.
	// That end is the only sure sign of life: bookmarks are not promised, and events get none.
	watchLife = time.Minute
	// deadAfter is how long a watch may be silent.
	deadAfter = 2*watchLife + 30*time.Second
	// renewWithin is how long a watch may take to open, or the list that replaces an expired one to arrive.
	renewWithin = 10 * time.Second
)

var (
	errStalled = errors.New("the watch has stalled")
	errSuspect = errors.New("another watch on its connection has stalled")
	errClosed  = errors.New("the API server closed the watch")
)

// reached reports whether one resourceVersion is no older than another.
func reached(have, want string) bool {
	order, err := resourceversion.CompareResourceVersion(have, want)
	return have == want || err == nil && order >= 0
}

// follow watches until ctx ends, and calls tried once the first watch is open or has failed.
// A watch that has run its course is renewed without the feed falling behind, since that would start a soak again.
func (l *Live) follow(ctx context.Context, f *feed, tried func()) {
	defer tried()
	pause, relist, renewing := newPause(), false, false
	for first := true; ; first = false {
		began, opened := time.Now(), false
		err := l.attempt(ctx, f, &relist, func() { opened = true; tried() })
		if first && !opened && apierrors.IsForbidden(err) {
			f.forbidden = true
			return
		}
		lasted := opened && time.Since(began) > time.Second
		if lasted {
			pause.Reset()
		}
		relist = relist || expired(err) || errors.Is(err, errStalled)
		if renewing && !lasted && expired(err) {
			// With no bookmarks, a quiet kind's version grows older than the history that the server keeps.
			if err = l.listPromptly(ctx, f); err == nil {
				relist, renewing = false, false
				continue
			}
		}
		if renewing = lasted && ctx.Err() == nil && ranItsCourse(err); renewing {
			continue
		}
		l.fallBehind(f, err)
		tried()
		if !wait(ctx, pause, err) {
			l.fallBehind(f, context.Cause(ctx))
			return
		}
	}
}

// ranItsCourse reports whether a watch ended with no sign that it had stopped delivering:
// the server ends each in time, and so may a proxy or the client's request timeout.
func ranItsCourse(err error) bool {
	_, refused := errors.AsType[*apierrors.StatusError](err)
	silent := errors.Is(err, errSilent) || errors.Is(err, errStalled) || errors.Is(err, errSuspect) || utilnet.IsHTTP2ConnectionLost(err)
	return !refused && !silent
}

// listPromptly gives up on a list that takes too long to pass for a renewal.
func (l *Live) listPromptly(ctx context.Context, f *feed) error {
	ctx, cancel := context.WithTimeoutCause(ctx, renewWithin, errSilent)
	defer cancel()
	return l.list(ctx, f, nil)
}

func (l *Live) fallBehind(f *feed, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.setBehind(f, err)
}

// attempt runs one watch, after a new list if need be, and returns why it ended.
func (l *Live) attempt(ctx context.Context, f *feed, relist *bool, opened func()) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer func() {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		cancel(nil) // under mu, so that a late timer cannot call the feed caught up
		f.interrupt = nil
	}()

	l.mu.Lock()
	behind := f.behind != nil
	l.mu.Unlock()
	// goal is the version at which the feed has caught up.
	var goal string
	switch {
	case *relist:
		if err := l.list(ctx, f, nil); err != nil {
			return err
		}
		*relist = false
	case behind:
		if goal, err = l.api.version(ctx, f.query); err != nil {
			return err
		}
	}
	l.mu.Lock()
	f.interrupt = cancel
	from := f.version
	l.mu.Unlock()

	dead := time.AfterFunc(renewWithin, func() { cancel(errSilent) })
	defer dead.Stop()
	life := watchLife + rand.N(watchLife) //nolint:gosec // It only keeps the watches from all ending together.
	body, err := l.api.open(ctx, l.api.request(f.query).Throttle(nil).Param("watch", "true").Param("resourceVersion", from).
		Param("allowWatchBookmarks", "true").Param("timeoutSeconds", strconv.Itoa(int(life.Seconds()))))
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	dead.Reset(deadAfter)
	opened()

	caughtUp := func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if ctx.Err() == nil {
			l.setBehind(f, nil)
		}
	}
	quiet := time.AfterFunc(settle, caughtUp)
	defer quiet.Stop()
	check := func(version string) {
		if behind && (goal == "" || reached(version, goal)) {
			behind = false
			caughtUp()
		}
	}
	check(from)
	err = readEvents(body, newDecoder(f.kind.new), func(what watch.EventType, o object) {
		// A long View holds up the write, and that is not the server's silence.
		dead.Stop()
		quiet.Stop()
		l.apply(f, what, o)
		dead.Reset(deadAfter)
		if check(o.GetResourceVersion()); behind {
			quiet.Reset(settle)
		}
	})
	if err == nil {
		return errClosed
	}
	return err
}

func (l *Live) apply(f *feed, what watch.EventType, o object) {
	switch what {
	case watch.Added, watch.Modified:
		l.write(func(s *Snapshot) bool { return f.kind.put(s, o) })
	case watch.Deleted:
		l.write(func(s *Snapshot) bool { return f.kind.shelf(s).remove(f.kind.keyOf(o)) })
	case watch.Bookmark, watch.Error:
	}
	l.advance(f, o.GetResourceVersion())
}
