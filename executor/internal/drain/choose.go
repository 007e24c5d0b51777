package drain

import (
	"maps"
	"time"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/podfilter"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
)

// decision is what a drain should do at one moment.
type decision struct {
	due []move
	// waits has one entry for each pod, and wakeAt is when time alone ends one of them, or zero.
	waits  []event.Wait
	wakeAt time.Time
	// peak and budgets are those of Pods, with what the snapshot has added.
	peak    map[cluster.Ref]int
	budgets map[cluster.Ref]budgetUse
}

// move is a pod to move now, with the budgets that select it.
type move struct {
	eviction *eviction
	budgets  []*cluster.Budget
}

// chooser works out one decision.
type chooser struct {
	pods     *Pods
	snapshot *cluster.Snapshot
	excused  map[cluster.Ref]int
	now      time.Time

	// ready counts each workload's Ready replicas, less those that are going or due.
	ready map[cluster.Ref]int
	// going lists the pods that were sent an eviction and that the watch still shows serving.
	going []*eviction
	// ordinary has the nodes with a pod to move that is not system-critical.
	ordinary map[string]bool
	out      decision
}

// choose decides which pods to move now, and what the others wait for. It changes none of its arguments.
// Each pod is judged alone, so a blocked workload holds up no other.
func choose(pods *Pods, snapshot *cluster.Snapshot, excused map[cluster.Ref]int, now time.Time) decision {
	c := &chooser{
		pods: pods, snapshot: snapshot, excused: excused, now: now, ready: map[cluster.Ref]int{}, ordinary: map[string]bool{},
		out: decision{peak: maps.Clone(pods.peak), budgets: maps.Clone(pods.budgets)},
	}
	slots := retry.MaxInFlight
	for _, e := range pods.present {
		c.count(e)
		if e.inFlight {
			slots--
		}
	}
	for _, e := range pods.present {
		m := move{eviction: e}
		if !e.fate.Surge {
			m.budgets = snapshot.BudgetsOf(e.pod)
		}
		if held, ok := c.hold(m); ok {
			c.out.waits = append(c.out.waits, held)
			continue
		}
		if c.out.waits = append(c.out.waits, grantWait(e)); len(c.out.due) < slots {
			c.out.due = append(c.out.due, m)
			if e.pod.Serving() && !e.sent() {
				c.ready[e.workload.Ref]--
			}
		}
	}
	return c.out
}

func (c *chooser) count(e *eviction) {
	if e.sent() && e.pod.Serving() {
		c.going = append(c.going, e)
	}
	c.ordinary[e.pod.Node] = c.ordinary[e.pod.Node] || !e.pod.Spec.Critical()
	ref := e.workload.Ref
	if _, counted := c.ready[ref]; counted {
		return
	}
	c.ready[ref] = 0
	for _, pod := range c.snapshot.PodsOf(ref) {
		if other := c.pods.all[pod.UID]; pod.Serving() && (other == nil || !other.sent()) {
			c.ready[ref]++
		}
	}
	c.out.peak[ref] = max(c.out.peak[ref], c.ready[ref])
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
	if e.fate.Surge {
		return event.Wait{}, false
	}
	// Where both hold the pod, the budget is the one that the operator can look up.
	if held, ok := c.budgetWait(m); ok {
		return held, true
	}
	return c.paceWait(m)
}

func grantWait(e *eviction) event.Wait {
	return wait.For(event.ReasonDrain, "the API server to grant the moves off %s", e.pod.Node)
}

// podWait is what the pod waits for, whatever other pods do.
func (c *chooser) podWait(e *eviction) (event.Wait, bool) {
	pod, node := e.pod, c.snapshot.Node(e.pod.Node)
	switch leaves, going := c.pods.began.Add(e.fate.After), pod.Terminating || e.accepted; {
	case pod.Terminating && node != nil && !cluster.Ready(node):
		return wait.For(event.ReasonTerminating,
			"pod %s to stop: node %s is not Ready, so its kubelet cannot confirm it, and taintctl never forces a delete", pod.ID(), node.Name), true
	case going && e.fate.Surge:
		return wait.For(event.ReasonReplacement, "%s to start a new pod before it stops the one on %s", e.workload.Ref, pod.Node), true
	case going:
		return wait.For(event.ReasonTerminating, "pod %s to stop", pod.ID()), true
	case e.inFlight:
		return grantWait(e), true
	case e.fate.Completes:
		return wait.For(event.ReasonPodTime, "pod %s to finish, as its drain label asks", pod.ID()), true
	case c.before(leaves):
		return wait.For(event.ReasonPodTime, "pod %s to finish or use up its %s", pod.ID(), words.Duration(e.fate.After)), true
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

// paceWait keeps a workload up where no budget does: it keeps one replica Ready
// and, without a budget, takes no more at once than its own rolling update would.
func (c *chooser) paceWait(m move) (event.Wait, bool) {
	e, w := m.eviction, m.eviction.workload
	if !w.Replicated() || !e.pod.Serving() {
		return event.Wait{}, false
	}
	replicas := podfilter.Replicas{
		Workload: w, Ready: c.ready[w.Ref], Peak: max(c.pods.record.Baseline.ExpectedReady(w), c.out.peak[w.Ref]), Excused: c.excused[w.Ref],
	}
	if e.sent() {
		replicas.Ready++ // An earlier try may have failed, and the pod must not wait for itself.
	}
	switch {
	case replicas.Last() && waiver.For(c.pods.plan, checks.LastReplica, w) == nil:
		return wait.For(event.ReasonPace, "another replica of %s to be Ready: %s is its last", w.Ref, e.pod.Name), true
	case len(m.budgets) == 0 && replicas.AtMaxUnavailable():
		return wait.For(event.ReasonPace, "%s to be Ready again (%d of %d) before its next pod goes", w.Ref, replicas.Ready, replicas.Full()), true
	}
	return event.Wait{}, false
}
