package executor

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/taintctl/taintctl/internal/words"
)

const (
	leaseDuration = 15 * time.Second
	renewEvery    = 2 * time.Second
	// writeWithin is how long after a renewal a write may begin. The rest of the lease is for it to land.
	writeWithin = 10 * time.Second

	commandAnnotation = "taintctl/command"
	pulseAnnotation   = "taintctl/pulse"
)

// lock is the Lease of a plan, while this process holds it. client-go's leader
// election does not fit: it times the lease by the monotonic clock, so it would
// go on writing after a laptop's sleep, and it cannot hold again what it let lapse.
type lock struct {
	leases   coordinationclient.LeaseInterface
	api      *retrier
	identity string
	pulse    *pulse
	// steer gets the commands that others leave on the Lease, and onLost the reason why it is no longer ours.
	steer  func(Command)
	onLost func(error)

	// lease is the last version seen. Only one goroutine at a time uses it.
	lease   *coordinationv1.Lease
	stop    context.CancelFunc
	stopped chan struct{}

	mu      sync.Mutex
	renewed time.Time
	lost    error
	failure error
}

// keep renews the lease until release.
func (l *lock) keep(ctx context.Context) {
	ctx, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	l.stopped = make(chan struct{})
	go func() {
		defer close(l.stopped)
		delay := renewEvery
		for sleep(ctx, delay); ctx.Err() == nil; sleep(ctx, delay) {
			err := l.renew(ctx)
			lost, isLost := errors.AsType[*stopError](err)
			l.mu.Lock()
			if l.failure = err; isLost {
				l.lost = lost
			}
			l.mu.Unlock()
			if isLost {
				l.onLost(lost)
				return
			}
			if delay = renewEvery; err != nil {
				l.api.classify(err) // Lets the other requests know of an outage.
				delay = max(renewEvery/4, min(retryAfter(err), renewEvery))
			}
		}
	}()
}

func (l *lock) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, writeWithin/2)
	defer cancel()
	// A lease that has lapsed may be another's by now, so look before writing.
	if l.valid() {
		if err := l.put(ctx); !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return err
		}
	}
	lease, err := l.leases.Get(ctx, l.lease.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return &stopError{because(ReasonLock, "the lock is gone: another process took this run over, or its Lease was deleted")}
	case err != nil:
		return err
	case holderOf(lease) != l.identity:
		return &stopError{because(ReasonLock, "the lock was lost to "+holderOf(lease))}
	}
	l.lease = lease
	if command := lease.Annotations[commandAnnotation]; command != "" {
		l.steer(Command(command))
	}
	return l.put(ctx)
}

// put writes the lease as ours. Clearing the command tells its sender that it was taken.
func (l *lock) put(ctx context.Context) error {
	sent := time.Now()
	lease := l.lease.DeepCopy()
	delete(lease.Annotations, commandAnnotation)
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, pulseAnnotation, l.pulse.encode())
	lease.Spec.HolderIdentity = &l.identity
	lease.Spec.LeaseDurationSeconds = new(int32(leaseDuration / time.Second))
	lease.Spec.RenewTime = &metav1.MicroTime{Time: sent}

	var err error
	if lease.ResourceVersion == "" {
		lease, err = l.leases.Create(ctx, lease, metav1.CreateOptions{})
	} else {
		lease, err = l.leases.Update(ctx, lease, metav1.UpdateOptions{})
	}
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lease, l.renewed = lease, sent
	return nil
}

// valid asks both clocks: the monotonic one misses a sleep, and the wall clock can be set back.
func (l *lock) valid() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lost == nil && time.Since(l.renewed) < writeWithin && now().Sub(l.renewed) < writeWithin
}

// hold returns nil when it is safe to write, waiting for a renewal if need be.
func (l *lock) hold(ctx context.Context) error {
	for deadline := now().Add(l.api.patience); !l.valid(); sleep(ctx, 50*time.Millisecond) {
		l.mu.Lock()
		lost, failure := l.lost, l.failure
		l.mu.Unlock()
		switch {
		case lost != nil:
			return lost
		case ctx.Err() != nil:
			return causeOf(ctx, ctx.Err())
		case now().After(deadline):
			return &stopError{because(ReasonLock, fmt.Sprintf("the lock could not be renewed for %s: %v", words.Duration(l.api.patience), failure))}
		case failure != nil:
			l.api.tell(fmt.Errorf("renewing the lock, for another %s: %w", deadline.Sub(now()).Round(time.Second), failure))
		}
	}
	return nil
}

// release deletes the Lease, so that the next run need not wait. If that fails, it expires.
func (l *lock) release(ctx context.Context) {
	l.stop()
	<-l.stopped
	if !l.valid() {
		return
	}
	version := l.lease.ResourceVersion
	_ = l.api.doUntil(context.WithoutCancel(ctx), now(), func(ctx context.Context) error {
		if version == "" {
			lease, err := l.leases.Get(ctx, l.lease.Name, metav1.GetOptions{})
			if err != nil || holderOf(lease) != l.identity {
				return err
			}
			version = lease.ResourceVersion
		}
		guard := &metav1.Preconditions{ResourceVersion: new(version)}
		version = ""
		return l.leases.Delete(ctx, l.lease.Name, metav1.DeleteOptions{Preconditions: guard})
	})
}

func holderOf(lease *coordinationv1.Lease) string {
	if lease == nil || lease.Spec.HolderIdentity == nil {
		return ""
	}
	return *lease.Spec.HolderIdentity
}
