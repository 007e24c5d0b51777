package lease

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/internal/words"
)

// writeWithin is how long after a renewal a write may begin. The rest of the lease is for it to land.
const writeWithin = 10 * time.Second

// Holder is the process that takes a Lease.
type Holder struct {
	Identity string
	Progress *Progress
	// OnCommand gets the commands that others leave on the Lease, and OnLost the reason why it is no longer ours.
	OnCommand func(command event.Command, by string)
	OnLost    func(error)
}

// Lock is a Lease while this process holds it. client-go's leader election
// does not fit: it times the lease by the monotonic clock, so it would go on
// writing after a laptop's sleep, and it cannot hold again what it let lapse.
type Lock struct {
	client Client
	holder Holder

	// lease is the last version seen. Only one goroutine at a time uses it.
	lease    *coordinationv1.Lease
	stop     context.CancelFunc
	renewing sync.WaitGroup

	mu sync.Mutex
	// renewed is by the monotonic clock, and renewedWall by the wall clock.
	renewed, renewedWall time.Time
	// failed is the error of the last renewal. A failure.StopError means that the lock is lost for good.
	failed error
}

// Acquire takes the Lease that AwaitFree returned, and renews it until Release.
func (c Client) Acquire(ctx context.Context, free *coordinationv1.Lease, holder Holder) (*Lock, error) {
	l := &Lock{client: c, holder: holder, lease: free}
	err := c.Retry.Do(ctx, func(ctx context.Context) error {
		err := l.put(ctx)
		if !apierrors.IsAlreadyExists(err) && !apierrors.IsConflict(err) {
			return err
		}
		lease, err := c.get(ctx)
		if err != nil {
			return err
		}
		if lease.ResourceVersion != "" && holderOf(lease) != holder.Identity && !lease.Spec.RenewTime.Equal(free.Spec.RenewTime) {
			return c.HeldError(lease)
		}
		l.lease = lease
		return l.put(ctx)
	})
	switch {
	case failure.Findings(err) != nil:
		return nil, err
	case apierrors.IsNotFound(err):
		return nil, failure.NoStateNamespace(c.Namespace)
	case err != nil:
		return nil, failure.CannotWrite("taking the lock", c.Namespace, err)
	}
	ctx, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	l.renewing.Go(func() { l.keepRenewing(ctx) })
	return l, nil
}

// Identity is the holder's.
func (l *Lock) Identity() string { return l.holder.Identity }

func (l *Lock) keepRenewing(ctx context.Context) {
	delay := renewEvery
	for {
		wallclock.Sleep(ctx, delay)
		if ctx.Err() != nil {
			return
		}
		err := l.renew(ctx)
		l.mu.Lock()
		l.failed = err
		l.mu.Unlock()
		if failure.Stops(err) {
			l.holder.OnLost(err)
			return
		}
		delay = renewEvery
		if err != nil {
			l.client.Retry.Classify(err) // Lets the other requests know of an outage.
			delay = max(renewEvery/4, min(retry.After(err), renewEvery))
		}
	}
}

func (l *Lock) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, writeWithin/2)
	defer cancel()
	// A lease that has lapsed may be another's by now, so look before writing.
	if l.Valid() {
		err := l.put(ctx)
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return err
		}
	}
	lease, err := l.client.get(ctx)
	switch {
	case err != nil:
		return err
	case lease.ResourceVersion == "":
		return failure.Stop(event.ReasonLock, "the lock is gone: another process took this run over, or its Lease was deleted")
	case holderOf(lease) != l.holder.Identity:
		return failure.Stop(event.ReasonLock, "the lock was lost to "+holderOf(lease))
	}
	l.lease = lease
	if command := lease.Annotations[commandAnnotation]; command != "" {
		l.holder.OnCommand(event.Command(command), senderOf(lease))
	}
	return l.put(ctx)
}

// senderOf names who left the command, which the first release does not say.
func senderOf(lease *coordinationv1.Lease) string {
	const longest = 512
	by := []rune(words.OneLine(cmp.Or(lease.Annotations[senderAnnotation], "another operator")))
	return string(by[:min(len(by), longest)])
}

// put writes the lease as ours. Clearing the command tells its sender that it was taken.
func (l *Lock) put(ctx context.Context) (err error) {
	sent, sentWall := time.Now(), l.client.Now()
	lease := l.lease.DeepCopy()
	delete(lease.Annotations, commandAnnotation)
	delete(lease.Annotations, senderAnnotation)
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, heartbeatAnnotation, l.holder.Progress.encode(l.client.Clock.Skew()))
	lease.Spec.HolderIdentity = &l.holder.Identity
	lease.Spec.LeaseDurationSeconds = new(int32(duration / time.Second))
	lease.Spec.RenewTime = &metav1.MicroTime{Time: sentWall.Add(l.client.Clock.Skew())}

	if lease.ResourceVersion == "" {
		lease, err = l.client.leases().Create(ctx, lease, metav1.CreateOptions{})
	} else {
		lease, err = l.client.leases().Update(ctx, lease, metav1.UpdateOptions{})
	}
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lease, l.renewed, l.renewedWall = lease, sent, sentWall
	return nil
}

// Valid reports whether it is safe to write. It asks both clocks: the monotonic one misses a sleep, and the wall clock can be set back.
func (l *Lock) Valid() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !failure.Stops(l.failed) && time.Since(l.renewed) < writeWithin && l.client.Now().Sub(l.renewedWall) < writeWithin
}

// AwaitValid returns nil when it is safe to write, waiting for a renewal if need be.
func (l *Lock) AwaitValid(ctx context.Context) error {
	policy := l.client.Retry
	deadline := l.client.Now().Add(policy.Patience())
	for !l.Valid() {
		l.mu.Lock()
		failed := l.failed
		l.mu.Unlock()
		switch left := deadline.Sub(l.client.Now()); {
		case failure.Stops(failed):
			return failed
		case ctx.Err() != nil:
			return failure.CauseOf(ctx, ctx.Err())
		case left < 0:
			return failure.Stop(event.ReasonLock, fmt.Sprintf("the lock could not be renewed for %s: %v", words.Duration(policy.Patience()), failed))
		case failed != nil:
			policy.Notify(fmt.Errorf("renewing the lock, for another %s: %w", left.Round(time.Second), failed))
		}
		wallclock.Sleep(ctx, 50*time.Millisecond)
	}
	return nil
}

// Write retries a request that changes the cluster, and makes no attempt without the lock.
func (l *Lock) Write(ctx context.Context, deadline time.Time, request func(context.Context) error) error {
	return l.client.Retry.Until(ctx, deadline, func() error {
		if err := l.AwaitValid(ctx); err != nil {
			return err
		}
		return retry.Attempt(ctx, request)
	})
}

// Release deletes the Lease, so that the next run need not wait. If that fails, it expires.
func (l *Lock) Release(ctx context.Context) {
	l.stop()
	l.renewing.Wait()
	if !l.Valid() {
		return
	}
	version := l.lease.ResourceVersion
	_ = l.client.Retry.DoUntil(context.WithoutCancel(ctx), wallclock.Now(), func(ctx context.Context) error {
		if version == "" {
			lease, err := l.client.get(ctx)
			if err != nil || holderOf(lease) != l.holder.Identity {
				return err
			}
			version = lease.ResourceVersion
		}
		guard := &metav1.Preconditions{ResourceVersion: new(version)}
		version = ""
		return l.client.leases().Delete(ctx, l.lease.Name, metav1.DeleteOptions{Preconditions: guard})
	})
}
