// Package drain moves the pods off the nodes of one wave, within their budgets and at their workloads' pace.
package drain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/monitor"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/internal/words"
)

// freshFor is how long the snapshot is trusted after it was compared with the API server.
const freshFor = 2 * time.Second

// ErrPaused is what Run returns when the operator has asked for a pause.
var ErrPaused = errors.New("paused")

// Drainer drains one wave.
type Drainer struct {
	Pods    *Pods
	Evictor *Evictor
	Cluster *live.Watcher
	Monitor *monitor.Monitor
	Waiter  *wait.Waiter
	Journal *state.Journal
	Turns   *state.Turns
	Loans   Loans
	// Check runs the pre-check on the pods that are on the nodes now, and Paused says whether to hold.
	Check  func() error
	Paused func() bool

	// synced has when each part of the snapshot was last compared with the API server.
	synced map[syncKey]time.Time
}

// syncKey is the pods of a namespace, or their owners.
type syncKey struct {
	namespace string
	owners    bool
}

// Run returns once the pods that must leave are gone, their volumes are detached and their
// replacements are Ready. After ErrPaused it may be called again. The caller must call Close.
func (d *Drainer) Run(ctx context.Context, deadline time.Time) error {
	wave := d.Pods.wave
	for waited := true; waited; {
		// The evictions start and end with a fresh list: a pod may have arrived at any time.
		if err := d.Waiter.Sync(ctx, live.Scope{PodsOn: wave.Nodes}); err != nil {
			return err
		}
		waited = false
		err := d.Waiter.Until(ctx, deadline, func(round *wait.Round) ([]event.Wait, error) {
			waits, err := d.reconcile(ctx, round)
			waited = waited || len(waits) > 0
			return waits, err
		})
		if wait.Expired(err) {
			err = wait.Explain(err, event.ReasonDrain, fmt.Sprintf("the drain of %s did not finish within %s", words.Some(wave.Nodes), words.Duration(wave.Action.Timeout)))
			d.Cluster.View(func(snapshot *cluster.Snapshot) { err = stuckAtTimeout(d.Pods, snapshot, err) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// List notes the pods that are on the nodes, and checks them, for a drain in which they may go without being asked.
func (d *Drainer) List(ctx context.Context) error {
	if err := d.Waiter.Sync(ctx, live.Scope{PodsOn: d.Pods.wave.Nodes}); err != nil {
		return err
	}
	return d.listPods(ctx)
}

// Close lets the requests in flight finish, so that they are counted.
func (d *Drainer) Close() {
	d.Evictor.sending.Wait()
	_ = d.takeReplies() // The drain has its result already.
	d.Turns.Release()
	d.Cluster.View(func(snapshot *cluster.Snapshot) { d.Journal.Log.NoteMoves(d.Pods.departures.moves(snapshot)) })
}

// reconcile looks at the nodes, sends the evictions that are due, and returns what is still awaited.
func (d *Drainer) reconcile(ctx context.Context, round *wait.Round) ([]event.Wait, error) {
	if err := d.takeReplies(); err != nil {
		return nil, err
	}
	if d.Paused() {
		return nil, ErrPaused
	}
	v, err := d.Monitor.Judge(round)
	if round.FailsAt = v.FailsAt; err != nil || v.Unknown || v.Holding(checks.GateNodes) {
		return v.Waits(), err
	}
	if err := d.listPods(ctx); err != nil {
		return nil, err
	}
	if err := d.takeTurns(ctx, v.Holds, false); err != nil {
		return nil, err
	}
	var next decision
	d.Cluster.View(func(snapshot *cluster.Snapshot) {
		next = choose(d.Pods, snapshot, outside{excused: v.Excused, ahead: d.Turns.Ahead(), skew: d.Monitor.Clock.Skew()}, round.Now)
		next.waits = append(next.waits, d.Pods.attachedVolumes(snapshot)...)
		err = cmp.Or(d.Pods.checkSurges(snapshot, round.Now), next.room.offTarget(d.Pods.wave.Action.To))
	})
	if err != nil {
		return nil, err
	}
	round.WakeAt(next.wakeAt)
	if err := d.Loans.apply(ctx, next); err != nil {
		return nil, err
	}
	if len(next.ask)+len(next.release) > 0 {
		d.Waiter.Wake()
	}
	if err := d.commit(ctx, next, round.Now); err != nil {
		next.waits = append(next.waits, wait.ForAPI(err))
	}
	// The gates were judged a moment before the pods were counted, so they have the last word.
	if len(next.waits) == 0 && len(v.Holds) == 0 {
		if v, err = d.Monitor.Judge(round); err != nil {
			return nil, err
		}
	}
	return mostUrgentFirst(append(next.waits, v.Waits()...)), nil
}

// WhilePaused keeps up with the pods that were sent on their way before a pause.
func (d *Drainer) WhilePaused(ctx context.Context) error {
	if err := d.takeReplies(); err != nil {
		return err
	}
	return d.takeTurns(ctx, d.Monitor.Report().Holds, true)
}

// takeReplies applies the answers to evictions and notes the pods that have gone. It returns the first refusal that trying again would not change. It also
// restarts the deadline of each workload that cannot be blamed yet, so it comes before every look at the gates, paused or not.
func (d *Drainer) takeReplies() (err error) {
	for _, r := range d.Evictor.takeReplies() {
		err = cmp.Or(err, d.Pods.takeReply(r, wallclock.Now()))
	}
	d.Cluster.View(func(snapshot *cluster.Snapshot) {
		d.Pods.dropDeparted(snapshot)
		for _, e := range d.Pods.present {
			// Its pod has yet to stop, or another run or its own update is moving the others.
			if e.sent() && !e.fate.Surge || d.Turns.Ahead()[turnKey(e.workload)] != "" || !e.sent() && snapshot.UpdateOf(e.workload).Active {
				d.Monitor.RestartDeadline(e.workload.Ref)
			}
		}
	})
	return err
}

// listPods brings the list of pods up to date. No pod is evicted before a check has covered it.
func (d *Drainer) listPods(ctx context.Context) error {
	var unchecked bool
	d.Cluster.View(func(snapshot *cluster.Snapshot) { unchecked = d.Pods.update(snapshot) })
	if !unchecked {
		return nil
	}
	if err := d.Check(); err != nil {
		return err
	}
	if len(d.Pods.present) > 0 {
		d.Journal.Record.NoteChange()
	}
	return d.Journal.Checkpoint(ctx)
}

// commit sends the moves that are due. If they rest on a snapshot that may be stale,
// it brings that up to date instead, and has the next round choose again.
func (d *Drainer) commit(ctx context.Context, next decision, now time.Time) error {
	d.Pods.remember(next)
	if stale := staleScope(next.due, d.synced, now); len(stale) > 0 {
		return d.sync(ctx, stale)
	}
	for _, m := range next.due {
		var started bool
		d.Cluster.View(func(snapshot *cluster.Snapshot) { started = d.Pods.start(snapshot, m, now) })
		if started {
			d.Evictor.send(ctx, m.eviction, d.Pods.began, d.Waiter.Wake)
		}
	}
	return nil
}

// staleScope returns what must be read afresh before these pods go: wherever only
// the snapshot stands between an eviction and an outage. A watch that has stalled
// may still show a replica that has died, or not yet the owner that makes pods replicas.
func staleScope(due []move, synced map[syncKey]time.Time, now time.Time) (stale []syncKey) {
	for _, m := range due {
		w, pod := m.eviction.workload, m.eviction.pod
		counted := w.Deleted || m.eviction.role == cluster.Replica && (w.DesiredReplicas != 1 || w.OnlyReplicaOfOwner())
		if key := (syncKey{pod.Namespace, w.Deleted}); counted && !guarded(w, m.budgets) && pod.Serving() && now.Sub(synced[key]) > freshFor {
			stale = append(stale, key)
		}
	}
	return stale
}

func (d *Drainer) sync(ctx context.Context, stale []syncKey) error {
	var scope live.Scope
	for _, key := range stale {
		if key.owners {
			scope.OwnersIn = append(scope.OwnersIn, key.namespace)
		} else {
			scope.PodsIn = append(scope.PodsIn, key.namespace)
		}
	}
	if err := d.Cluster.Sync(ctx, scope); err != nil {
		return err
	}
	if d.synced == nil {
		d.synced = map[syncKey]time.Time{}
	}
	for _, key := range stale {
		d.synced[key] = wallclock.Now()
	}
	d.Waiter.Wake()
	return nil
}

// mostUrgentFirst puts what may need the operator before what merely takes time, and drops repeats.
func mostUrgentFirst(waits []event.Wait) []event.Wait {
	order := []event.Reason{
		event.ReasonAPI, event.ReasonPending, event.ReasonNode, event.ReasonRoom, event.ReasonBudget, event.ReasonWebhook, event.ReasonTurn, event.ReasonUpdate, event.ReasonPace,
		event.ReasonReplacement, event.ReasonPodTime, event.ReasonTerminating, event.ReasonOrder, event.ReasonVolume, event.ReasonGate, event.ReasonDrain,
	}
	slices.SortFunc(waits, func(a, b event.Wait) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Reason), slices.Index(order, b.Reason)), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(waits)
}
