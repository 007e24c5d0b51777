package drain

import (
	"cmp"
	"slices"
	"time"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/waiver"
)

// flapsFor is how long a replica that the run left alone is waited for when it ceases to be Ready, or its operator removes it.
const flapsFor = 30 * time.Second

// pacer keeps workloads up where no budget does, for one decision.
type pacer struct {
	pods     *Pods
	snapshot *cluster.Snapshot
	excused  map[cluster.Ref]int
	// now is by the API server's clock.
	now time.Time

	counts    map[cluster.Ref]*replicaCount
	taken     map[*task]bool
	removedAt map[cluster.Ref]time.Time
}

func newPacer(pods *Pods, snapshot *cluster.Snapshot, excused map[cluster.Ref]int, now time.Time) *pacer {
	return &pacer{
		pods: pods, snapshot: snapshot, excused: excused, now: now,
		counts: map[cluster.Ref]*replicaCount{}, taken: map[*task]bool{}, removedAt: map[cluster.Ref]time.Time{},
	}
}

// replicaCount is how a workload stands, less its pods that are going or due.
type replicaCount struct {
	move.Replicas
	expectation gates.Expectation
	// ready includes the replicas that have yet to be available.
	ready int
	// available is Available before it is cut to what the workload wants, and released counts those of ready that are released.
	available, released int
	// updating says that its own rolling update is under way, and is not stuck.
	updating bool
}

func (p *pacer) count(w *cluster.Workload) *replicaCount {
	if count := p.counts[w.Ref]; count != nil {
		return count
	}
	expectation := p.pods.record.Baseline.Expectation(p.snapshot, w)
	going := slices.DeleteFunc(slices.Clone(expectation.Replicas), func(pod *cluster.Pod) bool {
		t := p.pods.all[pod.UID]
		if w.Grouped {
			return !p.groupLeaving(p.snapshot.Pod(pod.Namespace, pod.Name), nil)
		}
		return t == nil || !t.phase.going() || !t.costsReplica()
	})
	released := slices.DeleteFunc(slices.Clone(expectation.Replicas), func(pod *cluster.Pod) bool { return pod.Release == nil })
	goingReleased := slices.DeleteFunc(slices.Clone(going), func(pod *cluster.Pod) bool { return pod.Release == nil })
	extra, losesExtra := move.CountReplicas(w, released, p.now), move.CountReplicas(w, goingReleased, p.now)
	has, loses := move.CountReplicas(w, expectation.Replicas, p.now), move.CountReplicas(w, going, p.now)

	count := &replicaCount{expectation: expectation, ready: has.Ready - loses.Ready, Replicas: move.Replicas{Workload: w, Excused: p.excused[w.Ref]}}
	count.Wanted, count.Expected = p.awaited(w, expectation, has.Ready-extra.Ready)
	count.available, count.released = has.Available-loses.Available, extra.Ready-losesExtra.Ready
	// Replicas beyond those that it wants are about to be deleted by their owner.
	count.Available = min(has.Available-losesExtra.Available, expectation.Wanted) - (loses.Available - losesExtra.Available)
	count.updating = p.snapshot.UpdateOf(w).Active && p.progresses(w, expectation.Replicas)
	p.counts[w.Ref] = count
	return count
}

// awaited returns how many replicas the workload wants, and how many of them are waited for before a further pod may go.
func (p *pacer) awaited(w *cluster.Workload, expectation gates.Expectation, ready int) (wanted, expected int) {
	wanted, expected = expectation.Wanted+expectation.Failed, expectation.Ready
	for _, pod := range expectation.Bystanders {
		if p.now.Sub(pod.ReadyChanged) >= flapsFor {
			expected--
		}
	}
	// An operator that restarts a pod has removed it for a moment.
	if expectation.Removed > 0 {
		p.removedAt[w.Ref] = cmp.Or(p.pods.memory.removedAt[w.Ref], p.now)
		if p.now.Sub(p.removedAt[w.Ref]) < flapsFor {
			wanted, expected = expectation.Wanted+expectation.Removed, expected+expectation.Removed
		}
	}
	// What was missing when this run began may be what the other run had moved.
	if set := p.pods.record.Baseline.MemberSetOf(w.Ref); p.pods.contended[turnKey(w)] || set != nil && p.pods.contended[set.Owner().String()] {
		healthy := expectation.Wanted
		for _, pod := range expectation.Replicas {
			if p.ailing(pod) {
				healthy--
			}
		}
		expected = max(expected, healthy)
	}
	// A baseline that was taken during a deploy counts too few. The pods that have been made since are on their way.
	for _, pod := range expectation.Replicas {
		if pod.Created.After(p.pods.record.Baseline.Taken) && pod.Starting(p.now, p.pods.rules.Plan.Gates.Timeout) {
			ready++
		}
	}
	return wanted, max(expected, min(ready, expectation.Wanted))
}

// progresses reports whether an update with these pods can go on: one of them is on its way, or none is stuck.
func (p *pacer) progresses(w *cluster.Workload, replicas []*cluster.Pod) bool {
	stuck := false
	for _, pod := range replicas {
		if pod.Starting(p.now, p.pods.rules.Plan.Gates.Timeout) || pod.Serving() && !w.Available(pod, p.now) {
			return true
		}
		stuck = stuck || p.ailing(pod)
	}
	return !stuck
}

// ailing reports whether the pod is not Ready, and is neither on its way in nor on its way out.
func (p *pacer) ailing(pod *cluster.Pod) bool {
	return !pod.Ready && !pod.Terminating && !pod.Withdrawn() && !pod.Starting(p.now, p.pods.rules.Plan.Gates.Timeout)
}

// take counts the pod as due.
func (p *pacer) take(next candidate) {
	t, w := next.task, next.task.workload()
	if next.step != leave || !p.counted(t) || t.phase.going() || !t.costsReplica() {
		return
	}
	count, replica := p.count(w), p.snapshot.ReplicaOf(t.pod())
	p.taken[t] = true
	if t.pod().Withdrawn() {
		return
	}
	count.ready--
	if w.Available(replica, p.now) {
		count.available--
	}
	if t.move.Method.HoldsRoom {
		count.released--
		count.Available = min(count.Available, count.available)
		return
	}
	if w.Available(replica, p.now) {
		count.Available--
	}
}

// counted reports whether the pod's workload would miss it. That of a group which is down or going already would not.
func (p *pacer) counted(t *task) bool {
	if !t.workload().Grouped {
		return t.servingReplica()
	}
	return t.servingReplica() && p.snapshot.ReplicaOf(t.pod()).Serving() && !p.groupLeaving(t.pod(), t)
}

// othersAvailable counts the available replicas that stay, without the pod.
func (p *pacer) othersAvailable(t *task) int {
	w := t.workload()
	available := p.count(w).available - move.CountReplicas(w, p.releasedElsewhere(w), p.now).Available
	if !t.phase.going() && w.Available(p.snapshot.ReplicaOf(t.pod()), p.now) {
		available--
	}
	return available
}

// releasedElsewhere lists the workload's released pods that are not this drain's to move. Another run may evict them at any time.
func (p *pacer) releasedElsewhere(w *cluster.Workload) []*cluster.Pod {
	return slices.DeleteFunc(slices.Clone(p.count(w).expectation.Replicas), func(pod *cluster.Pod) bool {
		return !pod.Released() || p.pods.all[pod.UID] != nil
	})
}

// othersNeeded is how many replicas must be available without a pod that holds its room, before that pod goes.
func (p *pacer) othersNeeded(w *cluster.Workload) int {
	count := p.count(w)
	return max(count.Expected-count.Excused, min(count.Wanted, 1))
}

// canWithdraw reports whether the pod should leave its Services before it is evicted, which takes an available replica that stays in them.
func (p *pacer) canWithdraw(t *task) bool {
	if t.move.EndpointDelay == 0 || !t.servingReplica() || t.tries.withdrawn || t.tries.denied {
		return false
	}
	return slices.ContainsFunc(p.count(t.workload()).expectation.Replicas, func(other *cluster.Pod) bool {
		its := p.pods.all[other.UID]
		stays := its == nil || its != t && !its.phase.going() && !p.taken[its]
		return stays && t.workload().Available(other, p.now) && p.snapshot.CanHandOver(t.pod(), other)
	})
}

// updateWait leaves a workload to its own rolling update, which takes pods without asking. It also
// keeps a drain from spreading a template that has yet to show that it works.
func (p *pacer) updateWait(t *task) (event.Wait, bool) {
	if !p.counted(t) {
		return event.Wait{}, false
	}
	w, count := t.workload(), p.count(t.workload())
	if change := p.snapshot.RevisionChangeOf(t.pod()); change != nil && !t.phase.going() && waiver.For(p.pods.rules.Plan, checks.RevisionChange, w) == nil {
		for _, pod := range change.Pods {
			if !w.Available(pod, p.now) && (pod.Node != "" || count.Excused == 0) {
				return wait.For(event.ReasonUpdate, "pod %s to be %s: moving %s would start another with its template", pod.ID(), gates.ReadyWord(w), t.pod().Name), true
			}
		}
		if len(change.Pods) == 0 && count.Short() {
			return wait.For(event.ReasonUpdate, "the first pod with the new template of %s to be %s", w.Ref, gates.ReadyWord(w)), true
		}
	}
	return wait.For(event.ReasonUpdate, "%s to finish its own rolling update", w.Ref), count.updating
}

// paceWait keeps one replica available, and takes no more at once than the workload's budget or its own rolling update would.
func (p *pacer) paceWait(next candidate) (event.Wait, bool) {
	t, w := next.task, next.task.workload()
	if !p.counted(t) || !t.move.Method.Paced {
		return event.Wait{}, false
	}
	replicas := p.count(w).Replicas
	// The pod must not wait for itself: an earlier try may have failed, or it may not be available yet.
	if t.phase.going() || !w.Available(p.snapshot.ReplicaOf(t.pod()), p.now) {
		replicas.Available++
	}
	lastOfItsKind := move.LastOfItsKind(w, t.pod(), p.count(w).expectation.Replicas, func(other *cluster.Pod) bool {
		going := p.pods.all[other.UID]
		return other.Serving() && (going == nil || !going.phase.going())
	})
	switch {
	case (replicas.Last() || lastOfItsKind) && waiver.For(p.pods.rules.Plan, checks.LastReplica, w) == nil:
		return wait.For(event.ReasonPace, "another %s of %s to be %s: %s is its last", w.ReplicaWord(), w.Ref, gates.ReadyWord(w), p.snapshot.ReplicaName(t.pod())), true
	case replicas.AtPace(next.budget()), replicas.Short() && move.Singly(p.snapshot, t.move):
		unit := "pod"
		if w.Grouped {
			unit = "group"
		}
		return wait.For(event.ReasonPace, "%s to be %s again (%d of %d) before its next %s goes", w.Ref, gates.ReadyWord(w), replicas.Available, replicas.Expected, unit), true
	}
	return p.memberWait(t)
}
