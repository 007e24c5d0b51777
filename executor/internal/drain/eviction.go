package drain

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/podfilter"
	"github.com/taintctl/taintctl/internal/retry"
)

// eviction is a pod that must leave, and where the request to move it stands.
// A request is never repeated blindly: each try must pass the pace and the budget again.
type eviction struct {
	pod      *cluster.Pod
	workload *cluster.Workload
	fate     podfilter.Fate
	volumes  []string

	inFlight, accepted bool
	// unsure says that a try may have taken effect and lost its reply.
	unsure bool

	// err is the last failure that was not a budget's, and notBefore when to try again after it.
	err       error
	notBefore time.Time
	delays    retry.Delays

	// refusedBy quotes the last refusal by a budget.
	refusedBy string
	refusedAt time.Time
	// budgets are the pod's, as the watch showed them at the last try.
	budgets []*cluster.Budget
}

// sent reports whether the pod must be counted as going.
func (e *eviction) sent() bool { return e.inFlight || e.accepted || e.unsure }

func (e *eviction) event(state event.PodState) event.PodChanged {
	return event.PodChanged{Pod: e.pod.ID(), Node: e.pod.Node, Workload: e.workload.Top.ID(), State: state}
}

// start notes that a move is being asked for. It reports false for a surge that an interrupted process had
// asked for already, which it tells by the new pod.
func (p *Pods) start(snapshot *cluster.Snapshot, m move, now time.Time) bool {
	e := m.eviction
	if e.fate.Surge && p.resumed && slices.ContainsFunc(snapshot.PodsOf(e.workload.Ref), func(pod *cluster.Pod) bool {
		return pod.UID != e.pod.UID && !pod.Terminating && !pod.Finished()
	}) {
		p.accept(e)
		return false
	}
	if e.inFlight, e.budgets = true, m.budgets; len(m.budgets) > 0 {
		p.budgets[m.budgets[0].Ref()] = p.budgets[m.budgets[0].Ref()].after(e.pod, now)
	}
	return true
}

// takeReply returns an error for a refusal that trying again would not change.
func (p *Pods) takeReply(r reply, now time.Time) error {
	e, err := r.eviction, r.err
	// The watch may have shown the pod going before the reply came.
	if e.inFlight = false; err == nil || e.accepted {
		p.accept(e)
		return nil
	}
	if cause, ok := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); ok {
		e.refusedBy, e.refusedAt, e.unsure = cause.Message, now, false
		return nil
	}
	// Two budgets give a 500 that nothing marks as such; only the watch can tell.
	if len(e.budgets) > 1 && apierrors.IsInternalError(err) {
		return nil
	}
	// The pod is going by itself, or its name is another's by now. The watch will show it.
	going := apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
	if renewable := apierrors.IsUnauthorized(err) && e.err == nil; r.class == retry.Refused && !going && !renewable {
		return failure.Because(event.ReasonDrain, fmt.Sprintf("pod %s could not be moved off %s: %v", e.pod.ID(), e.pod.Node, err))
	}
	// The try never got as far as its budget.
	if len(e.budgets) > 0 {
		delete(p.budgets, e.budgets[0].Ref())
	}
	e.budgets, e.err, e.unsure = nil, err, e.unsure || r.class == retry.Transient
	if e.notBefore = now.Add(e.delays.Next(err)); going || r.class == retry.Conflict {
		e.notBefore = now.Add(askEvery)
	}
	return nil
}

// accept counts the pod as moved, once.
func (p *Pods) accept(e *eviction) {
	if e.accepted {
		return
	}
	e.accepted, e.unsure = true, false
	p.record.NoteMove()
	if e.fate.Surge {
		p.emit(e.event(event.PodSurging))
	} else {
		p.emit(e.event(event.PodEvicted))
	}
}
