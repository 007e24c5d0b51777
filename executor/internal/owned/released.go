package owned

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/eviction"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/internal/words"
)

// settleWithin is how long a released pod is tried that can neither go nor be given back, beyond its minReadySeconds.
const settleWithin = 20 * time.Second

// Released are the pods that have been taken from their ReplicaSets, so that their replacements would start first.
type Released struct {
	writer    podWriter
	evictions *eviction.Client
	clock     *wallclock.Server

	mu sync.Mutex
	// namespaces has those in which this process has released a pod since it last settled.
	namespaces sets.Set[string]
}

// Release makes the handover. Any goroutine may call it.
func (r *Released) Release(ctx context.Context, h Handover) error {
	r.mu.Lock()
	r.namespaces.Insert(h.Pod.Namespace)
	r.mu.Unlock()

	// A conflict is tried again, but a pod that has changed is not.
	var changed error
	err := r.writer.lock.Write(ctx, r.writer.retry.Deadline(), func(ctx context.Context) error {
		err := h.send(ctx, r.writer.api, nil)
		if errors.Is(err, ErrChanged) {
			changed, err = err, nil
		}
		return err
	})
	if err != nil {
		return err
	}
	return changed
}

// GiveBack makes the pod its ReplicaSet's again. Only move.Settle can say that this costs no other pod.
func (r *Released) GiveBack(ctx context.Context, pod *cluster.Pod) error {
	return r.writer.lock.Write(ctx, r.writer.retry.Deadline(), func(ctx context.Context) error { return giveBack(ctx, r.writer.api, pod) })
}

// Settle gives back, or finishes the move of, each released pod that chosen accepts. Its error names those that are left.
func (r *Released) Settle(ctx context.Context, chosen func(*cluster.Pod) bool) error {
	if err := r.writer.sync(ctx, live.Scope{PodsIn: sets.List(r.namespaces)}); err != nil {
		return fmt.Errorf("released pods may be left: %w", err)
	}
	clear(r.namespaces)

	byWorkload := map[cluster.Ref][]*cluster.Pod{}
	r.writer.cluster.View(func(snapshot *cluster.Snapshot) {
		for _, pod := range snapshot.ReleasedPods() {
			if chosen(pod) {
				byWorkload[pod.Owner] = append(byWorkload[pod.Owner], pod)
			}
		}
	})

	// What becomes of one pod decides for the next of its workload.
	var settling sync.WaitGroup
	var left []string
	for _, pods := range byWorkload {
		settling.Go(func() {
			began := wallclock.Now()
			for _, pod := range pods {
				if err := r.settle(ctx, pod, began); err != nil {
					r.mu.Lock()
					left = append(left, fmt.Sprintf("pod %s: %s", pod.ID(), words.OneLine(err.Error())))
					r.mu.Unlock()
				}
			}
		})
	}
	settling.Wait()
	if len(left) == 0 {
		return nil
	}
	slices.Sort(left)
	headline := words.Count(len(left), "released pod") + " could be neither evicted nor given back; each still serves, beside its replacement"
	return errors.New(words.Lines(append([]string{headline}, left...)...))
}

var errNoSettlement = errors.New("too few other replicas are available, and its ReplicaSet would delete a Ready pod if it got this one back")

// settle decides afresh before every try.
func (r *Released) settle(ctx context.Context, pod *cluster.Pod, began time.Time) error {
	delays := retry.Delays{Max: time.Second}
	withdraws := true
	for {
		if err := r.writer.sync(ctx, live.Scope{PodsIn: []string{pod.Namespace}, OwnersIn: []string{pod.Namespace}}); err != nil {
			return err
		}
		next, released := r.decide(pod)
		if !released {
			return nil
		}
		if !withdraws {
			next.eviction.EndpointDelay = 0
		}
		err := r.carryOut(ctx, next)
		if err == nil || apierrors.IsNotFound(err) {
			return nil
		}
		_, wasWithdrawn := errors.AsType[*eviction.AfterWithdrawalError](err)
		withdraws = withdraws && !wasWithdrawn
		if ctx.Err() != nil || wallclock.Now().Sub(began) > settleWithin+next.workload.MinReady {
			return err
		}
		wallclock.Sleep(ctx, delays.Next(nil))
	}
}

// settlement is what to do with one released pod now.
type settlement struct {
	kind     move.Settlement
	workload *cluster.Workload
	eviction eviction.Request
}

// decide reports false if the pod is no longer released.
func (r *Released) decide(was *cluster.Pod) (next settlement, released bool) {
	r.writer.cluster.View(func(snapshot *cluster.Snapshot) {
		pod, now := snapshot.Pod(was.Namespace, was.Name), r.clock.Now()
		released = pod != nil && pod.UID == was.UID && pod.Released()
		if !released {
			return
		}
		next = settlement{kind: move.Settle(snapshot, pod, now), workload: snapshot.WorkloadOf(pod)}
		next.eviction = eviction.Request{Pod: pod, Others: min(move.CountOthers(snapshot, pod, now).Available, pod.Release.Available)}
		if pod.Ready || pod.Withdrawn() {
			next.eviction.EndpointDelay = pod.Release.EndpointDelay.Duration
		}
		if grace := pod.Release.GracePeriod; grace != nil {
			next.eviction.GracePeriod = &grace.Duration
		}
	})
	return next, released
}

func (r *Released) carryOut(ctx context.Context, next settlement) error {
	pod := next.eviction.Pod
	change := event.PodChanged{Pod: pod.ID(), Node: pod.Node, Workload: next.workload.Top.ID()}
	var err error
	switch next.kind {
	case move.Wait:
		err = errNoSettlement
	case move.GiveBack:
		change.State = event.PodReturned
		err = r.GiveBack(ctx, pod)
	case move.Finish:
		change.State = event.PodEvicted
		err = r.evictions.Evict(ctx, next.eviction)
	}
	if err == nil {
		r.writer.emit(change)
	}
	return err
}

// Own reports whether a run of this plan has released the pod.
func (r *Released) Own(pod *cluster.Pod) bool { return pod.Release.Plan == r.writer.plan }

func (r *Released) clear(ctx context.Context) error { return r.Settle(ctx, r.Own) }
