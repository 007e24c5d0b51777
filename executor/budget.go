package executor

import (
	"fmt"
	"slices"
	"time"

	"github.com/taintctl/taintctl/internal/cluster"
)

const (
	// askEvery is how often an eviction is tried while its budget seems to forbid it: the API server has the last word.
	askEvery = 5 * time.Second
	// askAnyway takes its place while the drain's own last eviction explains the budget's numbers.
	askAnyway = 30 * time.Second
)

// budgetUse is what a drain knows of a budget beyond what the watch shows.
type budgetUse struct {
	// version is the last one seen, and since when it was first seen or last asked against.
	version string
	since   time.Time
	// busy is when one of the drain's own moves was last seen to be using it.
	busy time.Time
	// spent says that an eviction was sent against this version, so its numbers are out of date.
	spent bool
}

// budgetWait holds an eviction back while the watch shows that it would be
// refused, or granted on numbers that are out of date. ready counts the replicas of the pod's workload.
// If the pod may go and there is a slot to send it in, the budget counts as spent.
func (m *mover) budgetWait(w *waiter, l *leaver, budgets []*cluster.Budget, ready int, slot bool) (Wait, bool) {
	if len(budgets) == 0 {
		// The watch may not show a new budget yet.
		if l.refusedBy != "" && w.now.Before(l.refusedAt.Add(askEvery)) && len(l.budgets) == 0 {
			return Wait{ReasonBudget, fmt.Sprintf("a budget to allow the eviction of pod %s: %s", l.pod.ID(), l.refusedBy)}, true
		}
		if slot {
			l.budgets = nil
		}
		return Wait{}, false
	}
	b := budgets[0]
	id := b.Ref()
	use := m.budgets[id]
	if use.version != b.ResourceVersion {
		use = budgetUse{version: b.ResourceVersion, since: w.now}
	}
	if ready < m.record.Baseline.ExpectedReady(l.workload) {
		use.busy = w.now
	}
	// Whether a pod that is not Ready may go takes more than the numbers to tell, so the API server is asked once for each version.
	allowed := len(budgets) == 1 && b.Observed && b.Allowed > m.uncounted(b) && !use.spent && !m.scalingDown(l.workload, ready, b)
	if !l.pod.Ready {
		allowed = len(l.budgets) == 0 || l.budgets[0].ResourceVersion != b.ResourceVersion
	}
	overdue := w.now.Sub(use.since) >= askEvery && (w.now.Sub(use.busy) >= askEvery || w.now.Sub(use.since) >= askAnyway)
	if (allowed || overdue) && slot {
		l.budgets = budgets
		use.since, use.spent = w.now, use.spent || l.pod.Ready
	}
	m.budgets[id] = use
	switch {
	case allowed || overdue:
		return Wait{}, false
	case len(budgets) > 1:
		return Wait{ReasonBudget, fmt.Sprintf("only one budget to select pod %s: %s and %s both do", l.pod.ID(), b.Name, budgets[1].Name)}, true
	case b.Observed && b.Allowed > 0 && l.refusedBy == "":
		return Wait{ReasonDrain, id.String() + " to catch up with its pods"}, true
	}
	return Wait{ReasonBudget, fmt.Sprintf("%s (%s) to allow an eviction: %d healthy, %d needed, %d allowed",
		id, b.Rule, b.Healthy, b.Desired, b.Allowed)}, true
}

// scalingDown reports whether the budget counts replicas that their owner is deleting. For that
// moment it allows more than it should, and the API server would grant all of it.
func (m *mover) scalingDown(w *cluster.Workload, ready int, b *cluster.Budget) bool {
	if !w.Replicated() || w.DesiredReplicas < 0 {
		return false
	}
	itsOwn := b.Expected <= max(w.DesiredReplicas, m.peak[w.Ref])
	return ready > w.DesiredReplicas || b.Healthy > b.Expected || itsOwn && ready <= b.Desired
}

// uncounted is how many of the evictions sent against the budget its numbers cannot include yet.
func (m *mover) uncounted(b *cluster.Budget) int {
	n := 0
	for _, l := range m.going {
		if len(l.budgets) > 0 && l.budgets[0].Ref() == b.Ref() && !slices.Contains(b.Disrupted, l.pod.Name) {
			n++
		}
	}
	return n
}

// refund forgets a try that never got as far as its budget.
func (m *mover) refund(l *leaver) {
	if len(l.budgets) > 0 {
		delete(m.budgets, l.budgets[0].Ref())
		l.budgets = nil
	}
}
