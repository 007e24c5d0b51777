// Package monitor watches the gates over time: how long each has been unclean, when it fails, and when a soak is over.
package monitor

import (
	"context"
	"errors"
	"time"

	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/lease"
	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/prometheus"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/internal/process"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/plan"
)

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
	// OnAvailability is told at every look how the moved workloads with one replica stand.
	OnAvailability func(map[cluster.Ref]gates.Availability, time.Time)

	position  position
	deadlines deadlines
	display   display
	probes    probes
}

// EnterWave says which wave is in progress.
func (m *Monitor) EnterWave(w plan.Wave) { m.position = position{wave: w} }

// Opened says that the wave's nodes are being given back, so that the pods which waited for them are now due.
func (m *Monitor) Opened() { m.position.opened = true }

// Judge looks at the gates and tells what changed. It returns an error when one has failed.
func (m *Monitor) Judge(round *wait.Round) (Status, error) {
	status := m.judgeBuiltIn()
	probed, unreadable := m.probes.holds(m.Plan.Gates.Timeout)
	status.Holds = append(status.Holds, probed...)

	timing := m.deadlines.observe(status.Holds, status.Unknown, round.Now)
	round.WakeAt(timing.next)
	status.FailsAt = timing.failsAt
	m.display.update(status, timing.failed, m.probes.names(), unreadable, m.Emit)
	if timing.failed != nil {
		return status, gateFailure(*timing.failed)
	}
	return status, nil
}

// judgeBuiltIn is unknown when the watches or the lock show that this process has lost touch.
func (m *Monitor) judgeBuiltIn() Status {
	err := m.Cluster.Err()
	if err == nil && !m.Lock.Valid() {
		err = errors.New("the lock has not been renewed")
	}
	if err != nil {
		return m.unknown(err)
	}
	m.LookAtOnlyReplicas()
	status := Status{Judgement: m.Report()}
	for _, name := range status.Gone {
		m.OnGone(name)
	}
	for _, w := range status.ScaledDown {
		m.OnScaledDown(w)
	}
	return status
}

func (m *Monitor) unknown(err error) Status {
	return Status{Unknown: true, Judgement: &gates.Judgement{Pending: m.display.shown.Pending, Holds: []gates.Hold{{
		Problem: "the cluster cannot be seen: " + err.Error(), Awaits: wait.ForAPI(err).Message, Patience: max(m.Plan.Gates.Timeout, retry.MinTimeout),
	}}}}
}

// Report is what the built-in gates see in the snapshot, however old that is.
func (m *Monitor) Report() (report *gates.Judgement) {
	in := m.position.input(m.Plan, m.Record, m.Clock.Now())
	in.Held = m.Nodes.Held()
	m.Cluster.View(func(snapshot *cluster.Snapshot) {
		in.Snapshot = snapshot
		report = gates.Judge(in)
	})
	return report
}

// LookAtOnlyReplicas tells OnAvailability what the snapshot shows. Judge does so by itself.
func (m *Monitor) LookAtOnlyReplicas() {
	in := m.position.input(m.Plan, m.Record, m.Clock.Now())
	m.Cluster.View(func(snapshot *cluster.Snapshot) {
		in.Snapshot = snapshot
		m.OnAvailability(gates.OnlyReplicas(in, m.position.wave.Nodes), in.Now)
	})
}

// RestartDeadline gives a workload its full time again: it cannot be blamed while the drain is still taking its pods.
func (m *Monitor) RestartDeadline(workload cluster.Ref) { m.deadlines.restart(workload) }

// Awaited is the part of the cluster that a wait in this wave depends on.
func (m *Monitor) Awaited() live.Scope {
	scope := m.position.scope(m.Plan, m.Record.TouchedWorkloads())
	if m.position.wave.Action.Kind == plan.StepDrain {
		scope.PodsOn = m.position.wave.Nodes
	}
	return scope
}

// Until is wait.Waiter.Until while the plan's own gates are polled. They are not polled
// during a drain or a hook, which would trip the very alerts that they watch.
func (m *Monitor) Until(ctx context.Context, deadline time.Time, look func(*wait.Round) ([]event.Wait, error)) error {
	stop := m.probes.start(ctx, m.Plan, m.Queries, m.Processes, m.Waiter.Wake)
	defer stop()
	return m.Waiter.Until(ctx, deadline, look)
}
