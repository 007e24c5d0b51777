package executor

import (
	"fmt"
	"time"

	"github.com/taintctl/taintctl/internal/cluster"
)

// budgetUse is what a drain knows of a budget beyond what the watch shows.
type budgetUse struct {
	// version is the last one seen, and since when it was first seen or last asked against.
	version string
	since   time.Time
	// spent says that an eviction was sent against this version, so its numbers are out of date.
	spent bool
}

// budgetWait holds an eviction back while the watch shows that it would be
// refused. If the pod may go and there is a slot to send it in, the budget counts as spent.
func (m *mover) budgetWait(w *waiter, l *leaver, budgets []*cluster.Budget, slot bool) (Wait, bool) {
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
	id := budgetID(b)
	use := m.budgets[id]
	if use.version != b.ResourceVersion {
		use = budgetUse{version: b.ResourceVersion, since: w.now}
	}
	// Whether a pod that is not Ready may go takes more than the numbers to tell, so the API server is asked once for each version.
	allowed := len(budgets) == 1 && b.Observed && b.Allowed > 0 && !use.spent
	if !l.pod.Ready {
		allowed = len(l.budgets) == 0 || l.budgets[0].ResourceVersion != b.ResourceVersion
	}
	overdue := !w.now.Before(use.since.Add(askEvery))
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
	case use.spent && b.Allowed > 0 && l.refusedBy == "":
		return Wait{ReasonDrain, "PodDisruptionBudget " + id + " to count the last eviction"}, true
	}
	return Wait{ReasonBudget, fmt.Sprintf("PodDisruptionBudget %s (%s) to allow an eviction: %d healthy, %d needed, %d allowed",
		id, b.Rule, b.Healthy, b.Desired, b.Allowed)}, true
}

// refund forgets a try that never got as far as its budget.
func (m *mover) refund(l *leaver) {
	if len(l.budgets) > 0 {
		delete(m.budgets, budgetID(l.budgets[0]))
		l.budgets = nil
	}
}

func budgetID(b *cluster.Budget) string { return b.Namespace + "/" + b.Name }
