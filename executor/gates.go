package executor

import (
	"errors"
	"slices"
	"time"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/plan"
)

const maxPendingShown = 50

// gateMemory is what the run remembers between two looks at the gates.
type gateMemory struct {
	// since is when each hold was first seen.
	since  map[holdKey]time.Time
	shown  GatesChanged
	quoted map[ClusterEvent]bool
	probes probes
}

type holdKey struct {
	gate  string
	about cluster.Ref
}

// verdict is one look at all the gates.
type verdict struct {
	*gates.Report
	// blind says that the snapshot cannot be trusted, so that nothing may be concluded from it.
	blind bool
	// due is when the first gate fails if nothing changes, or zero.
	due time.Time
}

func (v verdict) waits() []Wait {
	var waits []Wait
	for _, h := range v.Holds {
		reason := ReasonGate
		switch {
		case h.Unanswered:
			reason = ReasonAnswer
		case h.Gate == checks.GatePending:
			reason = ReasonPending
		case h.Gate == checks.GateWorkloads:
			reason = ReasonReplacement
		}
		if h.Awaits != "" {
			waits = append(waits, Wait{reason, h.Awaits})
		}
	}
	return waits
}

func (r *rollout) gateInput(snapshot *cluster.Snapshot) gates.Input {
	rec := r.record
	in := gates.Input{
		Plan: r.plan, Snapshot: snapshot, Baseline: rec.Baseline, Targets: without(rec.Targets, rec.Gone),
		Touched: rec.touched(), Held: r.written.holdings(), Down: rec.unfinishedHooks(),
	}
	// A node that a failed hook left out stays excused when the run resumes, until its batch comes round again.
	in.Out = in.Down
	if r.wave.Returns {
		in.Out = slices.Concat(in.Out, r.wave.Nodes)
	}
	if r.wave.Action.Kind == plan.StepUntaint {
		in.Returned = r.wave.Nodes
	}
	return in
}

// judge looks at the gates and tells what changed. It returns an error when one has failed.
func (r *rollout) judge(w *waiter) (verdict, error) {
	v := r.look()
	probed, unknown := r.gates.probes.holds(r.plan.Gates.Timeout)
	v.Holds = append(v.Holds, probed...)

	since := map[holdKey]time.Time{}
	if v.blind {
		// What held before has not been seen to clear.
		since = r.gates.since
	}
	if since == nil {
		since = map[holdKey]time.Time{}
	}
	var failed *gates.Hold
	for i, h := range v.Holds {
		key := holdKey{h.Gate, h.About}
		if since[key] = r.gates.since[key]; since[key].IsZero() {
			since[key] = w.now
		}
		due := since[key].Add(h.Patience)
		w.wakeAt(due)
		// A workload's clock that has only just started may be started again in the next round; see restartClock.
		provisional := !since[key].Before(w.now) && (h.Gate == checks.GateWorkloads || h.Gate == checks.GateEvents)
		if !provisional && (v.due.IsZero() || due.Before(v.due)) {
			v.due = due
		}
		if failed == nil && !w.now.Before(due) {
			failed = &v.Holds[i]
		}
	}
	r.gates.since = since

	r.quote(v.Holds)
	r.show(v, failed, unknown)
	if failed != nil {
		return v, gateFailure(*failed)
	}
	return v, nil
}

// look judges the built-in gates, unless the watches or the lock show that this process has lost touch.
func (r *rollout) look() verdict {
	err := r.live.Err()
	if err == nil && !r.lock.valid() {
		err = errors.New("the lock has not been renewed")
	}
	if err != nil {
		return r.blind(err)
	}
	var v verdict
	r.view(func(snapshot *cluster.Snapshot) { v.Report = gates.Judge(r.gateInput(snapshot)) })
	for _, name := range v.Gone {
		r.record.Gone = append(r.record.Gone, name)
		r.emit(NodeChanged{Node: name, State: NodeGone})
	}
	return v
}

func (r *rollout) blind(err error) verdict {
	return verdict{blind: true, Report: &gates.Report{Pending: r.gates.shown.Pending, Holds: []gates.Hold{{
		Problem: "the cluster cannot be seen: " + err.Error(), Awaits: awaitAPI(err).Message, Patience: r.api.patience,
	}}}}
}

// restartClock gives a workload its full time again: it cannot be blamed while the drain is still taking its pods.
func (g *gateMemory) restartClock(workload cluster.Ref) {
	delete(g.since, holdKey{checks.GateWorkloads, workload})
	delete(g.since, holdKey{checks.GateEvents, workload})
}
