package retry

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestRetryGoesByCause(t *testing.T) {
	errOurs := errors.New("the lock was lost")
	nodes := schema.GroupResource{Resource: "nodes"}
	forbidden := apierrors.NewForbidden(nodes, "n1", errors.New("no"))
	for _, c := range []struct {
		name     string
		replies  []error
		attempts int
		succeeds bool
		// The retries together take at least least and at most most.
		least, most time.Duration
	}{
		{"a conflict, at once", []error{apierrors.NewConflict(nodes, "n1", nil)}, 2, true, 0, 10 * time.Millisecond},
		{"an expired list, at once", []error{apierrors.NewResourceExpired("")}, 2, true, 0, 10 * time.Millisecond},
		{"throttling, as told", []error{apierrors.NewTooManyRequests("", 7)}, 2, true, 7 * time.Second, 7 * time.Second},
		{"a lost reply", []error{io.EOF, apierrors.NewInternalError(io.EOF)}, 3, true, 0, time.Second},
		{"a refusal, never", []error{forbidden}, 1, false, 0, 0},
		{"a refusal by a server that has just come back", []error{io.EOF, forbidden}, 3, true, 0, time.Second},
		{"an expired credential, once", []error{apierrors.NewUnauthorized(""), apierrors.NewUnauthorized("")}, 2, false, 0, time.Second},
		{"our own verdict, never", []error{errOurs}, 1, false, 0, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began, attempts := time.Now(), 0
				err := (&Policy{Timeout: time.Minute, Final: func(err error) bool { return errors.Is(err, errOurs) }}).Do(t.Context(), func(context.Context) error {
					attempts++
					if attempts <= len(c.replies) {
						return c.replies[attempts-1]
					}
					return nil
				})
				if took := time.Since(began); attempts != c.attempts || (err == nil) != c.succeeds || took < c.least || took > c.most {
					t.Errorf("%d attempts in %s, ending with %v", attempts, took, err)
				}
			})
		})
	}
}

func TestRetryGivesUpAtItsDeadlineAndKeepsSayingWhy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, told := time.Now(), 0
		r := &Policy{Timeout: time.Minute, OnDelay: func(error) { told++ }}
		err := r.Do(t.Context(), func(context.Context) error { return io.EOF })
		if took := time.Since(began); !errors.Is(err, io.EOF) || took < time.Minute || took > 65*time.Second || told < 4 || told > 7 {
			t.Errorf("gave up after %s with %v, having told %d times", took, err, told)
		}
	})
}

func TestCancellingLetsAWriteFinish(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	err := (&Policy{}).Do(ctx, func(attempt context.Context) error {
		cancel()
		return attempt.Err()
	})
	if err != nil {
		t.Errorf("the attempt was cut short: %v", err)
	}
}
