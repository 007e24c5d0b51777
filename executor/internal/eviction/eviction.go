// Package eviction evicts one pod. If asked to, it takes the pod out of its Services first, so that no request is sent to a pod that is stopping.
package eviction

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/wallclock"
)

// Client sends evictions. It repeats none: the caller must judge the workload again first.
type Client struct {
	api   kubernetes.Interface
	view  func(read func(*cluster.Snapshot))
	clock *wallclock.Server
	// locked reports whether the run still holds its lock.
	locked func() bool
	slots  *semaphore.Weighted
}

// NewClient returns a client that writes only while locked reports true, and has at most so many requests in flight.
func NewClient(api kubernetes.Interface, view func(read func(*cluster.Snapshot)), clock *wallclock.Server, locked func() bool, inFlight int) *Client {
	return &Client{api: api, view: view, clock: clock, locked: locked, slots: semaphore.NewWeighted(int64(inFlight))}
}

// Request is the eviction of one pod.
type Request struct {
	Pod *cluster.Pod
	// GracePeriod replaces the pod's own, unless it is nil.
	GracePeriod *time.Duration
	// EndpointDelay is how long the pod is out of its Services first. With 0 it is evicted at once.
	EndpointDelay time.Duration
	// DependentsFirst keeps the pod, terminating, until what it owns has gone.
	DependentsFirst bool
	// Others is how many other replicas must still be available after that delay.
	Others int
	// Unless, if it is not nil, is asked again and again while the eviction is under way. An error calls that off.
	Unless func(*cluster.Snapshot) error
}

// Evict returns once the API server has answered. A pod that it leaves running is Ready again.
func (c *Client) Evict(ctx context.Context, r Request) error {
	if r.EndpointDelay == 0 {
		return c.send(ctx, r, nil)
	}
	// A pod that is not Ready slips past some budgets, so they must have their say first.
	err := c.DryRun(ctx, r.Pod)
	if retry.DeniedByAdmission(err) {
		// An operator may act only on a real request.
		return c.send(ctx, r, nil)
	}
	if err != nil {
		return err
	}

	if err := c.objection(r); err != nil {
		return err
	}
	err = c.withdraw(ctx, r.Pod, r.EndpointDelay)
	if apierrors.IsForbidden(err) || retry.DeniedByAdmission(err) {
		return c.send(ctx, r, nil)
	}
	if err == nil {
		err = c.requireOthers(r)
	}
	if err == nil {
		err = c.send(ctx, r, nil)
	}
	if err != nil {
		c.putBack(ctx, r.Pod)
		return &AfterWithdrawalError{err}
	}
	return nil
}

// AfterWithdrawalError is the failure of an eviction for which the pod was taken out of its Services.
type AfterWithdrawalError struct{ Err error }

func (e *AfterWithdrawalError) Error() string { return e.Err.Error() }
func (e *AfterWithdrawalError) Unwrap() error { return e.Err }

// DryRun asks the budget and admission whether the pod could be evicted now. It reserves nothing.
func (c *Client) DryRun(ctx context.Context, pod *cluster.Pod) error {
	return c.send(ctx, Request{Pod: pod}, []string{metav1.DryRunAll})
}

// requireOthers fails if a replica has been lost since the eviction was decided.
func (c *Client) requireOthers(r Request) error {
	var others move.Count
	c.view(func(s *cluster.Snapshot) { others = move.CountOthers(s, r.Pod, c.clock.Now()) })
	if others.Available < r.Others {
		return apierrors.NewTooManyRequests("another replica is no longer available", 0)
	}
	return nil
}

// send pins the eviction to the pod's UID: a StatefulSet's replacement has the same name.
func (c *Client) send(ctx context.Context, r Request, dryRun []string) error {
	pod := r.Pod
	options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}, DryRun: dryRun}
	if r.DependentsFirst {
		options.PropagationPolicy = new(metav1.DeletePropagationForeground)
	}
	if r.GracePeriod != nil {
		// Zero would be a forced delete, which drops the pod's name while it may still be running.
		options.GracePeriodSeconds = new(max(1, int64((*r.GracePeriod+time.Second-1)/time.Second)))
	}
	return c.write(ctx, c.unlessObjected(r, func(ctx context.Context) error {
		request := c.api.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction")
		// Webhooks see only this parameter as a dry run.
		for _, stage := range dryRun {
			request.Param("dryRun", stage)
		}
		return request.Body(&policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, DeleteOptions: options}).MaxRetries(0).Do(ctx).Error()
	}))
}

// write makes one attempt.
func (c *Client) write(ctx context.Context, request func(context.Context) error) error {
	if err := c.slots.Acquire(context.WithoutCancel(ctx), 1); err != nil {
		return err
	}
	defer c.slots.Release(1)
	if !c.locked() {
		// The caller decided on what it saw under the lock. That has lapsed, so it must decide again.
		return apierrors.NewTooManyRequests("the lock has not been renewed", 0)
	}
	return retry.Attempt(ctx, request)
}
