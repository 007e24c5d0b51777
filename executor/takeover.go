package executor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/mark"
)

// longDead is an age of a Lease that no difference between two machines' clocks explains.
const longDead = 10 * time.Minute

// readLease returns the plan's Lease, or one that has yet to be created.
func (s *session) readLease(ctx context.Context) (*coordinationv1.Lease, error) {
	lease, err := fetch(ctx, s.api, func(ctx context.Context) (*coordinationv1.Lease, error) {
		return s.Client.CoordinationV1().Leases(s.store.namespace).Get(ctx, mark.StateName(s.name), metav1.GetOptions{})
	})
	if apierrors.IsNotFound(err) {
		return &coordinationv1.Lease{ObjectMeta: stateMeta(s.store.namespace, s.name)}, nil
	}
	if err != nil {
		return nil, cannotRead("the lock", err)
	}
	return lease, nil
}

func lifetime(lease *coordinationv1.Lease) time.Duration {
	if lease.Spec.LeaseDurationSeconds == nil {
		return leaseDuration
	}
	return time.Duration(*lease.Spec.LeaseDurationSeconds) * time.Second
}

// renewedWithin trusts the holder's clock, which is good enough to report by but not to take the lock by.
func renewedWithin(lease *coordinationv1.Lease, d time.Duration) bool {
	return holderOf(lease) != "" && lease.Spec.RenewTime != nil && now().Sub(lease.Spec.RenewTime.Time) < d
}

func looksHeld(lease *coordinationv1.Lease) bool {
	return lease != nil && renewedWithin(lease, lifetime(lease))
}

// awaitLease returns the Lease once it is free to take, which for a dead holder
// is after it has gone unrenewed for its whole duration. A live holder blocks.
func (s *session) awaitLease(ctx context.Context) (*coordinationv1.Lease, error) {
	first, err := s.readLease(ctx)
	if err != nil || !renewedWithin(first, longDead) {
		return first, err
	}
	lease, read := first, now()
	err = s.until(ctx, now().Add(lifetime(first)), func(w *waiter) ([]Wait, error) {
		over := !w.now.Before(w.deadline)
		if over || w.now.Sub(read) >= tick {
			if lease, err = s.readLease(ctx); err != nil {
				return nil, err
			}
			read = w.now
		}
		switch {
		case holderOf(lease) == "":
			return nil, nil
		case !lease.Spec.RenewTime.Equal(first.Spec.RenewTime):
			return nil, blockedBy(runningElsewhere(s.name, holderOf(lease)))
		case over:
			return nil, nil
		}
		return []Wait{{ReasonLock, "the lock of " + holderOf(lease) + " to be renewed or to expire"}}, nil
	})
	return lease, err
}

// takeOver takes the Lease that awaitLease returned. The caller must call release.
func (s *session) takeOver(ctx context.Context, free *coordinationv1.Lease, steer func(Command), onLost func(error)) error {
	l := &lock{
		leases: s.Client.CoordinationV1().Leases(s.store.namespace), api: s.api, pulse: s.pulse, lease: free,
		identity: s.whoAmI(ctx), steer: steer, onLost: onLost,
	}
	err := s.api.do(ctx, func(ctx context.Context) error {
		err := l.put(ctx)
		if !apierrors.IsAlreadyExists(err) && !apierrors.IsConflict(err) {
			return err
		}
		lease, err := l.leases.Get(ctx, free.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			lease = &coordinationv1.Lease{ObjectMeta: stateMeta(s.store.namespace, s.name)}
		case err != nil:
			return err
		case holderOf(lease) != l.identity && !lease.Spec.RenewTime.Equal(free.Spec.RenewTime):
			return blockedBy(runningElsewhere(s.name, holderOf(lease)))
		}
		l.lease = lease
		return l.put(ctx)
	})
	if _, blocked := errors.AsType[*blockedError](err); blocked {
		return err
	}
	if apierrors.IsNotFound(err) {
		return noStateNamespace(s.store.namespace)
	}
	if err != nil {
		return fmt.Errorf("taking the lock: %w", err)
	}
	l.keep(ctx)
	s.lock = l
	s.nodeEvents = s.startNodeEvents(ctx)
	return nil
}

func (s *session) release(ctx context.Context) {
	s.nodeEvents.flush()
	s.lock.release(ctx)
}

// whoAmI names this process for others: the cluster's name for the user, where it runs, and a tag that no other has.
func (s *session) whoAmI(ctx context.Context) string {
	place, _ := os.Hostname()
	if u, err := user.Current(); err == nil {
		place = u.Username + "@" + place
	}
	place = fmt.Sprintf("%s, pid %d, #%s", place, os.Getpid(), strings.ToLower(rand.Text()[:4]))

	ctx, cancel := context.WithTimeout(ctx, renewEvery)
	defer cancel()
	review, err := s.Client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return place
	}
	return fmt.Sprintf("%s (%s)", review.Status.UserInfo.Username, place)
}

func runningElsewhere(name, holder string) checks.Finding {
	return checks.Finding{
		Code: checks.NodeClaimed, Severity: checks.Blocker, Nodes: []string{},
		Message: fmt.Sprintf("Plan %s is being run by %s", name, holder),
		Fix:     fmt.Sprintf("let it finish, or stop it.\ntaintctl status %s --watch\ntaintctl abort %[1]s", name),
	}
}
