package drain

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/words"
)

// overdueAfter is how long after its grace period a pod should have gone.
const overdueAfter = 10 * time.Second

// decision is what a drain should do at one moment.
type decision struct {
	due []move
	// waits has one entry for each pod, and wakeAt is when time alone ends one of them, or zero.
	waits  []event.Wait
	wakeAt time.Time
	// peak, budgets, removedAt, room and scaling are those of Pods, with what the snapshot has added.
	peak      map[cluster.Ref]int
	budgets   map[cluster.Ref]budgetUse
	removedAt map[cluster.Ref]time.Time
	room      room
	scaling   scaling
	// ask has the placeholders to make, and release those to delete.
	ask     []*corev1.Pod
	release []*cluster.Pod
}

func (p *Pods) remember(d decision) {
	p.peak, p.budgets, p.removedAt, p.room, p.scaling = d.peak, d.budgets, d.removedAt, d.room, d.scaling
}

// move is a pod to move now, with the budgets that select it.
type move struct {
	eviction *eviction
	budgets  []*cluster.Budget
	// flight is nil if no replacement is due, or an earlier try has begun one.
	flight *flight
	// seat is the placeholder that must make way first, or nil.
	seat *cluster.Pod
}

// outside is what a decision depends on beside the snapshot and the drain's own state.
type outside struct {
	// excused counts, by workload, the replicas that are not expected to run for now.
	excused map[cluster.Ref]int
	// ahead has, by turnKey, the other plan whose run goes first.
	ahead map[string]string
	// skew is how far the API server's clock, which dates the pods, is ahead of the drain's.
	skew time.Duration
}

// chooser works out one decision.
type chooser struct {
	pods     *Pods
	snapshot *cluster.Snapshot
	ahead    map[string]string
	now      time.Time

	pacer *pacer
	// going lists the pods that were sent an eviction and that the watch still shows serving.
	going []*eviction
	// ordinary has the nodes with a pod to move that is not system-critical.
	ordinary map[string]bool
	out      decision
}

// choose decides which pods to move now, and what the others wait for. It changes none of its arguments.
// A blocked workload holds up no other, unless they need the same room.
func choose(pods *Pods, snapshot *cluster.Snapshot, given outside, now time.Time) decision {
	c := &chooser{
		pods: pods, snapshot: snapshot, ahead: given.ahead, now: now, ordinary: map[string]bool{},
		pacer: &pacer{
			pods: pods, snapshot: snapshot, excused: given.excused, now: now.Add(given.skew),
			counts: map[cluster.Ref]*replicaCount{}, siblingOut: map[cluster.Ref]*cluster.Workload{}, removedAt: map[cluster.Ref]time.Time{},
		},
		out: decision{peak: maps.Clone(pods.peak), budgets: maps.Clone(pods.budgets)},
	}
	slots := retry.MaxInFlight
	for _, e := range pods.present {
		c.count(e)
		if e.inFlight {
			slots--
		}
	}
	retries, candidates := c.triage()
	seated := seat(pods, snapshot, candidates, now)
	c.out.waits = append(c.out.waits, seated.waits...)
	// Each pod that is due counts against the budget and the pace of the next.
	for _, m := range append(retries, seated.order...) {
		if held, ok := c.hold(m); ok {
			c.out.waits = append(c.out.waits, held)
			continue
		}
		switch c.out.waits = append(c.out.waits, grantWait(m.eviction)); {
		case m.seat != nil:
			c.out.release = append(c.out.release, m.seat)
			c.pacer.take(m.eviction)
		case len(c.out.due) < slots:
			c.out.due = append(c.out.due, m)
			c.pacer.take(m.eviction)
		}
	}
	c.out.scaling, c.out.ask, c.out.release = pods.scaling.after(seated.ask, c.out.release), seated.ask, append(c.out.release, seated.stale...)
	c.out.removedAt, c.out.room = c.pacer.removedAt, seated.room
	return c.out
}

// triage judges each pod as if no other went now. It returns those whose last request may have been lost, and those that have yet to be told to leave.
func (c *chooser) triage() (retries []move, candidates []candidate) {
	for _, e := range c.pods.present {
		m := move{eviction: e}
		if !e.fate.Surge {
			m.budgets = c.snapshot.BudgetsOf(e.pod)
		}
		held, ok := c.hold(m)
		if ok {
			c.out.waits = append(c.out.waits, held)
		}
		switch {
		case !ok && e.sent():
			retries = append(retries, m)
		case e.sent() || e.pod.Terminating:
		case !ok:
			candidates = append(candidates, candidate{m, placement.Ready})
		case c.pods.patient(c.now) && c.passes(e, held):
			candidates = append(candidates, candidate{m, placement.Held})
		default:
			candidates = append(candidates, candidate{m, placement.Later})
		}
	}
	return retries, candidates
}

// passes reports whether the wait will end soon, even if no other pod goes meanwhile.
func (c *chooser) passes(e *eviction, held event.Wait) bool {
	last := e.fate.Follows || e.pod.Spec.Critical() && c.ordinary[e.pod.Node]
	return !last && slices.Contains([]event.Reason{event.ReasonBudget, event.ReasonPace, event.ReasonDrain, event.ReasonAPI}, held.Reason)
}

func (c *chooser) count(e *eviction) {
	if e.sent() && e.pod.Serving() {
		c.going = append(c.going, e)
	}
	// A pod that follows a system-critical one must not keep that one waiting.
	c.ordinary[e.pod.Node] = c.ordinary[e.pod.Node] || !e.pod.Spec.Critical() && !e.fate.Follows
	c.out.peak[e.workload.Ref] = max(c.out.peak[e.workload.Ref], c.pacer.count(e.workload).ready)
}

// hold returns what keeps the pod from being moved now, if anything does.
func (c *chooser) hold(m move) (event.Wait, bool) {
	e := m.eviction
	if held, ok := c.podWait(e); ok {
		return held, true
	}
	if e.pod.Spec.Critical() && c.ordinary[e.pod.Node] {
		return wait.For(event.ReasonDrain, "the other pods to leave %s before the system-critical ones", e.pod.Node), true
	}
	if other := c.ahead[turnKey(e.workload)]; other != "" && e.needsTurn {
		return wait.For(event.ReasonTurn, "plan %s to finish moving %s", other, turnKey(e.workload)), true
	}
	if held, ok := c.pacer.updateWait(e); ok {
		return held, true
	}
	if e.fate.Surge {
		return event.Wait{}, false
	}
	// Where both hold the pod, the budget is the one that the operator can look up.
	if held, ok := c.budgetWait(m); ok {
		return held, true
	}
	return c.pacer.paceWait(m)
}

func deniedWait(e *eviction) event.Wait {
	return wait.For(event.ReasonWebhook, "the eviction of pod %s to be admitted: %v", e.pod.ID(), e.err)
}

// grantWait is for a request that is due or in flight. A denial stands until the next answer.
func grantWait(e *eviction) event.Wait {
	if deniedByAdmission(e.err) {
		return deniedWait(e)
	}
	return wait.For(event.ReasonDrain, "the API server to grant the moves off %s", e.pod.Node)
}

// podWait is what the pod waits for, whatever other pods do.
func (c *chooser) podWait(e *eviction) (event.Wait, bool) {
	pod, node := e.pod, c.snapshot.Node(e.pod.Node)
	switch leaves, going := c.pods.began.Add(e.fate.After), pod.Terminating || e.accepted; {
	case e.fate.Deleted && (pod.Deletion == nil || len(pod.Deletion.Finalizers) == 0):
		return wait.For(event.ReasonTerminating, "Kubernetes to delete pod %s from %s, which is out of service", pod.ID(), pod.Node), true
	case pod.Terminating && node != nil && !cluster.Ready(node):
		return wait.For(event.ReasonTerminating,
			"pod %s to stop: node %s is not Ready, so its kubelet cannot confirm it, and taintctl never forces a delete; "+
				"if the machine is off, drain with outOfService: true", pod.ID(), node.Name), true
	case pod.Deletion != nil && len(pod.Deletion.Finalizers) > 0:
		return wait.For(event.ReasonTerminating, "pod %s to stop, and for its finalizer %s to be removed", pod.ID(), words.Some(pod.Deletion.Finalizers)), true
	case pod.Deletion != nil && c.pacer.now.Sub(pod.Deletion.Due) > overdueAfter:
		return wait.For(event.ReasonTerminating, "pod %s to stop: its grace period is over, so the kubelet on %s may be dead or stuck", pod.ID(), pod.Node), true
	case going && e.fate.Surge:
		return wait.For(event.ReasonReplacement, "%s to start a new pod before it stops the one on %s", e.workload.Ref, pod.Node), true
	case going:
		return wait.For(event.ReasonTerminating, "pod %s to stop", pod.ID()), true
	case e.inFlight:
		return grantWait(e), true
	case e.fate.Follows:
		return wait.For(event.ReasonDrain, "pod %s/%s to leave before its own pod %s", pod.Namespace, pod.Owner.Name, pod.Name), true
	case e.fate.Completes && e.fate.After > 0:
		return wait.For(event.ReasonPodTime, "pod %s to finish: it has no controller, so only a waiver of unmanaged-pod lets it be evicted", pod.ID()), true
	case e.fate.Completes:
		return wait.For(event.ReasonPodTime, "pod %s to finish, as its drain label asks", pod.ID()), true
	case c.before(leaves):
		return wait.For(event.ReasonPodTime, "pod %s to finish or use up its %s", pod.ID(), words.Duration(e.fate.After)), true
	case c.before(e.notBefore) && deniedByAdmission(e.err):
		return deniedWait(e), true
	case c.before(e.notBefore):
		return wait.For(event.ReasonAPI, "another try at evicting pod %s: %v", pod.ID(), e.err), true
	}
	return event.Wait{}, false
}

// before reports whether t is still to come, and if so asks to be woken then.
func (c *chooser) before(t time.Time) bool {
	if c.now.Before(t) && (c.out.wakeAt.IsZero() || t.Before(c.out.wakeAt)) {
		c.out.wakeAt = t
	}
	return c.now.Before(t)
}
