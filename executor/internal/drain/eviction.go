package drain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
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
	role     cluster.Role
	volumes  []string
	// needsTurn says that another run could take the workload's other pods, and no budget would stop it.
	needsTurn bool

	inFlight, accepted bool
	// unsure says that a try may have taken effect and lost its reply.
	unsure bool
	// denied says that admission has refused a try. Its operator may then move the pod itself.
	denied bool
	// restarted is the generation that a surge gave the Deployment, and undoneAt when that was first seen to be undone.
	restarted int64
	undoneAt  time.Time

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

// start notes that a move is being asked for. It reports false for a surge that has been asked for already.
func (p *Pods) start(snapshot *cluster.Snapshot, m move, now time.Time) bool {
	e := m.eviction
	p.noteAsked(snapshot, e)
	if p.surged(snapshot, e) {
		p.accept(e)
		return false
	}
	if m.flight != nil {
		p.room.begin(snapshot, *m.flight)
	}
	if e.inFlight, e.budgets = true, m.budgets; len(m.budgets) > 0 {
		p.budgets[m.budgets[0].Ref()] = p.budgets[m.budgets[0].Ref()].after(e.pod, now)
	}
	return true
}

// surged tells, by the new pod, that an interrupted process had asked for the surge.
func (p *Pods) surged(snapshot *cluster.Snapshot, e *eviction) bool {
	return e.fate.Surge && p.resumed && slices.ContainsFunc(snapshot.PodsOf(e.workload.Ref), func(pod *cluster.Pod) bool {
		return pod.UID != e.pod.UID && !pod.Terminating && !pod.Finished()
	})
}

// noteAsked makes the run answer for the pod, and for the replicas that are Ready beside it.
func (p *Pods) noteAsked(snapshot *cluster.Snapshot, e *eviction) {
	if e.role == cluster.Replica {
		p.record.Baseline.Cover(snapshot, e.workload)
	}
	p.record.Baseline.SetAsked(e.workload.Ref, e.pod.UID, true)
}

// deniedByAdmission recognises the answer of a webhook or an admission policy. They choose their own status code, so only the API server's wording tells.
func deniedByAdmission(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && (strings.Contains(status.Error(), `" denied the request`) || strings.Contains(status.Error(), "' denied request"))
}

// takeReply returns an error for a refusal that trying again would not change.
func (p *Pods) takeReply(r reply, now time.Time) error {
	e, err := r.eviction, r.err
	// The watch may have shown the pod going before the reply came.
	if e.inFlight, e.restarted = false, r.generation; err == nil || e.accepted {
		p.accept(e)
		return nil
	}
	if cause, ok := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); ok {
		e.refusedBy, e.refusedAt, e.unsure, e.err = cause.Message, now, false, nil
		return nil
	}
	// To an eviction, a denial means "not yet". To a restart it is a policy, and final.
	if deniedByAdmission(err) && !e.fate.Surge {
		p.forgetTry(e, err)
		e.denied, e.notBefore = true, now.Add(e.delays.Next(err))
		return nil
	}
	// Two budgets give a 500 that nothing marks as such; only the watch can tell.
	if len(e.budgets) > 1 && apierrors.IsInternalError(err) {
		return nil
	}
	// The pod is going by itself, or its name is another's by now. The watch will show it.
	going := apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
	if renewable := apierrors.IsUnauthorized(err) && e.err == nil; r.class == retry.Refused && !going && !renewable {
		return stuckOn(e, failure.Because(event.ReasonDrain, fmt.Sprintf("pod %s could not be moved off %s: %v", e.pod.ID(), e.pod.Node, err)))
	}
	p.forgetTry(e, err)
	e.unsure = e.unsure || r.class == retry.Transient
	if e.notBefore = now.Add(e.delays.Next(err)); going || r.class == retry.Conflict {
		e.notBefore = now.Add(askEvery)
	}
	return nil
}

// forgetTry notes a failure that never got as far as the pod's budget.
func (p *Pods) forgetTry(e *eviction, err error) {
	if len(e.budgets) > 0 {
		delete(p.budgets, e.budgets[0].Ref())
	}
	e.budgets, e.err = nil, err
}

// undoneFor is how long a restart must stay undone to count. The old pod may have been told to stop in between.
const undoneFor = 2 * time.Second

// checkSurges fails if the restart of a Deployment has been undone, which leaves its pod where it is for good.
func (p *Pods) checkSurges(snapshot *cluster.Snapshot, now time.Time) error {
	for _, e := range p.present {
		if !e.fate.Surge || !e.accepted || e.pod.Terminating || !snapshot.RestartUndone(e.pod, e.restarted) {
			e.undoneAt = time.Time{}
			continue
		}
		if e.undoneAt = cmp.Or(e.undoneAt, now); now.Sub(e.undoneAt) < undoneFor {
			continue
		}
		by := "a controller or a webhook"
		if e.workload.Top != e.workload.Ref {
			by = "its owner, " + e.workload.Top.String()
		}
		return stuckOn(e, failure.Because(event.ReasonDrain,
			fmt.Sprintf("the restart of %s was undone, probably by %s, so pod %s is still on %s", e.workload.Ref, by, e.pod.Name, e.pod.Node),
			"Give it a second replica, or drain without surge and accept the downtime."))
	}
	return nil
}

// accept says, once, that the move was granted.
func (p *Pods) accept(e *eviction) {
	if e.accepted {
		return
	}
	e.accepted, e.unsure = true, false
	if e.fate.Surge {
		p.emit(e.event(event.PodSurging))
	} else {
		p.emit(e.event(event.PodEvicted))
	}
}
