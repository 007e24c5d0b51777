package lease

import (
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/retry"
)

// server holds one Lease and guards it by resourceVersion, which client-go's fake does not. It also has this machine's wall clock.
type server struct {
	kubernetes.Interface
	coordinationclient.CoordinationV1Interface
	coordinationclient.LeaseInterface

	mu      sync.Mutex
	lease   *coordinationv1.Lease
	version int
	down    bool
	skew    time.Duration
}

func (s *server) CoordinationV1() coordinationclient.CoordinationV1Interface { return s }
func (s *server) Leases(string) coordinationclient.LeaseInterface            { return s }

func (s *server) change(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *server) now() (now time.Time) {
	s.change(func() { now = time.Now().Add(s.skew) })
	return now
}

func (s *server) store(lease *coordinationv1.Lease) {
	s.version++
	s.lease = lease.DeepCopy()
	s.lease.ResourceVersion = strconv.Itoa(s.version)
}

// renewAs writes the Lease as another process whose clock is that far behind.
func (s *server) renewAs(holder string, age time.Duration) {
	s.store(&coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{HolderIdentity: &holder, RenewTime: &metav1.MicroTime{Time: time.Now().Add(-age)}}})
}

// request answers for the Lease at a version, or at any if that is nil.
func (s *server) request(version *string, do func()) (*coordinationv1.Lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	resource := coordinationv1.Resource("leases")
	switch creates := version != nil && *version == ""; {
	case s.down:
		return nil, io.EOF
	case s.lease == nil && !creates:
		return nil, apierrors.NewNotFound(resource, "")
	case s.lease != nil && creates:
		return nil, apierrors.NewAlreadyExists(resource, "")
	case s.lease != nil && version != nil && *version != s.lease.ResourceVersion:
		return nil, apierrors.NewConflict(resource, "", nil)
	}
	do()
	return s.lease.DeepCopy(), nil
}

func (s *server) Get(context.Context, string, metav1.GetOptions) (*coordinationv1.Lease, error) {
	return s.request(nil, func() {})
}

func (s *server) Create(_ context.Context, lease *coordinationv1.Lease, _ metav1.CreateOptions) (*coordinationv1.Lease, error) {
	return s.request(new(""), func() { s.store(lease) })
}

func (s *server) Update(_ context.Context, lease *coordinationv1.Lease, _ metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	return s.request(&lease.ResourceVersion, func() { s.store(lease) })
}

func (s *server) Delete(_ context.Context, _ string, o metav1.DeleteOptions) error {
	_, err := s.request(o.Preconditions.ResourceVersion, func() { s.lease = nil })
	return err
}

func (s *server) client() (Client, *wait.Waiter) {
	policy := &retry.Policy{Final: failure.IsVerdict}
	return Client{API: s, Retry: policy, Plan: "test", Now: s.now}, wait.New(policy, func(event.Data) {})
}

func (s *server) acquire(t *testing.T, onCommand func(event.Command, string)) (*Lock, error) {
	c, waiter := s.client()
	free, err := c.AwaitFree(t.Context(), waiter)
	if err != nil {
		return nil, err
	}
	return c.Acquire(t.Context(), free, Holder{Identity: "us", Progress: &Progress{}, OnCommand: onCommand, OnLost: func(error) {}})
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestTakingTheLock(t *testing.T) {
	for name, c := range map[string]struct {
		// before comes first, and after a second and a half.
		before, after func(*server)
		takes         time.Duration
		err           string
	}{
		"nobody holds it":         {},
		"its holder is long dead": {before: func(s *server) { s.renewAs("them", time.Hour) }, takes: duration},
		"its holder has died":     {before: func(s *server) { s.renewAs("them", 0) }, takes: duration},
		"its holder lets go":      {before: func(s *server) { s.renewAs("them", 0) }, after: func(s *server) { s.lease = nil }, takes: 2 * time.Second},
		"its holder lives": {
			before: func(s *server) { s.renewAs("them", 0) }, after: func(s *server) { s.renewAs("them", 0) }, takes: 2 * time.Second, err: "is being run by them",
		},
		"its holder lives, with a clock that is an hour behind": {
			before: func(s *server) { s.renewAs("them", time.Hour) }, after: func(s *server) { s.renewAs("them", time.Hour) }, takes: 2 * time.Second, err: "is being run by them",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, began := &server{}, time.Now()
				if c.before != nil {
					c.before(s)
				}
				if c.after != nil {
					time.AfterFunc(1500*time.Millisecond, func() { s.change(func() { c.after(s) }) })
				}
				lock, err := s.acquire(t, nil)
				expectError(t, err, c.err)
				if time.Since(began) != c.takes {
					t.Errorf("it took %s, want %s", time.Since(began), c.takes)
				}
				if err == nil {
					lock.Release(t.Context())
					if s.lease != nil {
						t.Error("releasing left the Lease")
					}
				}
			})
		})
	}
}

func TestAHolderIsReportedLiveByItsRenewals(t *testing.T) {
	for name, c := range map[string]struct {
		age, takes   time.Duration
		renews, live bool
	}{
		"renewed just now":             {live: true},
		"alive, 30 s behind":           {age: 30 * time.Second, renews: true, live: true, takes: 2 * time.Second},
		"alive, 15 minutes behind":     {age: 15 * time.Minute, renews: true, live: true, takes: 2 * time.Second},
		"dead":                         {age: time.Minute, takes: renewalDue},
		"dead, with a clock far ahead": {age: -time.Hour, takes: renewalDue},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, began := &server{}, time.Now()
			s.renewAs("them", c.age)
			if c.renews {
				time.AfterFunc(1900*time.Millisecond, func() { s.change(func() { s.renewAs("them", c.age) }) })
			}
			client, _ := s.client()
			if held, err := client.GetLive(t.Context()); err != nil || (held != nil) != c.live || time.Since(began) != c.takes {
				t.Errorf("%s: after %s, got %v (%v)", name, time.Since(began), held, err)
			}
		})
	}
}

func TestOfTwoThatFoundItFreeOnlyOneGetsIt(t *testing.T) {
	s := &server{}
	c, _ := s.client()
	free, _ := c.Get(t.Context())
	s.renewAs("them", 0)
	_, err := c.Acquire(t.Context(), free, Holder{Identity: "us", Progress: &Progress{}})
	expectError(t, err, "is being run by them")
}

func TestWritingNeedsTheLock(t *testing.T) {
	for name, c := range map[string]struct {
		// Something happens once the lock is held. A write is asked for some time later.
		happens func(*server)
		later   time.Duration
		// The write waits at least least and at most most.
		least, most time.Duration
		err         string
	}{
		"an hour of renewals":        {happens: func(*server) {}, later: time.Hour},
		"a short outage":             {happens: func(s *server) { s.down = true }, later: writeWithin - time.Second},
		"an outage that lasts":       {happens: func(s *server) { s.down = true }, later: writeWithin, least: retry.MinTimeout, most: retry.MinTimeout + time.Second, err: "could not be renewed for 30s"},
		"the machine slept":          {happens: func(s *server) { s.skew = time.Hour }, least: renewEvery, most: renewEvery + time.Second},
		"and the lock was taken":     {happens: func(s *server) { s.skew = time.Hour; s.renewAs("them", 0) }, least: renewEvery, most: renewEvery + time.Second, err: "lost to them"},
		"the Lease was deleted":      {happens: func(s *server) { s.lease = nil }, later: renewEvery + time.Second, err: "the lock is gone"},
		"the clock was set back too": {happens: func(s *server) { s.down, s.skew = true, -time.Hour }, later: writeWithin, least: retry.MinTimeout, most: retry.MinTimeout + time.Second, err: "could not be renewed"},
		"an outage that ends": {
			happens: func(s *server) {
				s.down = true
				time.AfterFunc(20*time.Second, func() { s.change(func() { s.down = false }) })
			},
			later: 15 * time.Second, least: 5 * time.Second, most: 6 * time.Second,
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &server{}
				lock, err := s.acquire(t, nil)
				if err != nil {
					t.Fatal(err)
				}
				defer lock.Release(t.Context())
				s.change(func() { c.happens(s) })
				time.Sleep(c.later)
				asked, wrote := time.Now(), false
				err = lock.Write(t.Context(), asked, func(context.Context) error { wrote = true; return nil })
				expectError(t, err, c.err)
				if wrote != (c.err == "") || time.Since(asked) < c.least || time.Since(asked) > c.most {
					t.Errorf("after %s, wrote is %t", time.Since(asked), wrote)
				}
			})
		})
	}
}

func TestACommandReachesALiveHolderOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, got := &server{}, make(chan string, 10)
		c, waiter := s.client()
		if err := c.Send(t.Context(), waiter, event.Pause, "alice"); !errors.Is(err, ErrNoHolder) {
			t.Errorf("with no Lease: %v", err)
		}
		s.renewAs("dead", 0)
		if err := c.Send(t.Context(), waiter, event.Continue, "bob"); !errors.Is(err, ErrNoHolder) {
			t.Errorf("with a dead holder: %v", err)
		}
		lock, err := s.acquire(t, func(command event.Command, by string) { got <- string(command) + " by " + by })
		if err != nil {
			t.Fatal(err)
		}
		defer lock.Release(t.Context())
		err = c.Send(t.Context(), waiter, event.Pause, "alice")
		time.Sleep(time.Minute)
		if err != nil || len(got) != 1 || <-got != "pause by alice" {
			t.Errorf("sending gave %v, or the holder got something else than one pause", err)
		}
	})
}
