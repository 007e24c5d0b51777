package drain

import (
	"context"
	"errors"
	"time"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/wallclock"
)

// provedFor is how long the evidence that a pod can come back counts as fresh.
const provedFor = 30 * time.Second

// proofs has, by direct owner, when its pods were last shown to be able to come back.
type proofs map[cluster.Ref]time.Time

// unproved lists the pods that would be the first of their owner's to be evicted with no replacement there, and that have no fresh proof.
// After that first one, the pace keeps a workload from losing more to a replacement that does not come.
func (p *Pods) unproved(due []candidate, now time.Time) []*task {
	begun := map[cluster.Ref]bool{}
	for _, t := range p.all {
		begun[t.pod().Owner] = begun[t.pod().Owner] || t.phase.going() && !t.move.Method.HoldsRoom
	}
	var tasks []*task
	for _, c := range due {
		t, owner := c.task, c.task.pod().Owner
		if t.move.Method.Asks() && !t.move.Method.HoldsRoom && !begun[owner] && now.Sub(p.proofs[owner]) > provedFor {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

// takeProofs notes the answer for the tasks. held has the pods that wait for a webhook, each with the cause.
func (p *Pods) takeProofs(tasks []*task, held map[*cluster.Pod]string, now time.Time) {
	for _, t := range tasks {
		if cause, waits := held[t.pod()]; waits {
			p.tryAgain(t, errors.New(cause), now.Add(t.tries.delays.Next(nil)))
		} else {
			p.proofs[t.pod().Owner] = now
		}
	}
}

// prove asks whether the pods can come back, and has the next round choose again. It fails if one cannot.
func (d *Drainer) prove(ctx context.Context, tasks []*task) error {
	pods := make([]*cluster.Pod, len(tasks))
	for i, t := range tasks {
		pods[i] = t.pod()
	}
	held, err := d.CheckReturn(ctx, pods)
	if err != nil {
		return err
	}
	d.Pods.takeProofs(tasks, held, wallclock.Now())
	d.Waiter.Wake()
	return nil
}
