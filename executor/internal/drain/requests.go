package drain

import (
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/eviction"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/retry"
)

// begin notes that the pod takes its next step, and returns the request to send, if there is one.
func (p *Pods) begin(snapshot *cluster.Snapshot, c candidate, now time.Time) request {
	t := c.task
	// From now on the run answers for the pod, and for the replicas that are Ready beside it.
	if t.move.Role == cluster.Replica {
		p.record.Baseline.Cover(snapshot, t.workload())
	}
	p.record.Baseline.SetAsked(t.workload().Ref, snapshot.ReplicaOf(t.pod()).UID, true)

	write := t.mover.request(c, snapshot)
	if write == nil {
		p.grant(t)
		return nil
	}
	if c.replacement != nil {
		p.memory.room.expect(snapshot, *c.replacement)
	}
	t.phase = t.phase.afterSending(c.step)
	if c.step != leave {
		return write
	}
	t.tries.budgets = c.budgets
	if len(c.budgets) > 0 {
		budget := c.budgets[0].Ref()
		use := p.memory.budgets[budget].after(t.pod(), now)
		// No new version may ever show a withdrawal: another pod can become Ready at the same moment. spares counts it instead.
		if c.withdraws {
			use.spent = p.memory.budgets[budget].spent
		}
		p.memory.budgets[budget] = use
	}
	return write
}

// takeReply returns an error for a refusal that trying again would not change.
func (p *Pods) takeReply(r reply, now time.Time) error {
	t, err := r.task, r.err
	if t.phase == releasing || t.phase == returning {
		return p.takeOverlapReply(r, now)
	}
	if _, after := errors.AsType[*eviction.AfterWithdrawalError](err); after {
		t.tries.withdrawn = true
	}
	// The watch may have shown the pod going before the reply came.
	if err == nil || t.phase == granted {
		p.grant(t)
		return nil
	}
	if cause, ok := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); ok {
		// No budget refuses a pod that is terminating, so no earlier request took effect either.
		t.phase = t.unasked()
		t.tries.refusedBy, t.tries.refusedAt, t.tries.err = cause.Message, now, nil
		return nil
	}

	// This request had no effect, but an earlier one may have had some.
	if t.phase == askingAgain {
		t.phase = unconfirmed
	} else {
		t.phase = t.unasked()
	}
	// The pod is going by itself, or its name is another's by now. The watch will show it.
	going := apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
	switch {
	case t.move.Method.UsesBudget && retry.DeniedByAdmission(err):
		// To an eviction, a denial means "not yet". To any other write it is a policy, and final.
		t.tries.denied = true
		p.tryAgain(t, err, now.Add(t.tries.delays.Next(err)))
	case len(t.tries.budgets) > 1 && apierrors.IsInternalError(err):
		// Two budgets give a 500 that nothing marks as such; only the watch can tell.
	case going, r.class == retry.Conflict:
		p.tryAgain(t, err, now.Add(askEvery))
	case r.class == retry.Refused && !t.renewable(err):
		return unmovable(t, err)
	default:
		if r.class == retry.Transient {
			t.phase = unconfirmed
		}
		p.tryAgain(t, err, now.Add(t.tries.delays.Next(err)))
	}
	return nil
}

// renewable recognises a first 401, on which client-go renews an expired credential.
func (t *task) renewable(err error) bool { return apierrors.IsUnauthorized(err) && t.tries.err == nil }

func unmovable(t *task, err error) error {
	return stuckOn(t, failure.Because(event.ReasonDrain, fmt.Sprintf("pod %s could not be moved off %s: %v", t.pod().ID(), t.pod().Node, err)))
}

// tryAgain notes a failure that never got as far as the pod's budget.
func (p *Pods) tryAgain(t *task, err error, at time.Time) {
	if len(t.tries.budgets) > 0 {
		delete(p.memory.budgets, t.tries.budgets[0].Ref())
	}
	t.tries.budgets, t.tries.err, t.tries.notBefore = nil, err, at
}

// grant says, once, that the move was granted.
func (p *Pods) grant(t *task) {
	if t.phase == granted {
		return
	}
	t.phase = granted
	p.emit(t.event(event.PodEvicted))
}
