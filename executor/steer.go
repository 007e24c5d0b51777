package executor

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Command steers a rollout.
type Command string

// The commands.
const (
	Pause    Command = "pause"
	Continue Command = "continue"
	Abort    Command = "abort"
)

// Steer sends a command to the process that runs the named plan, and waits until it has taken it.
// With no such run, or none that is running, the error is an *InputError that says what to do instead.
func Steer(ctx context.Context, c Config, name string, command Command) error {
	s := newSession(c, name, func(EventData) {})
	if _, err := s.reach(ctx); err != nil {
		return err
	}
	found, err := s.store.get(ctx, name)
	if err != nil {
		return err
	}
	if found.record != nil && found.record.State == StateRollingBack && command != Abort {
		return &InputError{fmt.Errorf("%s is rolling back, which cannot be paused or continued", name)}
	}
	leases := c.Client.CoordinationV1().Leases(s.store.namespace)
	err = s.api.do(ctx, func(ctx context.Context) error {
		lease, err := s.readLease(ctx)
		switch {
		case err != nil:
			return err
		case !renewedWithin(lease, longDead):
			return notRunning(name, s.store.namespace, found)
		case lease.Annotations[commandAnnotation] == string(Abort):
			return nil // Nothing overrules an abort.
		}
		metav1.SetMetaDataAnnotation(&lease.ObjectMeta, commandAnnotation, string(command))
		_, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
		return err
	})
	if err == nil {
		err = s.awaitTaken(ctx, found)
	}
	if cause, ok := errors.AsType[*Cause](err); ok && cause.Reason == ReasonRecord {
		return &InputError{cause}
	}
	return err
}

// awaitTaken waits for the holder to clear the command, which it does when it next renews.
func (s *session) awaitTaken(ctx context.Context, found stored) error {
	err := s.until(ctx, now().Add(leaseDuration), func(w *waiter) ([]Wait, error) {
		lease, err := s.readLease(ctx)
		if err != nil || lease.Annotations[commandAnnotation] == "" {
			return nil, err
		}
		w.wakeAt(w.now.Add(renewEvery / 8))
		return []Wait{{ReasonLock, holderOf(lease) + " to take the command"}}, nil
	})
	if _, expired := errors.AsType[*expiredError](err); expired {
		return notRunning(s.name, s.store.namespace, found)
	}
	return err
}

func notRunning(name, namespace string, found stored) *Cause {
	switch {
	case found.version == "":
		return noSuchRun(name, namespace)
	case found.record != nil && found.record.State.Finished():
		return because(ReasonRecord, fmt.Sprintf("%s is not running: its latest run is finished (%s)", name, found.record.State))
	}
	return because(ReasonRecord, fmt.Sprintf("no process is running %s, and its run is unfinished", name),
		"Run the plan again to resume it, or undo it with: taintctl rollback "+name)
}

func noSuchRun(name, namespace string) *Cause {
	return because(ReasonRecord, fmt.Sprintf("there is no run of %q in namespace %s", name, namespace),
		"Give the name inside the plan, not its file; `taintctl status` lists the runs. If it was run with --state-namespace, give that too.")
}
