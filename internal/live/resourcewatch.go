package live

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/wallclock"
)

// resourceWatch keeps one resource current in the cache.
type resourceWatch struct {
	api   *api
	cache *cache
	query query
	// forbidden says that RBAC refused the list or the watch. It does not change once Watch has returned.
	forbidden bool

	// cache.mu guards the fields from here on.
	// version is the resourceVersion up to which the snapshot has every change.
	version string
	// behind is why the snapshot may lack changes, or nil.
	behind error
	// interrupt ends the open watch request, and is nil if there is none.
	interrupt context.CancelCauseFunc
	// renewal is set until the latest renewal has used up its grace.
	renewal *time.Timer
}

const (
	// caughtUpAfter is how long a resumed watch must be quiet to count as caught up. The server
	// replays what was missed at once, but does not say when it has finished.
	caughtUpAfter = 300 * time.Millisecond
	// The server is asked to end each watch after one to two times minWatchTimeout. That end is
	// the only sure sign that the watch works: bookmarks are not promised, and events get none.
	minWatchTimeout = time.Minute
	// maxSilence is how long a watch may deliver nothing before it counts as dead.
	maxSilence = 2*minWatchTimeout + 30*time.Second
	// renewalGrace is the time to replace a watch that ended normally, before the resource counts as behind.
	// The new watch may be throttled, or need a new list because a quiet resource's version is older
	// than the server's history. Both happen on healthy clusters, and must not start a soak again.
	renewalGrace = 5 * time.Second
)

var (
	errStalled      = errors.New("the watch has stalled")
	errOtherStalled = errors.New("another watch on its connection has stalled")
	errRenewing     = errors.New("the API server has yet to accept a new watch")
)

// reached reports whether one resourceVersion is no older than another.
func reached(have, want string) bool {
	order, err := resourceversion.CompareResourceVersion(have, want)
	return have == want || err == nil && order >= 0
}

// follow watches until ctx ends, and calls tried once the first watch is open or has failed.
func (r *resourceWatch) follow(ctx context.Context, tried func()) {
	defer tried()
	delays, relist := retry.Delays{Max: maxDelay}, false
	for first := true; ; first = false {
		var opened time.Time
		err := r.attempt(ctx, &relist, func() { opened = time.Now(); tried() })
		if first && opened.IsZero() && apierrors.IsForbidden(err) {
			r.forbidden = true
			return
		}
		if !opened.IsZero() && time.Since(opened) > time.Second {
			delays = retry.Delays{Max: maxDelay}
			if ctx.Err() == nil && endedNormally(err) {
				r.renew()
				continue
			}
		}
		relist = relist || retry.Expired(err) || errors.Is(err, errStalled)
		r.fallBehind(err)
		tried()
		wallclock.Sleep(ctx, delays.Next(err))
		if ctx.Err() != nil {
			r.giveUp(context.Cause(ctx))
			return
		}
	}
}

func (r *resourceWatch) fallBehind(err error) {
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	r.setBehind(err)
}

// giveUp marks the resource as behind for good.
func (r *resourceWatch) giveUp(err error) {
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	r.endRenewal()
	r.setBehind(err)
}

// attempt runs one watch, after a new list if need be, and returns why it ended.
func (r *resourceWatch) attempt(ctx context.Context, relist *bool, opened func()) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer func() {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		r.cache.mu.Lock()
		defer r.cache.mu.Unlock()
		cancel(nil) // under mu, so that a late timer cannot mark the resource as caught up
		r.interrupt = nil
	}()

	r.cache.mu.Lock()
	behind, renewing := r.behind != nil, errors.Is(r.behind, errRenewing)
	r.cache.mu.Unlock()
	// goal is the version at which the resource has caught up.
	var goal string
	switch {
	case *relist:
		if err := r.list(ctx, nil); err != nil {
			return err
		}
		*relist = false
	case behind && !renewing:
		goal, err = r.api.version(ctx, r.query)
		if err != nil {
			return err
		}
	}
	r.cache.mu.Lock()
	r.interrupt = cancel
	from := r.version
	r.cache.mu.Unlock()

	dead := time.AfterFunc(10*time.Second, func() { cancel(errSilent) })
	defer dead.Stop()
	timeout := minWatchTimeout + rand.N(minWatchTimeout) //nolint:gosec // It only keeps the watches from all ending together.
	body, err := r.api.watch(ctx, r.query, from, timeout)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	dead.Reset(maxSilence)
	opened()

	caughtUp := func() {
		r.cache.mu.Lock()
		defer r.cache.mu.Unlock()
		if ctx.Err() == nil {
			r.setBehind(nil)
		}
	}
	quiet := time.AfterFunc(caughtUpAfter, caughtUp)
	defer quiet.Stop()
	check := func(version string) {
		if behind && (goal == "" || reached(version, goal)) {
			behind = false
			caughtUp()
		}
	}
	check(from)
	return readEvents(body, func(what watch.EventType, o cluster.Object) {
		// A long View blocks the write, and that time must not count as silence of the server.
		dead.Stop()
		quiet.Stop()
		r.apply(what, o)
		dead.Reset(maxSilence)
		check(o.GetResourceVersion())
		if behind {
			quiet.Reset(caughtUpAfter)
		}
	})
}

func (r *resourceWatch) apply(what watch.EventType, o cluster.Object) {
	switch what {
	case watch.Added, watch.Modified:
		r.cache.write(func(s *cluster.Snapshot) bool { return s.Put(r.query.kind, o) })
	case watch.Deleted:
		r.cache.write(func(s *cluster.Snapshot) bool { return s.Delete(r.query.kind, r.query.kind.KeyOf(o)) })
	case watch.Bookmark, watch.Error:
	}
	r.advance(o.GetResourceVersion())
}

// list makes the snapshot's objects of one kind those that the server has now.
// Each page is trimmed as it arrives, so the whole list is never in memory.
func (r *resourceWatch) list(ctx context.Context, progress func(cluster.Resource, int)) error {
	const progressEvery = 1000
	gone := map[cluster.Key]struct{}{}
	r.cache.view(func(s *cluster.Snapshot) {
		for k := range s.Keys(r.query.kind) {
			gone[k] = struct{}{}
		}
	})
	count := 0
	version, err := r.api.list(ctx, r.query, func(o cluster.Object) {
		delete(gone, r.query.kind.KeyOf(o))
		r.cache.write(func(s *cluster.Snapshot) bool {
			count++
			if progress != nil && count%progressEvery == 0 {
				progress(r.query.kind.Resource, count)
			}
			return s.Put(r.query.kind, o)
		})
	})
	if err != nil {
		return err
	}
	r.cache.write(func(s *cluster.Snapshot) bool {
		for k := range gone {
			s.Delete(r.query.kind, k)
		}
		if progress != nil {
			progress(r.query.kind.Resource, count)
		}
		return len(gone) > 0
	})
	r.advance(version)
	return nil
}

// advance records that the snapshot has every change to the resource up to this version.
func (r *resourceWatch) advance(version string) {
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	r.version = version
	r.cache.advanced.fire()
}

// setBehind needs cache.mu.
func (r *resourceWatch) setBehind(err error) {
	if fmt.Sprint(r.behind) != fmt.Sprint(err) {
		r.cache.changed.fire()
	}
	r.behind = err
}

// renew starts the grace for replacing a watch that ended normally, unless the resource is behind already.
func (r *resourceWatch) renew() {
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	if r.behind != nil {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(renewalGrace, func() {
		r.cache.mu.Lock()
		defer r.cache.mu.Unlock()
		if r.renewal == timer {
			r.endRenewal()
		}
	})
	r.renewal = timer
	r.setBehind(errRenewing)
}

// withinGrace reports whether the resource is behind, but still has time to renew its watch. It needs cache.mu.
func (r *resourceWatch) withinGrace() bool { return r.behind != nil && r.renewal != nil }

// endRenewal ends the grace. It needs cache.mu.
func (r *resourceWatch) endRenewal() {
	if r.withinGrace() {
		r.cache.changed.fire()
	}
	r.renewal = nil
}

// awaitProgress returns once the watch has moved on from the version, or errStalled if it does not in time.
func (r *resourceWatch) awaitProgress(ctx context.Context, from string, advanced <-chan struct{}) error {
	deadline := time.After(stalledAfter)
	for moved := false; !moved; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-deadline:
			return errStalled
		case <-advanced:
		}
		r.cache.mu.Lock()
		advanced, moved = r.cache.advanced.listen(), r.version != from
		r.cache.mu.Unlock()
	}
	return nil
}
