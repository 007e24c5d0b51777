package executor

import (
	"fmt"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
)

// choose returns the pods to move now, and what the others wait for. Each pod is
// judged alone, so a blocked workload holds up no other.
func (m *mover) choose(snapshot *cluster.Snapshot, w *waiter, excused map[cluster.Ref]int) (due []*leaver, waits []Wait) {
	ordinary := map[string]bool{}
	m.going = m.going[:0]
	for _, l := range m.order {
		if l.sent() && l.pod.Serving() {
			m.going = append(m.going, l)
		}
		ordinary[l.pod.Node] = ordinary[l.pod.Node] || !l.pod.Spec.Critical()
	}
	ready := map[cluster.Ref]int{}
	for _, l := range m.order {
		if _, ok := ready[l.workload.Ref]; !ok {
			ready[l.workload.Ref] = m.countReady(snapshot, l.workload)
		}
		wait, blocked := m.ownWait(snapshot, w, l)
		if !blocked && l.pod.Spec.Critical() && ordinary[l.pod.Node] {
			wait, blocked = Wait{ReasonDrain, "the other pods to leave " + l.pod.Node + " before the system-critical ones"}, true
		}
		if !blocked && !l.fate.Surge {
			budgets := snapshot.BudgetsOf(l.pod)
			wait, blocked = m.paceWait(l, ready[l.workload.Ref], excused[l.workload.Ref], len(budgets) > 0)
			// Where both hold the pod, the budget is the one that the operator can look up.
			if onBudget, held := m.budgetWait(w, l, budgets, ready[l.workload.Ref], !blocked && m.inFlight+len(due) < concurrency); held {
				wait, blocked = onBudget, true
			}
		}
		if !blocked {
			wait = l.askingWait()
		}
		if !blocked && m.inFlight+len(due) < concurrency {
			due = append(due, l)
			if l.pod.Serving() && !l.sent() {
				ready[l.workload.Ref]--
			}
		}
		waits = append(waits, wait)
	}
	return due, waits
}

// countReady leaves out the pods that were sent an eviction which the watch does not show yet.
func (m *mover) countReady(snapshot *cluster.Snapshot, w *cluster.Workload) int {
	ready := 0
	for _, pod := range snapshot.PodsOf(w.Ref) {
		if l := m.pods[pod.UID]; pod.Serving() && (l == nil || !l.sent()) {
			ready++
		}
	}
	m.peak[w.Ref] = max(m.peak[w.Ref], ready)
	return ready
}

func (l *leaver) askingWait() Wait {
	return Wait{ReasonDrain, "the API server to grant the moves off " + l.pod.Node}
}

func (l *leaver) goingWait() Wait {
	if l.fate.Surge {
		return Wait{ReasonReplacement, fmt.Sprintf("%s to start a new pod before it stops the one on %s", l.workload.Ref, l.pod.Node)}
	}
	return Wait{ReasonTerminating, fmt.Sprintf("pod %s to stop", l.pod.ID())}
}

// ownWait is what the pod waits for, whatever other pods do.
func (m *mover) ownWait(snapshot *cluster.Snapshot, w *waiter, l *leaver) (Wait, bool) {
	switch leaves := m.shutAt.Add(l.fate.After); {
	case l.pod.Terminating || l.accepted || l.inFlight:
		if node := snapshot.Node(l.pod.Node); l.pod.Terminating && node != nil && !cluster.Ready(node) {
			return Wait{ReasonTerminating, fmt.Sprintf(
				"pod %s to stop: node %s is not Ready, so its kubelet cannot confirm it, and taintctl never forces a delete", l.pod.ID(), node.Name)}, true
		}
		if !l.accepted && !l.pod.Terminating {
			return l.askingWait(), true
		}
		return l.goingWait(), true
	case l.fate.Completes:
		return Wait{ReasonPodTime, fmt.Sprintf("pod %s to finish, as its drain label asks", l.pod.ID())}, true
	case w.now.Before(leaves):
		w.wakeAt(leaves)
		return Wait{ReasonPodTime, fmt.Sprintf("pod %s to finish or use up its %s", l.pod.ID(), words.Duration(l.fate.After))}, true
	case w.now.Before(l.notBefore):
		w.wakeAt(l.notBefore)
		return Wait{ReasonAPI, fmt.Sprintf("another try at evicting pod %s: %v", l.pod.ID(), l.err)}, true
	}
	return Wait{}, false
}

// paceWait keeps a workload up where no budget does: it keeps one replica Ready
// and, without a budget, takes no more at once than its own rolling update would.
func (m *mover) paceWait(l *leaver, ready, excused int, budgeted bool) (Wait, bool) {
	w := l.workload
	if !w.Replicated() || !l.pod.Serving() {
		return Wait{}, false
	}
	if l.sent() {
		ready++ // An earlier try may have failed, and the pod must not wait for itself.
	}
	full := max(m.record.Baseline.ExpectedReady(w), m.peak[w.Ref])
	if w.DesiredReplicas >= 0 {
		full = min(full, w.DesiredReplicas)
	}
	if several := max(full, w.DesiredReplicas) > 1; several && ready <= 1 && waiver.For(m.plan, checks.LastReplica, w) == nil {
		return Wait{ReasonPace, fmt.Sprintf("another replica of %s to be Ready: %s is its last", w.Ref, l.pod.Name)}, true
	}
	// A StatefulSet makes no new pod while one is Pending, so none can be waited for.
	stalled := w.Kind == cluster.KindStatefulSet && excused > 0
	if !budgeted && !stalled && full-excused-ready >= w.MaxUnavailable {
		return Wait{ReasonPace, fmt.Sprintf("%s to be Ready again (%d of %d) before its next pod goes", w.Ref, ready, full)}, true
	}
	return Wait{}, false
}
