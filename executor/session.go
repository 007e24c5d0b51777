package executor

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
)

// session is one process's dealings with the cluster over one plan. Checking,
// rolling out and rolling back all build on it.
type session struct {
	Config
	name    string
	publish func(EventData)
	api     *retrier
	store   *store
	claims  *claims
	pulse   *pulse
	// wake interrupts a wait when something other than the cluster has changed.
	wake chan struct{}
	// awaited, if set, is the part of the cluster that the current wait depends on.
	awaited func() live.Scope

	// live is set by watch, and the rest by takeOver.
	live       *live.Watcher
	lock       *lock
	record     *record
	nodeEvents *nodeEvents
	written    written
}

func newSession(c Config, name string, publish func(EventData)) *session {
	s := &session{Config: c, name: name, publish: publish, pulse: &pulse{}, wake: make(chan struct{}, 1)}
	s.api = &retrier{patience: minPatience, notify: func(err error) {
		s.emit(Notice{Reason: ReasonAPI, Message: "trying again: " + err.Error()})
	}}
	s.store = &store{client: c.Client, api: s.api, namespace: c.stateNamespace()}
	s.claims = &claims{store: s.store, name: name}
	return s
}

func (s *session) emit(data EventData) {
	s.pulse.observe(data)
	s.publish(data)
}

func (s *session) nudge() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// reach makes the first request.
func (s *session) reach(ctx context.Context) (Cluster, error) {
	version, err := live.Reach(ctx, s.Client, s.Server)
	return Cluster{Context: s.Context, Server: s.Server, Version: version}, err
}

// watch loads the cluster and keeps following it until stop is called. The end
// of ctx interrupts only the load, because a rollback still needs the watches.
func (s *session) watch(ctx context.Context) (stop func(), err error) {
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, stop)()
	s.live, err = live.Watch(watching, s.Client, live.Options{Events: true, Progress: s.progress()})
	if err != nil {
		stop()
		return nil, fmt.Errorf("reading the cluster: %w", err)
	}
	return stop, nil
}

// progress reports on a load once a second, so a quick one says nothing.
func (s *session) progress() func(cluster.Resource, int) {
	var mu sync.Mutex
	last := now()
	return func(resource cluster.Resource, count int) {
		mu.Lock()
		defer mu.Unlock()
		if now().Sub(last) >= time.Second {
			last = now()
			s.emit(Loading{Resource: string(resource), Count: count})
		}
	}
}

// write is a request that changes the cluster: no attempt is made without the lock.
func (s *session) write(ctx context.Context, deadline time.Time, request func(context.Context) error) error {
	return s.api.doUntil(ctx, deadline, func(attempt context.Context) error {
		if err := s.lock.hold(ctx); err != nil {
			return err
		}
		// The wait for the lock may have used up the attempt's time.
		attempt, cancel := context.WithTimeout(context.WithoutCancel(attempt), requestTimeout)
		defer cancel()
		return request(attempt)
	})
}

// deadline is when a request made now is given up.
func (s *session) deadline() time.Time { return now().Add(s.api.patience) }
