package drain

import (
	"context"
	"errors"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/executor/internal/owned"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/retry"
)

// surge releases the pod from its ReplicaSet, which starts a replacement, and then evicts it. The Deployment is never written.
type surge struct {
	evict
	plan, run string
}

func (s surge) request(c candidate, snapshot *cluster.Snapshot) request {
	switch pod := c.task.pod(); c.step {
	case release:
		return s.release(c, snapshot)
	case giveBack:
		return func(ctx context.Context, via Clients) error { return via.Released.GiveBack(ctx, pod) }
	default:
		return s.evict.request(c, snapshot)
	}
}

func (s surge) release(c candidate, snapshot *cluster.Snapshot) request {
	m := c.task.move
	note := cluster.Release{Plan: s.plan, Run: s.run, At: c.at.UTC().Truncate(time.Second), Available: c.others, EndpointDelay: metav1.Duration{Duration: m.EndpointDelay}}
	if m.GracePeriod != nil {
		note.GracePeriod = &metav1.Duration{Duration: *m.GracePeriod}
	}
	handover := owned.HandoverOf(snapshot, m.Pod, note)
	return func(ctx context.Context, via Clients) error {
		// Once its replacement is Ready, a pod can only be evicted, so it is not released if that is refused. Its budget may refuse until then.
		err := via.Evictions.DryRun(ctx, m.Pod)
		denied := retry.DeniedByAdmission(err)
		switch {
		case denied && m.Workload.DesiredReplicas > 1:
			return errEvictionDenied
		case err != nil && !denied && !apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause):
			return &unevictableError{err}
		}
		return via.Released.Release(ctx, handover)
	}
}

// errEvictionDenied has the pod evicted first, since an operator may act only on a real request.
var errEvictionDenied = errors.New("admission denies a dry run of its eviction")

// unevictableError is the failure of a dry run of the eviction, before the pod was released.
type unevictableError struct{ err error }

func (e *unevictableError) Error() string { return e.err.Error() }
func (e *unevictableError) Unwrap() error { return e.err }
