package eviction

import (
	"context"
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/wallclock"
)

// objection returns what speaks against the eviction by now, as a refusal that may be tried again, or nil.
func (c *Client) objection(r Request) error {
	var err error
	if r.Unless != nil {
		c.view(func(s *cluster.Snapshot) { err = r.Unless(s) })
	}
	if err != nil {
		return apierrors.NewTooManyRequests(err.Error(), 0)
	}
	return nil
}

// unlessObjected makes a write for the eviction, and breaks it off as soon as there is an objection.
// The API server stores nothing for a request that its client has left, but it may have done so just before.
func (c *Client) unlessObjected(r Request, write func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := c.objection(r); err != nil {
			return err
		}
		ctx, callOff := context.WithCancelCause(ctx)
		defer callOff(nil)
		go func() {
			for ctx.Err() == nil {
				if err := c.objection(r); err != nil {
					callOff(calledOff(err))
				}
				wallclock.Sleep(ctx, lookEvery)
			}
		}()

		err := write(ctx)
		if cause, objected := errors.AsType[*apierrors.StatusError](context.Cause(ctx)); objected && err != nil {
			return cause
		}
		return err
	}
}

// calledOff has the code of a request whose outcome is unknown.
func calledOff(objection error) *apierrors.StatusError {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusRequestTimeout, Message: "the last was called off, since " + objection.Error(),
	}}
}
