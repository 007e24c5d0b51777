// Package live reads a cluster into a snapshot, and keeps that current with watches.
package live

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/internal/cluster"
)

// Watcher is a snapshot that watches keep current.
type Watcher struct {
	api   *api
	feeds []*feed

	snapshotMu sync.RWMutex
	snapshot   *cluster.Snapshot

	// mu guards the signals and the state of the feeds. It may be taken inside View.
	mu sync.Mutex
	// advanced also fires for events that change nothing.
	changed, advanced signal
}

// signal is a channel that is closed once, and made again only when someone listens.
type signal struct{ next chan struct{} }

func (s *signal) listen() <-chan struct{} {
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

func (s *signal) fire() {
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

// Watch loads the cluster, then follows it until ctx ends. Broken watches
// reconnect quickly by themselves, and list again when they have expired.
// A resource that may be listed but not watched stays as it was listed; see Unwatched.
func Watch(ctx context.Context, client kubernetes.Interface, o Options) (*Watcher, error) {
	l, err := load(ctx, client, o)
	if err != nil {
		return nil, err
	}
	var tried sync.WaitGroup
	for _, f := range l.feeds {
		if !f.forbidden {
			tried.Add(1)
			go l.follow(ctx, f, sync.OnceFunc(tried.Done))
		}
	}
	tried.Wait()
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	return l, nil
}

// Unwatched lists the resources that RBAC allows to be listed, but not followed.
func (l *Watcher) Unwatched() []schema.GroupResource {
	var resources []schema.GroupResource
	l.View(func(s *cluster.Snapshot) {
		for _, f := range l.feeds {
			if f.forbidden && !s.Lacks(f.kind.Resource) {
				resources = append(resources, schema.GroupResource{Group: f.kind.Group, Resource: string(f.kind.Resource)})
			}
		}
	})
	return resources
}

// View calls read with the snapshot held still. Calls do not nest.
func (l *Watcher) View(read func(*cluster.Snapshot)) {
	l.snapshotMu.RLock()
	defer l.snapshotMu.RUnlock()
	read(l.snapshot)
}

func (l *Watcher) write(change func(*cluster.Snapshot) (changed bool)) {
	l.snapshotMu.Lock()
	changed := change(l.snapshot)
	l.snapshotMu.Unlock()
	if changed {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.changed.fire()
	}
}

// Changed returns a channel that is closed at the next change to the snapshot or to Err.
// Updates that leave the trimmed object as it was, such as heartbeats, are no change.
// Call it before View, so that no change falls between the two.
func (l *Watcher) Changed() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.changed.listen()
}

// Err says why the snapshot may be behind: a watch is down, or has not caught up since it was.
// It is silent about one that is being renewed; see renewWithin.
func (l *Watcher) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, f := range l.feeds {
		if f.behind != nil && !f.excused() {
			return fmt.Errorf("watching %s: %w", f.kind.Resource, f.behind)
		}
	}
	return nil
}

// advance records that the snapshot has all that happened to the feed's objects up to this version.
func (l *Watcher) advance(f *feed, version string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f.version = version
	l.advanced.fire()
}

// setBehind needs mu.
func (l *Watcher) setBehind(f *feed, err error) {
	if fmt.Sprint(f.behind) != fmt.Sprint(err) {
		l.changed.fire()
	}
	f.behind = err
}
