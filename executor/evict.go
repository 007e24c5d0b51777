package executor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/taintctl/taintctl/internal/cluster"
)

// attempt is where the request to move one pod stands. An eviction is never
// retried blindly: each try must pass the pace and the budget again.
type attempt struct {
	inFlight bool
	accepted bool
	// unsure says that a try may have taken effect and lost its reply.
	unsure bool

	// err is the last failure that was not a budget's, and notBefore when to try again after it.
	err       error
	notBefore time.Time
	backOff   backoff.BackOff

	// refusedBy quotes the last refusal by a budget.
	refusedBy string
	refusedAt time.Time
	// budgets are the pod's, as the watch showed them at the last try.
	budgets []*cluster.Budget
}

// sent reports whether the pod must be counted as going.
func (a *attempt) sent() bool { return a.inFlight || a.accepted || a.unsure }

type reply struct {
	leaver *leaver
	err    error
}

// send asks in the background for the pod to be moved.
func (m *mover) send(ctx context.Context, l *leaver) {
	if l.fate.Surge && m.restartedBefore(l) {
		m.accept(l)
		return
	}
	pod, workload, surge := l.pod, l.workload.Ref, l.fate.Surge
	l.inFlight = true
	m.inFlight++
	m.sending.Go(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
		defer cancel()
		var err error
		switch {
		case !m.lock.valid():
			// The round decided on what it saw under the lock. That has lapsed, so it must decide again.
			err = apierrors.NewTooManyRequests("the lock has not been renewed", 0)
		case surge:
			err = m.restart(ctx, workload)
		default:
			err = m.evict(ctx, pod)
		}
		m.replies <- reply{l, err}
		m.nudge()
	})
}

// evict pins the eviction to the pod's UID: a StatefulSet's replacement has the same name.
func (m *mover) evict(ctx context.Context, pod *cluster.Pod) error {
	options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}}
	if grace := m.wave.Action.GracePeriod; grace != nil {
		// Zero would be a forced delete, which drops the pod's name while it may still be running.
		options.GracePeriodSeconds = new(max(1, int64((*grace+time.Second-1)/time.Second)))
	}
	return m.Client.PolicyV1().RESTClient().Post().
		AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		Body(&policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, DeleteOptions: options}).
		MaxRetries(0).Do(ctx).Error()
}

// restart does what kubectl rollout restart does. A repeat carries the same stamp, so it makes no second revision.
func (m *mover) restart(ctx context.Context, deployment cluster.Ref) error {
	patch := fmt.Appendf(nil, `{"spec":{"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":%q}}}}}`,
		m.shutAt.UTC().Format(time.RFC3339Nano))
	return m.Client.AppsV1().RESTClient().Patch(types.MergePatchType).
		Namespace(deployment.Namespace).Resource("deployments").Name(deployment.Name).
		Param("fieldManager", "taintctl").Body(patch).MaxRetries(0).Do(ctx).Error()
}

// restartedBefore recognises, by the new pod, a restart that an interrupted process had asked for.
func (m *mover) restartedBefore(l *leaver) (restarted bool) {
	m.view(func(snapshot *cluster.Snapshot) {
		restarted = m.interrupted && slices.ContainsFunc(snapshot.PodsOf(l.workload.Ref), func(pod *cluster.Pod) bool {
			return pod.UID != l.pod.UID && !pod.Terminating && !pod.Finished()
		})
	})
	return restarted
}

// takeReplies applies the answers that have come. It returns the first refusal that trying again would not change.
func (m *mover) takeReplies() error {
	var first error
	for len(m.replies) > 0 {
		r := <-m.replies
		m.inFlight--
		r.leaver.inFlight = false
		if err := m.takeReply(r.leaver, r.err); first == nil {
			first = err
		}
	}
	return first
}

func (m *mover) takeReply(l *leaver, err error) error {
	// The watch may have shown the pod going before the reply came.
	if err == nil || l.accepted {
		m.accept(l)
		return nil
	}
	if cause, ok := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); ok {
		l.refusedBy, l.refusedAt, l.unsure = cause.Message, now(), false
		return nil
	}
	// Two budgets give a 500 that nothing marks as such; only the watch can tell.
	if len(l.budgets) > 1 && apierrors.IsInternalError(err) {
		return nil
	}
	// The pod is going by itself, or its name is another's by now. The watch will show it.
	going := apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
	fault := m.api.classify(err)
	if renewable := apierrors.IsUnauthorized(err) && l.err == nil; fault == refused && !going && !renewable {
		return because(ReasonDrain, fmt.Sprintf("pod %s could not be moved off %s: %v", l.pod.ID(), l.pod.Node, err))
	}
	m.refund(l)
	if l.backOff == nil {
		l.backOff = newBackOff()
	}
	l.err, l.unsure = err, l.unsure || fault == transient
	l.notBefore = now().Add(max(l.backOff.NextBackOff(), retryAfter(err)))
	if going || fault == conflict {
		l.notBefore = now().Add(askEvery)
	}
	return nil
}

// accept counts the pod as moved, once.
func (m *mover) accept(l *leaver) {
	if l.accepted {
		return
	}
	l.accepted, l.unsure = true, false
	m.record.Moved++
	if l.fate.Surge {
		m.emit(l.event(PodSurging))
	} else {
		m.emit(l.event(PodEvicted))
	}
}
