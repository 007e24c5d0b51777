// Package monitor watches the gates over time: how long each has been unclean, when it fails, and when a soak is over.
package monitor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/lease"
	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/prometheus"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/catalog"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/process"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// syncedNamespaces bounds the fresh read before a gate passes, which takes those of the workloads that were moved last.
const syncedNamespaces = 8

// Monitor judges the gates of one run. It reads the record and never changes it.
type Monitor struct {
	Plan      *plan.Plan
	Record    *state.Record
	Cluster   *live.Watcher
	Nodes     *nodes.Cache
	Lock      *lease.Lock
	Waiter    *wait.Waiter
	Clock     *wallclock.Server
	Processes *process.Runner
	Queries   []*prometheus.Gate
	Emit      func(event.Data)
	// OnGone is told of a target that has been deleted, until the record lists it as gone.
	OnGone func(node string)
	// OnScaledDown is told of a workload that wants fewer replicas than the baseline counted.
	OnScaledDown func(*cluster.Workload)

	wave plan.Wave
	// opened says that an untaint wave has got as far as opening its nodes.
	opened    bool
	deadlines deadlines
	display   display
	probes    probes
}

// Verdict is one look at all the gates.
type Verdict struct {
	*gates.Report
	// Unknown says that the snapshot cannot be trusted, so that nothing may be concluded from it.
	Unknown bool
	// FailsAt is when the first gate fails if nothing changes, or zero.
	FailsAt time.Time
}

// Waits lists what the gates wait for.
func (v Verdict) Waits() []event.Wait {
	var waits []event.Wait
	for _, h := range v.Holds {
		reason := event.ReasonGate
		switch {
		case h.Unanswered:
			reason = event.ReasonAnswer
		case h.Gate == checks.GatePending:
			reason = event.ReasonPending
		case h.Gate == checks.GateWorkloads:
			reason = event.ReasonReplacement
		}
		if h.Awaits != "" {
			waits = append(waits, event.Wait{Reason: reason, Message: h.Awaits})
		}
	}
	return waits
}

// Holding reports whether the gate has a hold.
func (v Verdict) Holding(gate string) bool {
	return slices.ContainsFunc(v.Holds, func(h gates.Hold) bool { return h.Gate == gate })
}

// EnterWave says which wave is in progress.
func (m *Monitor) EnterWave(w plan.Wave) { m.wave, m.opened = w, false }

// Opened says that the wave's nodes are being given back, so that the pods which waited for them are now due.
func (m *Monitor) Opened() { m.opened = true }

// Judge looks at the gates and tells what changed. It returns an error when one has failed.
func (m *Monitor) Judge(round *wait.Round) (Verdict, error) {
	v := m.judgeBuiltIn()
	probed, unreadable := m.probes.holds(m.Plan.Gates.Timeout)
	v.Holds = append(v.Holds, probed...)

	timing := m.deadlines.observe(v.Holds, v.Unknown, round.Now)
	round.WakeAt(timing.next)
	v.FailsAt = timing.failsAt
	m.display.update(v, timing.failed, m.probes.names(), unreadable, m.Emit)
	if timing.failed != nil {
		return v, gateFailure(*timing.failed)
	}
	return v, nil
}

// judgeBuiltIn is unknown when the watches or the lock show that this process has lost touch.
func (m *Monitor) judgeBuiltIn() Verdict {
	err := m.Cluster.Err()
	if err == nil && !m.Lock.Valid() {
		err = errors.New("the lock has not been renewed")
	}
	if err != nil {
		return m.unknown(err)
	}
	v := Verdict{Report: m.Report()}
	for _, name := range v.Gone {
		m.OnGone(name)
	}
	for _, w := range v.ScaledDown {
		m.OnScaledDown(w)
	}
	return v
}

func (m *Monitor) unknown(err error) Verdict {
	return Verdict{Unknown: true, Report: &gates.Report{Pending: m.display.shown.Pending, Holds: []gates.Hold{{
		Problem: "the cluster cannot be seen: " + err.Error(), Awaits: wait.ForAPI(err).Message, Patience: max(m.Plan.Gates.Timeout, retry.MinTimeout),
	}}}}
}

// Report is what the built-in gates see in the snapshot, however old that is.
func (m *Monitor) Report() (report *gates.Report) {
	rec := m.Record
	in := gates.Input{
		Plan: m.Plan, Baseline: rec.Baseline, Targets: names.Without(rec.Targets, rec.Gone),
		Touched: rec.TouchedWorkloads(), Held: m.Nodes.Held(), Down: slices.Concat(rec.UnfinishedHooks(), rec.UnprovedNodes()),
		Hooked: rec.HookedNodes(), Rebooting: rec.RebootingNodes(), Now: m.Clock.Now(),
	}
	// A node that a failed hook left out stays excused when the run resumes, until its batch comes round again.
	untaints := m.wave.Action.Kind == plan.StepUntaint
	in.Out = in.Down
	if m.wave.Returns || untaints && !m.opened {
		in.Out = slices.Concat(in.Out, m.wave.Nodes)
	}
	if untaints && m.opened {
		in.Returned = names.Without(m.wave.Nodes, rec.Gone)
	}
	m.Cluster.View(func(snapshot *cluster.Snapshot) {
		in.Snapshot = snapshot
		report = gates.Judge(in)
	})
	return report
}

// RestartDeadline gives a workload its full time again: it cannot be blamed while the drain is still taking its pods.
func (m *Monitor) RestartDeadline(workload cluster.Ref) { m.deadlines.restart(workload) }

// Awaited is the part of the cluster that a wait in this wave depends on.
func (m *Monitor) Awaited() live.Scope {
	scope := m.scope()
	if m.wave.Action.Kind == plan.StepDrain {
		scope.PodsOn = m.wave.Nodes
	}
	return scope
}

// scope is the part of the cluster that the gates depend on.
func (m *Monitor) scope() live.Scope {
	scope := live.Scope{Pending: true, Nodes: true, NodeSelector: m.Plan.Nodes.Selector}
	if m.wave.Action.Kind == plan.StepUntaint {
		scope.PodsOn = m.wave.Nodes
	}
	for _, ref := range slices.Backward(m.Record.Touched) {
		if len(scope.PodsIn) < syncedNamespaces && !slices.Contains(scope.PodsIn, ref.Namespace) {
			scope.PodsIn = append(scope.PodsIn, ref.Namespace)
		}
	}
	return scope
}

// Until is wait.Waiter.Until while the plan's own gates are polled. They are not polled
// during a drain or a hook, which would trip the very alerts that they watch.
func (m *Monitor) Until(ctx context.Context, deadline time.Time, look func(*wait.Round) ([]event.Wait, error)) error {
	defer m.probes.start(ctx, m.Plan, m.Queries, m.Processes, m.Waiter.Wake)()
	return m.Waiter.Until(ctx, deadline, look)
}

const (
	maxPendingShown = 50
	// maxQuoted is how many of the cluster's events are remembered as told. A run of days sees any number.
	maxQuoted = 20_000
)

// display remembers what the operator has been told of the gates.
type display struct {
	shown  event.GatesChanged
	quoted map[event.ClusterEvent]bool
}

// update emits what is new. Of the plan's own gates, it is given the names of all, and of those that could not be read.
func (d *display) update(v Verdict, failed *gates.Hold, own, unreadable []string, emit func(event.Data)) {
	if d.quoted == nil || len(d.quoted) > maxQuoted {
		d.quoted = map[event.ClusterEvent]bool{}
	}
	for _, h := range v.Holds {
		for _, e := range h.Events {
			if quote := (event.ClusterEvent{Object: h.About.String(), Reason: e.Reason, Message: e.Message}); !d.quoted[quote] {
				d.quoted[quote] = true
				emit(quote)
			}
		}
	}

	now := event.GatesChanged{Pending: append([]checks.PendingPod{}, v.Pending[:min(len(v.Pending), maxPendingShown)]...)}
	for _, name := range append(catalog.Gates(), own...) {
		gate := checks.Gate{Name: name, State: checks.GateClean}
		first := slices.IndexFunc(v.Holds, func(h gates.Hold) bool { return h.Gate == name })
		switch {
		case failed != nil && failed.Gate == name:
			gate.State, gate.Detail = checks.GateFailed, failed.Problem
		case v.Unknown && !slices.Contains(own, name):
			gate.State, gate.Detail = checks.GateUnknown, v.Holds[0].Problem
		case slices.Contains(unreadable, name):
			gate.State, gate.Detail = checks.GateUnknown, v.Holds[first].Problem
		case first >= 0:
			gate.State, gate.Detail = checks.GateHolding, v.Holds[first].Problem
		}
		now.Gates = append(now.Gates, gate)
	}
	if !slices.Equal(now.Gates, d.shown.Gates) || !slices.Equal(now.Pending, d.shown.Pending) {
		d.shown = now
		emit(now)
	}
}

func gateFailure(h gates.Hold) error {
	headline := fmt.Sprintf("gate %q failed", h.Gate)
	if h.Gate == "" {
		headline = "the gates stayed unknown"
	}
	if h.Patience > 0 {
		headline += " after " + words.Duration(h.Patience)
	}
	lines := append([]string{headline + ": " + h.Problem}, h.Details...)
	for _, e := range h.Events {
		lines = append(lines, e.Reason+": "+e.Message)
	}
	return failure.Because(event.ReasonGate, lines...)
}
