// Package lease keeps a plan's Lease, which lets one process at a time write for the plan.
// It also carries the holder's heartbeat to other processes, and their commands to the holder.
package lease

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strings"
	"sync"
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
	"github.com/taintctl/taintctl/internal/retry"
)

const (
	duration   = 15 * time.Second
	renewEvery = 2 * time.Second
	// longDead is an age of a Lease that no difference between two machines' clocks explains.
	longDead = 10 * time.Minute

	commandAnnotation = "taintctl/command"
)

// ErrNoHolder says that no process took a command.
var ErrNoHolder = errors.New("no process holds the lock")

// Client reads and takes the Lease of one plan.
type Client struct {
	API             kubernetes.Interface
	Retry           *retry.Policy
	Namespace, Plan string
	// Now is the wall clock.
	Now func() time.Time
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

// AwaitFree returns the Lease once it is free to take, which for a dead holder
// is after it has gone unrenewed for its whole duration. A live holder is a blocker.
func (c Client) AwaitFree(ctx context.Context, waiter *wait.Waiter) (*coordinationv1.Lease, error) {
	first, err := c.Get(ctx)
	if err != nil || !renewedWithin(first, longDead, c.Now()) {
		return first, err
	}
	lease, read := first, c.Now()
	err = waiter.Until(ctx, read.Add(lifetime(first)), func(round *wait.Round) ([]event.Wait, error) {
		if round.Over() || round.Now.Sub(read) >= wait.Tick {
			if lease, err = c.Get(ctx); err != nil {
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
	return failure.BlockedBy(checks.NodeClaimed, nil, fmt.Sprintf("Plan %s is being run by %s", c.Plan, holderOf(lease)),
		fmt.Sprintf("let it finish, or stop it.\ntaintctl status %s --watch\ntaintctl abort %[1]s", c.Plan))
}

// Send leaves a command on the Lease, and waits for the holder to clear it, which it does when it next renews.
func (c Client) Send(ctx context.Context, waiter *wait.Waiter, command event.Command) error {
	held := true
	err := c.Retry.Do(ctx, func(ctx context.Context) error {
		lease, err := c.Get(ctx)
		if err != nil {
			return err
		}
		// Nothing overrules an abort.
		if held = renewedWithin(lease, longDead, c.Now()); !held || lease.Annotations[commandAnnotation] == string(event.Abort) {
			return nil
		}
		metav1.SetMetaDataAnnotation(&lease.ObjectMeta, commandAnnotation, string(command))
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

// LooksHeld trusts the holder's clock, which is good enough to report by but not to take the lock by. The Lease may be nil.
func LooksHeld(lease *coordinationv1.Lease, now time.Time) bool {
	return lease != nil && renewedWithin(lease, lifetime(lease), now)
}

func renewedWithin(lease *coordinationv1.Lease, d time.Duration, now time.Time) bool {
	return holderOf(lease) != "" && lease.Spec.RenewTime != nil && now.Sub(lease.Spec.RenewTime.Time) < d
}

func lifetime(lease *coordinationv1.Lease) time.Duration {
	return time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, int32(duration/time.Second))) * time.Second
}

func holderOf(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }

const (
	heartbeatAnnotation = "taintctl/pulse"
	maxHeartbeatPods    = 20
	maxHeartbeatNodes   = 200
	// maxHeartbeat is well within the 256 KiB that an object's annotations may take.
	maxHeartbeat = 128 << 10
)

// Heartbeat is what a run is doing right now. It is sent with each renewal
// of the Lease, so others can follow the run at no cost in requests.
type Heartbeat struct {
	Wave    *int                `json:"wave,omitempty"`
	Pause   event.PauseState    `json:"pause,omitempty"`
	Waiting *event.Waiting      `json:"waiting,omitempty"`
	Gates   *event.GatesChanged `json:"gates,omitempty"`
	// Busy has the nodes whose state their taints do not show.
	Busy map[string]event.NodeChanged `json:"busy,omitempty"`
}

// HeartbeatOf returns what can be read of a live holder's heartbeat. The Lease may be nil.
func HeartbeatOf(lease *coordinationv1.Lease, now time.Time) Heartbeat {
	var beat Heartbeat
	if !LooksHeld(lease, now) || json.Unmarshal([]byte(lease.Annotations[heartbeatAnnotation]), &beat) != nil {
		return Heartbeat{}
	}
	return beat
}

// Progress folds a run's events into its next heartbeat. Its zero value is ready.
type Progress struct {
	mu   sync.Mutex
	beat Heartbeat
}

// Observe takes in one event.
func (p *Progress) Observe(data event.Data) {
	p.mu.Lock()
	defer p.mu.Unlock()
	beat := &p.beat
	switch e := data.(type) {
	case event.WaveStarted:
		beat.Wave = &e.Wave.Index
	case event.PauseChanged:
		beat.Pause = e.State
	case event.Waiting:
		if beat.Waiting = &e; len(e.Waits) == 0 {
			beat.Waiting = nil
		}
	case event.GatesChanged:
		e.Pending = e.Pending[:min(len(e.Pending), maxHeartbeatPods)]
		beat.Gates = &e
	case event.NodeChanged:
		delete(beat.Busy, e.Node)
		if busy := e.State == event.NodeDraining || e.State == event.NodeHook || e.State == event.NodeRebooting; busy && len(beat.Busy) < maxHeartbeatNodes {
			if beat.Busy == nil {
				beat.Busy = map[string]event.NodeChanged{}
			}
			beat.Busy[e.Node] = event.NodeChanged{Node: e.Node, State: e.State, PodsLeft: e.PodsLeft}
		}
	}
}

// encode leaves out a heartbeat that is too large, so that it cannot make the renewal fail.
func (p *Progress) encode() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	data, err := json.Marshal(p.beat)
	if err != nil || len(data) > maxHeartbeat {
		return "{}"
	}
	return string(data)
}
