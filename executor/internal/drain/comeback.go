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

// proofs has when pods were last shown to be able to come back.
type proofs map[proved]time.Time

// proved is the pods of one direct owner. A proof from while their webhooks were up says nothing of when one is down.
type proved struct {
	owner        cluster.Ref
	lacksWebhook bool
}

func provedBy(c candidate) proved { return proved{c.task.pod().Owner, c.lacksWebhook} }

// unproved lists the pods that would be the first of their owner's to be evicted with no replacement there, and that have no fresh proof.
// After that first one, the pace keeps a workload from losing more to a replacement that does not come. While a webhook that
// admits it is down, every pod needs a proof of its own, since a replacement that lacks its sidecar becomes Ready all the same.
func (p *Pods) unproved(due []candidate, now time.Time) []candidate {
	begun := map[cluster.Ref]bool{}
	for _, t := range p.all {
		begun[t.pod().Owner] = begun[t.pod().Owner] || t.phase.going() && !t.move.Method.HoldsRoom
	}
	var unproved []candidate
	for _, c := range due {
		t, owner := c.task, c.task.pod().Owner
		age := now.Sub(p.proofs[provedBy(c)])
		first := !t.move.Method.HoldsRoom && !begun[owner] && age > provedFor
		if t.move.Method.Asks() && (first || c.lacksWebhook && age > freshFor) {
			unproved = append(unproved, c)
		}
	}
	return unproved
}

// takeProofs notes the answer for the pods that were asked about. held has the pods that wait for a webhook, each with the cause.
func (p *Pods) takeProofs(asked []candidate, held map[*cluster.Pod]string, now time.Time) {
	for _, c := range asked {
		if cause, waits := held[c.task.pod()]; waits {
			p.tryAgain(c.task, errors.New(cause), now.Add(c.task.tries.delays.Next(nil)))
		} else {
			p.proofs[provedBy(c)] = now
		}
	}
}

// prove asks whether the pods can come back, and has the next round choose again. It fails if one cannot.
func (d *Drainer) prove(ctx context.Context, unproved []candidate) error {
	pods := make([]*cluster.Pod, len(unproved))
	for i, c := range unproved {
		pods[i] = c.task.pod()
	}
	held, err := d.CheckReturn(ctx, pods)
	if err != nil {
		return err
	}
	d.Pods.takeProofs(unproved, held, wallclock.Now())
	d.Waiter.Wake()
	return nil
}
