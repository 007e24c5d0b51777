package drain

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/wallclock"
)

// takeTurns queues behind other runs for the workloads that are left. Counts from before a turn may lack what another run did.
func (d *Drainer) takeTurns(ctx context.Context, holds []gates.Hold, paused bool) error {
	// With one turn gained, a pod goes on to queue for its next.
	for {
		wanted := d.Pods.turnsWanted(holds, d.Turns.Ahead(), paused)
		d.room.queued = d.room.wanted(d.Pods, wallclock.Now())
		if d.room.queued {
			wanted = append(wanted, roomKey)
		}
		gained, err := d.Turns.Want(ctx, wanted)
		for key := range d.Turns.Ahead() {
			d.Pods.contended[key] = true
		}
		if err != nil || !gained {
			return err
		}
		clear(d.synced)
	}
}

func (d *Drainer) waitsItsTurn(t *task) bool {
	ahead := d.Turns.Ahead()
	return ahead[turnKey(t.workload())] != "" || slices.ContainsFunc(t.shares, func(key string) bool { return ahead[key] != "" })
}

// turnKey names what runs take turns over: the workload, or the owner of single-replica siblings.
func turnKey(w *cluster.Workload) string {
	if w.OnlyReplicaOfOwner() {
		return w.Top.String()
	}
	return w.String()
}

// turns lists the keys of all that another run must leave alone while the pod moves.
func (t *task) turns() []string {
	if t.needsTurn {
		return append([]string{turnKey(t.workload())}, t.shares...)
	}
	return t.shares
}

// turnsUpTo leaves out the turns that sort after the first one that the pod waits for. Two runs could otherwise each hold one that the other needs.
func (t *task) turnsUpTo(ahead map[string]string) []string {
	keys := slices.Sorted(slices.Values(t.turns()))
	if i := slices.IndexFunc(keys, func(key string) bool { return ahead[key] != "" }); i >= 0 {
		return keys[:i+1]
	}
	return keys
}

// sharesOf returns the move's task.shares.
func (p *Pods) sharesOf(snapshot *cluster.Snapshot, m move.Move) (keys []string) {
	for _, svc := range p.servicesToKeep(snapshot, m) {
		keys = append(keys, svc.String())
	}
	if set := p.record.Baseline.MemberSetOf(m.Workload.Ref); set != nil && m.Method.Paced {
		keys = append(keys, set.Owner().String())
	}
	return keys
}

// turnsWanted lists the workloads that have a pod yet to leave, or that have yet to come back from one. A paused drain keeps only those that it has begun on.
func (p *Pods) turnsWanted(holds []gates.Hold, ahead map[string]string, paused bool) []string {
	inMotion, wanted := sets.New[cluster.Ref](), sets.New[string]()
	for _, h := range holds {
		inMotion.Insert(h.About)
	}
	for _, t := range p.present {
		if t.phase.begun() {
			inMotion.Insert(t.workload().Ref)
		} else if !paused {
			wanted.Insert(t.turnsUpTo(ahead)...)
		}
	}
	for _, t := range p.all {
		// A pod that has left unasked, as at its operator's hands, has yet to come back too.
		if inMotion.Has(t.workload().Ref) && (t.phase.begun() || !paused && !slices.Contains(p.present, t)) {
			wanted.Insert(t.turns()...)
		}
	}
	return sets.List(wanted)
}

// guarded reports whether the workload has a budget of its own that keeps a replica, which makes the API server do the counting.
func guarded(w *cluster.Workload, budgets []*cluster.Budget) bool {
	return len(budgets) == 1 && budgets[0].Desired > 0 && budgets[0].Expected == w.DesiredReplicas && w.MinReady == 0 && !w.Grouped
}
