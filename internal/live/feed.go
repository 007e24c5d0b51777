package live

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/wallclock"
)

// feed keeps one kind current.
type feed struct {
	query
	// forbidden is settled before Watch returns.
	forbidden bool

	// These need Watcher.mu.
	version   string
	behind    error
	interrupt context.CancelCauseFunc
	// renewal is set for as long as being behind is excused.
	renewal *time.Timer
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
)

var (
	errStalled = errors.New("the watch has stalled")
	errSuspect = errors.New("another watch on its connection has stalled")
)

// reached reports whether one resourceVersion is no older than another.
func reached(have, want string) bool {
	order, err := resourceversion.CompareResourceVersion(have, want)
	return have == want || err == nil && order >= 0
}

// follow watches until ctx ends, and calls tried once the first watch is open or has failed.
func (l *Watcher) follow(ctx context.Context, f *feed, tried func()) {
	defer tried()
	delays, relist := retry.Delays{Max: maxDelay}, false
	for first := true; ; first = false {
		var opened time.Time
		err := l.attempt(ctx, f, &relist, func() { opened = time.Now(); tried() })
		if first && opened.IsZero() && apierrors.IsForbidden(err) {
			f.forbidden = true
			return
		}
		if !opened.IsZero() && time.Since(opened) > time.Second {
			delays = retry.Delays{Max: maxDelay}
			if ctx.Err() == nil && ranItsCourse(err) {
				l.renew(f)
				continue
			}
		}
		relist = relist || retry.Expired(err) || errors.Is(err, errStalled)
		l.fallBehind(f, err)
		tried()
		if wallclock.Sleep(ctx, delays.Next(err)); ctx.Err() != nil {
			l.giveUp(f, context.Cause(ctx))
			return
		}
	}
}

func (l *Watcher) fallBehind(f *feed, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.setBehind(f, err)
}

func (l *Watcher) giveUp(f *feed, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.endRenewal(f)
	l.setBehind(f, err)
}

// attempt runs one watch, after a new list if need be, and returns why it ended.
func (l *Watcher) attempt(ctx context.Context, f *feed, relist *bool, opened func()) (err error) {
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
	behind, renewing := f.behind != nil, errors.Is(f.behind, errRenewing)
	l.mu.Unlock()
	// goal is the version at which the feed has caught up.
	var goal string
	switch {
	case *relist:
		if err := l.list(ctx, f, nil); err != nil {
			return err
		}
		*relist = false
	case behind && !renewing:
		if goal, err = l.api.version(ctx, f.query); err != nil {
			return err
		}
	}
	l.mu.Lock()
	f.interrupt = cancel
	from := f.version
	l.mu.Unlock()

	dead := time.AfterFunc(10*time.Second, func() { cancel(errSilent) })
	defer dead.Stop()
	life := watchLife + rand.N(watchLife) //nolint:gosec // It only keeps the watches from all ending together.
	body, err := l.api.watch(ctx, f.query, from, life)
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
	return readEvents(body, func(what watch.EventType, o cluster.Object) {
		// A long View holds up the write, and that is not the server's silence.
		dead.Stop()
		quiet.Stop()
		l.apply(f, what, o)
		dead.Reset(deadAfter)
		if check(o.GetResourceVersion()); behind {
			quiet.Reset(settle)
		}
	})
}

func (l *Watcher) apply(f *feed, what watch.EventType, o cluster.Object) {
	switch what {
	case watch.Added, watch.Modified:
		l.write(func(s *cluster.Snapshot) bool { return s.Put(f.kind, o) })
	case watch.Deleted:
		l.write(func(s *cluster.Snapshot) bool { return s.Delete(f.kind, f.kind.KeyOf(o)) })
	case watch.Bookmark, watch.Error:
	}
	l.advance(f, o.GetResourceVersion())
}
