package drain

import (
	"slices"
	"time"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
)

const (
	// askEvery is how often an eviction is tried while its budget seems to forbid it: the API server has the last word.
	askEvery = 5 * time.Second
	// askAnyway takes its place while the drain's own last eviction explains the budget's numbers.
	askAnyway = 30 * time.Second
	// settlesWithin is how long an eviction waits for a budget's controller that is about to write its status.
	settlesWithin = 400 * time.Millisecond
)

// budgetUse is what a drain knows of a PodDisruptionBudget beyond what the watch shows.
type budgetUse struct {
	// version is the last one seen, and since when it was first seen or last asked against.
	version string
	since   time.Time
	// busy is when one of the drain's own moves was last seen to be using it.
	busy time.Time
	// behind is when this version was first seen to lag behind its pods, or zero.
	behind time.Time
	// spent says that an eviction was sent against this version, so its numbers are out of date.
	spent bool
}

// after is the use once an eviction of the pod has been sent.
func (u budgetUse) after(pod *cluster.Pod, now time.Time) budgetUse {
	u.since, u.spent = now, u.spent || pod.Ready
	return u
}

// overdue reports whether it is time to ask the API server, whatever the watch shows.
func (u budgetUse) overdue(now time.Time) bool {
	return now.Sub(u.since) >= askEvery && (now.Sub(u.busy) >= askEvery || now.Sub(u.since) >= askAnyway)
}

// budgetWait holds an eviction back while the watch shows that it would be refused, or granted on numbers that are out of date.
func (c *chooser) budgetWait(next candidate) (event.Wait, bool) {
	t := next.task
	if !t.move.Method.UsesBudget {
		return event.Wait{}, false
	}
	if len(next.budgets) == 0 {
		// The watch may not show a new budget yet.
		refused := t.tries.refusedBy != "" && len(t.tries.budgets) == 0 && c.now.Before(t.tries.refusedAt.Add(askEvery))
		return wait.For(event.ReasonBudget, "a budget to allow the eviction of pod %s: %s", t.pod().ID(), t.tries.refusedBy), refused
	}
	b := next.budgets[0]
	use := c.use(b)
	allowed := len(next.budgets) == 1 && b.Observed && c.spares(b, t.workload()) && !use.spent && !c.scalingDown(b, t.workload())
	if !t.pod().Ready {
		// Whether a pod that is not Ready may go takes more than the numbers to tell, so the API server is asked once for each version.
		allowed = len(t.tries.budgets) == 0 || t.tries.budgets[0].ResourceVersion != b.ResourceVersion
	}
	settled := use.behind.Add(settlesWithin)
	switch {
	// The eviction writes the status too. If it loses that race, the API server sleeps for half a second before it tries again.
	// That of a pod which is withdrawn first writes none.
	case allowed && t.pod().Ready && t.move.EndpointDelay == 0 && c.now.Before(settled):
		c.wakeAt(settled)
		return wait.For(event.ReasonDrain, "%s to catch up with its pods", b.Ref()), true
	// A dry run reserves nothing, so the API server cannot have the last word while one is all that another pod has had.
	case allowed || use.overdue(c.now) && !c.withdrawingUnder(b):
		return event.Wait{}, false
	case len(next.budgets) > 1:
		return wait.For(event.ReasonBudget, "only one budget to select pod %s: %s and %s both do", t.pod().ID(), b.Name, next.budgets[1].Name), true
	case b.SyncFailure != "":
		return wait.For(event.ReasonBudget, "%s to allow an eviction: its controller cannot sync it: %s", b.Ref(), b.SyncFailure), true
	case b.Observed && b.Allowed > 0 && t.tries.refusedBy == "":
		return wait.For(event.ReasonDrain, "%s to catch up with its pods", b.Ref()), true
	}
	return budgetNumbers(b), true
}

func budgetNumbers(b *cluster.Budget) event.Wait {
	return wait.For(event.ReasonBudget, "%s (%s) to allow an eviction: %d healthy, %d needed, %d allowed", b.Ref(), b.Rule, b.Healthy, b.Desired, b.Allowed)
}

// observe notes what the snapshot shows of a budget of the workload.
func (c *chooser) observe(b *cluster.Budget, w *cluster.Workload) {
	use := c.out.memory.budgets[b.Ref()]
	if use.version != b.ResourceVersion {
		use = budgetUse{version: b.ResourceVersion, since: c.now}
	}
	if count := c.pacer.count(w); count.ready < count.Expected {
		use.busy = c.now
	}
	if use.behind.IsZero() && (len(b.Disrupted) > 0 || b.Healthy < c.pacer.count(w).ready) {
		use.behind = c.now
	}
	c.out.memory.budgets[b.Ref()] = use
}

// use is that of the budget once the moves that are due have been sent.
func (c *chooser) use(b *cluster.Budget) budgetUse {
	use := c.out.memory.budgets[b.Ref()]
	for _, next := range c.out.due {
		if next.step == leave && len(next.budgets) > 0 && next.budgets[0].Ref() == b.Ref() {
			use = use.after(next.task.pod(), c.now)
		}
	}
	return use
}

// scalingDown reports whether the budget counts replicas that their owner is deleting. For that
// moment it allows more than it should, and the API server would grant all of it.
func (c *chooser) scalingDown(b *cluster.Budget, w *cluster.Workload) bool {
	if !w.Replicated() || w.DesiredReplicas < 0 {
		return false
	}
	count := c.pacer.count(w)
	// No owner deletes a released pod.
	extra := count.released
	itsOwn := b.Expected <= max(w.DesiredReplicas+extra, c.out.memory.peak[w.Ref])
	return count.ready-extra > w.DesiredReplicas || extra == 0 && b.Healthy > b.Expected || itsOwn && count.ready <= b.Desired
}

// spares reports whether the budget allows a further eviction, beyond those that were sent and that its numbers cannot include yet.
// Nothing says whether they include a withdrawn pod, so the workload's own pods are then counted too.
func (c *chooser) spares(b *cluster.Budget, w *cluster.Workload) bool {
	serving, withdrawn := 0, 0
	for _, t := range c.uncounted(b) {
		if t.pod().Withdrawn() {
			withdrawn++
		} else {
			serving++
		}
	}
	return b.Allowed > serving+withdrawn || b.Allowed > serving && c.pacer.count(w).ready > b.Desired
}

// withdrawingUnder reports whether a pod of the budget is leaving its Services, or is about to.
func (c *chooser) withdrawingUnder(b *cluster.Budget) bool {
	return slices.ContainsFunc(c.uncounted(b), func(t *task) bool { return t.move.EndpointDelay > 0 && t.phase.inFlight() })
}

// uncounted lists the pods that were asked to leave under the budget, and that its status does not name.
func (c *chooser) uncounted(b *cluster.Budget) []*task {
	return slices.DeleteFunc(slices.Clone(c.going), func(t *task) bool {
		return len(t.tries.budgets) == 0 || t.tries.budgets[0].Ref() != b.Ref() || slices.Contains(b.Disrupted, t.pod().Name)
	})
}
