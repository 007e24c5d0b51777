package drain

import (
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/owned"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/words"
)

// chooseStep decides what would be asked for the pod now.
func (c *chooser) chooseStep(t *task) step {
	switch {
	case !t.move.Method.HoldsRoom:
		return leave
	case t.phase == waiting:
		return release
	case t.phase == replacing && c.mustReturn(t):
		c.returning[t.workload().Ref] = t
		return giveBack
	}
	return leave
}

// mustReturn recognises a surge that cannot end, and that something else can: its owner wants no pod, or an unforeseen quota refuses the extra one.
func (c *chooser) mustReturn(t *task) bool {
	pod, w := t.pod(), t.workload()
	if !pod.Released() || move.Settle(c.snapshot, pod, c.pacer.now) != move.GiveBack {
		return false
	}
	// What becomes of one pod decides for the next.
	if c.returning[w.Ref] != nil && c.returning[w.Ref] != t {
		return false
	}
	// The condition outlasts the shortage.
	set := c.snapshot.ReplicaSetOf(pod)
	overQuota := cluster.ExceedsQuota(set.CreateFailure) && move.CountReplicas(w, set.Pods, c.pacer.now).Live < set.DesiredReplicas
	return w.DesiredReplicas == 0 || w.DesiredReplicas > 1 && overQuota
}

// outdatedWait holds a pod whose obstacle has gone since its method was chosen. The next look chooses again.
func (c *chooser) outdatedWait(t *task) (event.Wait, bool) {
	if t.phase.begun() || !t.move.Method.Paced || t.barred != move.NoObstacle || t.move.Obstacle == move.NoObstacle {
		return event.Wait{}, false
	}
	now := c.pods.rules.OfRole(c.snapshot, c.snapshot.WorkloadOf(t.pod()), t.pod(), t.move.Role)
	return grantWait(t), now.Method.HoldsRoom
}

// promiseWait holds an only replica that the preview has said would not be down, while a quota has no room for its replacement.
func (c *chooser) promiseWait(t *task) (event.Wait, bool) {
	held := c.pods.promisedNoGap(t) && t.move.Method.Paced && t.move.Obstacle == move.QuotaFull && !t.phase.begun()
	return wait.For(event.ReasonRoom, "a ResourceQuota to have room for an extra pod of %s, which has one replica", t.workload().Ref), held
}

func (p *Pods) promisedNoGap(t *task) bool {
	return t.workload().DesiredReplicas == 1 && p.start.NoGap.Has(t.workload().Ref)
}

// bar has the pods evicted first whose replacements find no node beside them. One that was promised no gap waits for a node instead.
// It reports whether that changes anything.
func (p *Pods) bar(tasks []*task) (changed bool) {
	for _, t := range tasks {
		if !p.promisedNoGap(t) {
			t.barred, changed = move.NoNode, true
		}
	}
	return changed
}

// releaseWait keeps to the Deployment's maxSurge and to the quotas. It also starts no replacement for a pod whose budget would keep it even then.
func (c *chooser) releaseWait(next candidate) (event.Wait, bool) {
	t, w := next.task, next.task.workload()
	if extra := c.extraPods(w); extra >= w.MaxSurge {
		return c.maxSurgeWait(w), true
	}
	if quota := c.snapshot.QuotaShortNow(t.pod(), c.comingPods(), c.pacer.now); quota != "" {
		return wait.For(event.ReasonPace, "ResourceQuota %s/%s to have room for an extra pod of %s", w.Namespace, quota, w.Ref), true
	}
	if len(next.budgets) == 0 {
		return event.Wait{}, false
	}
	b := next.budgets[0]
	if b.Observed && b.Healthy >= b.Desired {
		return event.Wait{}, false
	}
	return budgetNumbers(b), true
}

// maxSurgeWait names an extra pod that is another run's, since it stays for good if that run was killed.
func (c *chooser) maxSurgeWait(w *cluster.Workload) event.Wait {
	const awaited = "an earlier surge of %s to end: its maxSurge allows %d"
	for _, pod := range c.pacer.releasedElsewhere(w) {
		if plan := pod.Release.KnownPlan(); plan != "" {
			return wait.For(event.ReasonPace, awaited+", and a run of %s has released pod %s", w.Ref, w.MaxSurge, plan, pod.ID())
		}
	}
	return wait.For(event.ReasonPace, awaited, w.Ref, w.MaxSurge)
}

// extraPods counts the workload's pods that are released or about to be, by any run. As in an update, one that is stopping does not count.
func (c *chooser) extraPods(w *cluster.Workload) int {
	extra := 0
	for _, pod := range c.pacer.count(w).expectation.Replicas {
		t := c.pods.all[pod.UID]
		if pod.Released() || !pod.Terminating && t != nil && t.overlaps() {
			extra++
		}
	}
	for _, due := range c.out.due {
		if due.step == release && due.task.workload().Ref == w.Ref {
			extra++
		}
	}
	return extra
}

// comingPods has a pod like each replacement that is due, and that the snapshot does not show yet.
func (c *chooser) comingPods() []*cluster.Pod {
	var coming []*cluster.Pod
	made := sets.New[types.UID]()
	for _, due := range c.pods.memory.room.pending {
		if pod := due.find(c.snapshot, made); pod != nil {
			made.Insert(pod.UID)
		} else {
			coming = append(coming, due.task.pod())
		}
	}
	for _, due := range c.out.due {
		if due.replacement != nil || due.step == release {
			coming = append(coming, due.task.pod())
		}
	}
	return coming
}

// replacementWait holds a released pod until the workload has as many available replicas without it as it had with it.
func (c *chooser) replacementWait(t *task) (event.Wait, bool) {
	w := t.workload()
	if c.pacer.othersAvailable(t) >= c.pacer.othersNeeded(w) {
		return event.Wait{}, false
	}
	return wait.For(event.ReasonReplacement, "the replacement of pod %s to be %s; the pod serves until then%s", t.pod().ID(), gates.ReadyWord(w), c.trouble(t)), true
}

// scaleDownWait holds a released pod while the replicas that seem to stand in for it may be about to be deleted.
func (c *chooser) scaleDownWait(t *task) (event.Wait, bool) {
	return wait.For(event.ReasonReplacement, "%s to finish scaling down; pod %s serves until then", t.workload().Ref, t.pod().ID()), c.snapshot.ReplicaSetOf(t.pod()).Shrinking
}

// trouble ends a wait for the pod's replacement with what has gone wrong, if anything has.
func (c *chooser) trouble(t *task) string {
	if set := c.snapshot.ReplicaSetOf(t.pod()); set.CreateFailure != "" && move.CountReplicas(t.workload(), set.Pods, c.pacer.now).Live < set.DesiredReplicas {
		return ": FailedCreate: " + words.OneLine(set.CreateFailure)
	}
	return gates.Trouble(c.snapshot, t.workload())
}

// reviewOverlap fails the drain if the pod's replacement has had its time. That of an update of the Deployment does not count.
func (c *chooser) reviewOverlap(t *task) {
	w := t.workload()
	if t.phase != replacing || t.pod().Terminating {
		return
	}
	if _, held := c.replacementWait(t); !held {
		return
	}
	// The replacement has come. The pod waits for a replica that its workload has added since.
	if release := t.pod().Release; release != nil && c.pacer.othersAvailable(t) >= max(release.Available, 1) {
		return
	}
	updating := c.pacer.count(w).updating
	if updating {
		c.out.memory.updatingAt[w.Ref] = c.now
	}

	patience := c.pods.rules.Plan.Gates.Timeout + w.MinReady
	deadline := slices.MaxFunc([]time.Time{t.releasedAt, c.out.memory.updatingAt[w.Ref]}, time.Time.Compare).Add(patience)
	c.wakeAt(deadline)
	if !updating && (c.out.failsAt.IsZero() || deadline.Before(c.out.failsAt)) {
		c.out.failsAt = deadline
	}
	if !c.now.Before(deadline) && c.out.failure == nil {
		c.out.failure = stuckOn(t, unreplaced(c.snapshot, t, patience))
	}
}

// unreplaced says why the pod has no replacement.
func unreplaced(snapshot *cluster.Snapshot, t *task, patience time.Duration) error {
	pod, w := t.pod(), t.workload()
	lines := []string{fmt.Sprintf("%s did not get a replacement for pod %s within %s, so that pod was not stopped", w.Ref, pod.Name, words.Duration(patience))}
	if cause := snapshot.ReplicaSetOf(pod).CreateFailure; cause != "" {
		lines = append(lines, "FailedCreate: "+cause)
	}
	runsUnready := false
	for _, other := range snapshot.ReplicasOf(w.Ref) {
		if !other.Ready && !other.Terminating && len(lines) < 4 {
			lines = append(lines, gates.NotReadyPhrase(snapshot, w, other))
			runsUnready = runsUnready || other.Phase == corev1.PodRunning && !other.Failing()
		}
	}
	if runsUnready {
		lines = append(lines, "If it cannot be Ready while the old pod runs, as when it waits for a lock, have the old pod stopped first:",
			words.Shell("kubectl", "annotate", "deployment", "--namespace", w.Namespace, w.Name, cluster.SurgeAnnotation+"=false"))
	}
	return failure.Because(event.ReasonGate, lines...)
}

// takeOverlapReply applies the answer to a release or a giving back.
func (p *Pods) takeOverlapReply(r reply, now time.Time) error {
	t, err := r.task, r.err
	several := t.workload().DesiredReplicas > 1
	_, unevictable := errors.AsType[*unevictableError](err)
	switch {
	case t.phase == returning && err == nil:
		// If its owner wants no pod, the ReplicaSet deletes it before anything else is asked.
		t.phase, t.barred = waiting, move.QuotaFull
		p.record.Baseline.SetAsked(t.workload().Ref, t.pod().UID, false)
		// The watch has yet to show it.
		t.tries.notBefore = now.Add(time.Second)
		p.emit(t.event(event.PodReturned))
	case t.phase == returning:
		t.phase = replacing
		return stuckOn(t, failure.Because(event.ReasonDrain, fmt.Sprintf("pod %s could not be given back to its ReplicaSet: %v", t.pod().ID(), err)))
	case err == nil:
		p.noteReleased(t, now)
	case errors.Is(err, errEvictionDenied):
		t.phase, t.barred = waiting, move.EvictionDenied
	case errors.Is(err, owned.ErrChanged), apierrors.IsNotFound(err), apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		t.phase = waiting
		p.tryAgain(t, err, now.Add(askEvery))
	case r.class == retry.Throttled, unevictable && (r.class != retry.Refused || t.renewable(err)):
		t.phase = waiting
		p.tryAgain(t, err, now.Add(t.tries.delays.Next(err)))
	case unevictable:
		t.phase = waiting
		return unmovable(t, err)
	case r.class == retry.Refused && several:
		t.phase, t.barred = waiting, move.Refused
	default:
		t.phase = waiting
		return stuckOn(t, failure.Because(event.ReasonDrain, fmt.Sprintf("pod %s could not be released, so its replacement cannot start first: %v", t.pod().ID(), err)))
	}
	return nil
}

func (p *Pods) noteReleased(t *task, now time.Time) {
	t.phase, t.releasedAt, t.tries = replacing, now, tries{}
	p.record.Baseline.SetAsked(t.workload().Ref, t.pod().UID, true)
	p.emit(t.event(event.PodSurging))
}
