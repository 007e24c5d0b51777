// Package lease keeps a plan's Lease, which lets one process at a time write for the plan.
// It also carries the holder's heartbeat to other processes, and their commands to the holder.
package lease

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
	"k8s.io/client-go/kubernetes"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/internal/words"
)

const (
	duration   = 15 * time.Second
	renewEvery = 2 * time.Second
	// renewalDue is how long a report waits for a renewal before it calls the holder dead.
	renewalDue = 5 * time.Second

	commandAnnotation = "taintctl/command"
	senderAnnotation  = "taintctl/command-by"
)

// ErrNoHolder says that no process took a command.
var ErrNoHolder = errors.New("no process holds the lock")

// Client reads and takes the Lease of one plan.
type Client struct {
	API             kubernetes.Interface
	Retry           *retry.Policy
	Namespace, Plan string
	// Now is this machine's wall clock.
	Now   func() time.Time
	Clock *wallclock.Server
}

func (c Client) leases() coordinationclient.LeaseInterface {
	return c.API.CoordinationV1().Leases(c.Namespace)
}

// get returns the Lease, or one that has yet to be created.
func (c Client) get(ctx context.Context) (*coordinationv1.Lease, error) {
	lease, err := c.leases().Get(ctx, mark.StateName(c.Plan), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return &coordinationv1.Lease{ObjectMeta: mark.StateMeta(c.Namespace, c.Plan)}, nil
	}
	return lease, err
}

// Get returns the Lease, or one that has yet to be created.
func (c Client) Get(ctx context.Context) (*coordinationv1.Lease, error) {
	lease, err := retry.Get(ctx, c.Retry, c.get)
	if err != nil {
		return nil, failure.CannotRead("the lock", err)
	}
	return lease, nil
}

// GetLive returns the Lease if a live process holds it, and otherwise nil. That is good enough to report by, but not to take the lock by.
// A renewal that looks old proves nothing, since either clock may be wrong: it then waits for the next.
func (c Client) GetLive(ctx context.Context) (*coordinationv1.Lease, error) {
	first, err := c.Get(ctx)
	if err != nil || !taken(first) {
		return nil, err
	}
	if c.Now().Add(c.Clock.Skew()).Sub(first.Spec.RenewTime.Time).Abs() < Lifetime(first) {
		return first, nil
	}
	for deadline := c.Now().Add(min(renewalDue, Lifetime(first))); c.Now().Before(deadline); {
		wallclock.Sleep(ctx, renewEvery/4)
		lease, err := c.Get(ctx)
		if err != nil || !taken(lease) {
			return nil, err
		}
		if !lease.Spec.RenewTime.Equal(first.Spec.RenewTime) {
			return lease, nil
		}
	}
	return nil, nil
}

// AwaitFree returns the Lease once it is free to take, which for a dead holder
// is after it has been seen unrenewed for its whole duration. A live holder is a blocker.
func (c Client) AwaitFree(ctx context.Context, waiter *wait.Waiter) (*coordinationv1.Lease, error) {
	first, err := c.Get(ctx)
	if err != nil || !taken(first) {
		return first, err
	}
	lease, read := first, c.Now()
	err = waiter.Until(ctx, read.Add(Lifetime(first)), func(round *wait.Round) ([]event.Wait, error) {
		if round.Over() || round.Now.Sub(read) >= wait.Tick {
			lease, err = c.Get(ctx)
			if err != nil {
				return nil, err
			}
			read = round.Now
		}
		switch {
		case holderOf(lease) == "":
			return nil, nil
		case !lease.Spec.RenewTime.Equal(first.Spec.RenewTime):
			return nil, c.HeldError(lease)
		case round.Over():
			return nil, nil
		}
		return []event.Wait{wait.For(event.ReasonLock, "the lock of %s to be renewed or to expire", holderOf(lease))}, nil
	})
	return lease, err
}

// HeldError is the blocker for a Lease that another process holds.
func (c Client) HeldError(lease *coordinationv1.Lease) error {
	return failure.BlockedWith(checks.NodeClaimed, nil, fmt.Sprintf("Plan %s is being run by %s", c.Plan, words.OneLine(holderOf(lease))),
		remedy.Text("let it finish, or stop it."), remedy.Taintctl("status", c.Plan, "--watch"), remedy.Taintctl("abort", c.Plan))
}

// Send leaves a command on the Lease, and waits for the holder to clear it, which it does when it next renews.
func (c Client) Send(ctx context.Context, waiter *wait.Waiter, command event.Command, by string) error {
	held := true
	err := c.Retry.Do(ctx, func(ctx context.Context) error {
		lease, err := c.Get(ctx)
		if err != nil {
			return err
		}
		// Nothing overrules an abort.
		held = taken(lease)
		if !held || lease.Annotations[commandAnnotation] == string(event.Abort) {
			return nil
		}
		metav1.SetMetaDataAnnotation(&lease.ObjectMeta, commandAnnotation, string(command))
		metav1.SetMetaDataAnnotation(&lease.ObjectMeta, senderAnnotation, by)
		_, err = c.leases().Update(ctx, lease, metav1.UpdateOptions{})
		return err
	})
	if err == nil && held {
		err = waiter.Until(ctx, c.Now().Add(duration), func(round *wait.Round) ([]event.Wait, error) {
			lease, err := c.Get(ctx)
			if err != nil || lease.Annotations[commandAnnotation] == "" {
				return nil, err
			}
			round.WakeAt(round.Now.Add(renewEvery / 8))
			return []event.Wait{wait.For(event.ReasonLock, "%s to take the command", holderOf(lease))}, nil
		})
	}
	if !held || wait.Expired(err) {
		return ErrNoHolder
	}
	return err
}

// Identity names this process for others: the cluster's name for the user, where it runs, and a tag that no other has.
func Identity(ctx context.Context, client kubernetes.Interface) string {
	place, _ := os.Hostname()
	if u, err := user.Current(); err == nil {
		place = u.Username + "@" + place
	}
	place = fmt.Sprintf("%s, pid %d, #%s", place, os.Getpid(), strings.ToLower(rand.Text()[:4]))

	ctx, cancel := context.WithTimeout(ctx, renewEvery)
	defer cancel()
	review, err := client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return place
	}
	return fmt.Sprintf("%s (%s)", review.Status.UserInfo.Username, place)
}

func taken(lease *coordinationv1.Lease) bool {
	return holderOf(lease) != "" && lease.Spec.RenewTime != nil
}

// Lifetime is how long the Lease lasts after a renewal. No taintctl writes more than duration, so more is damage.
func Lifetime(lease *coordinationv1.Lease) time.Duration {
	if seconds := lease.Spec.LeaseDurationSeconds; seconds != nil && *seconds > 0 {
		return min(duration, time.Duration(*seconds)*time.Second)
	}
	return duration
}

func holderOf(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }
