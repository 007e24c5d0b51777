package executor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/taintctl/taintctl/checks"
)

// InputError is a fault in what the caller gave, as opposed to one in the cluster.
type InputError struct{ Err error }

func (e *InputError) Error() string { return e.Err.Error() }
func (e *InputError) Unwrap() error { return e.Err }

// stopError ends a run with its changes in place, whatever onFailure says.
type stopError struct{ cause *Cause }

func (e *stopError) Error() string { return e.cause.Message }
func (e *stopError) Unwrap() error { return e.cause }

// blockedError carries the blockers that a check found after the preview.
type blockedError struct{ findings []checks.Finding }

func (e *blockedError) Error() string {
	first := e.findings[0]
	headline, _, _ := strings.Cut(first.Message, "\n")
	return fmt.Sprintf("%s: %s", first.Code, headline)
}

func blockedBy(findings ...checks.Finding) error {
	if len(findings) == 0 {
		return nil
	}
	return &blockedError{findings}
}

// because builds a cause from a first line and lines of detail.
func because(reason Reason, lines ...string) *Cause {
	return &Cause{Reason: reason, Message: strings.Join(lines, "\n")}
}

func aborted() *Cause { return because(ReasonAborted, "aborted by the operator") }

// causeOf gives an error the code that callers branch on.
func causeOf(ctx context.Context, err error) *Cause {
	if cause, ok := errors.AsType[*Cause](err); ok {
		return cause
	}
	if _, ok := errors.AsType[*blockedError](err); ok {
		return because(ReasonFinding, err.Error())
	}
	if ended := context.Cause(ctx); ended != nil && (errors.Is(err, ended) || errors.Is(err, ctx.Err())) {
		if cause, ok := errors.AsType[*Cause](ended); ok {
			return cause
		}
		if errors.Is(ended, context.Canceled) {
			return because(ReasonInterrupted, "interrupted")
		}
		return because(ReasonInterrupted, "interrupted: "+ended.Error())
	}
	return because(ReasonAPI, err.Error())
}

// unstarted is the result of a run that ended before it changed anything.
func unstarted(ctx context.Context, name string, err error) Result {
	result := Result{Outcome: Failed, Name: name, Cause: causeOf(ctx, err)}
	if blocked, ok := errors.AsType[*blockedError](err); ok {
		result.Outcome, result.Findings = Blocked, blocked.findings
	} else if _, ok := errors.AsType[*InputError](err); ok {
		result.Outcome = Refused
	} else if result.Cause.Reason == ReasonAborted {
		result.Outcome, result.Cause = Declined, because(ReasonAborted, "declined by the operator")
	} else if result.Cause.Reason == ReasonInterrupted {
		result.Outcome = Declined
	}
	return result
}

// cannotRead wraps a failure to read stored state. The least role covers one plan by name, so a refusal may be a typo.
func cannotRead(what string, err error) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("reading %s: %w\nCheck the plan's name and --state-namespace. This prints the role that a plan needs: taintctl rbac PLAN", what, err)
	}
	return fmt.Errorf("reading %s: %w", what, err)
}

func noStateNamespace(name string) error {
	return &InputError{because(ReasonRecord, "namespace "+name+" does not exist: create it, or choose another with --state-namespace")}
}
