package live

import (
	"context"
	"errors"
	"slices"
	"time"
)

// renewWithin is how long a feed has to replace a watch that ran its course, before it counts as behind. The new
// one may be throttled, or need a new list because a quiet kind's version is older than the server's history.
// Each happens on healthy clusters, and must not start a soak again.
const renewWithin = 5 * time.Second

var errRenewing = errors.New("the API server has yet to accept a new watch")

// ranItsCourse reports whether a watch ended with no sign that it had stopped delivering:
// the server ends each in time, and so may a proxy or the client's request timeout.
func ranItsCourse(err error) bool {
	_, cut := errors.AsType[cutError](err)
	return cut || errors.Is(err, errClosed)
}

// renew starts the time that a current feed has to replace its watch.
func (l *Watcher) renew(f *feed) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if f.behind != nil {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(renewWithin, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if f.renewal == timer {
			l.endRenewal(f)
		}
	})
	f.renewal = timer
	l.setBehind(f, errRenewing)
}

// excused reports whether the feed is behind, but still has time to renew its watch. It needs Watcher.mu.
func (f *feed) excused() bool { return f.behind != nil && f.renewal != nil }

// endRenewal needs mu.
func (l *Watcher) endRenewal(f *feed) {
	if f.excused() {
		l.changed.fire()
	}
	f.renewal = nil
}

// awaitRenewals returns once each feed that is being renewed now is current, or is said by Err to be behind.
func (l *Watcher) awaitRenewals(ctx context.Context) error {
	awaited := slices.Clone(l.feeds)
	for {
		l.mu.Lock()
		changed := l.changed.listen()
		awaited = slices.DeleteFunc(awaited, func(f *feed) bool { return !f.excused() })
		l.mu.Unlock()
		if len(awaited) == 0 {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-changed:
		}
	}
}
