package monitor

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"sync"
	"time"

	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/internal/prometheus"
	"github.com/taintctl/taintctl/internal/process"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

const (
	probeEvery   = 2 * time.Second
	probeTimeout = 30 * time.Second
)

// reading is what one of the plan's own gates said. The zero reading is clean.
type reading struct {
	problem string
	details []string
	// unknown says that it could not be read, and unanswered that it has not been yet.
	unknown, unanswered bool
}

// probe is one of the plan's own gates. Unlike the built-in ones, it can only be polled.
type probe struct {
	name string
	read func(context.Context) reading
	// turn keeps two readings from overlapping.
	turn sync.Mutex
	// last is guarded by probes.mu.
	last reading
}

// probes reads the plan's own gates.
type probes struct {
	mu     sync.Mutex
	all    []*probe
	active bool
}

// start polls the gates, and calls onReading after each reading, until the returned function is called.
func (p *probes) start(ctx context.Context, own *plan.Plan, queries []*prometheus.Gate, processes *process.Runner, onReading func()) (stop func()) {
	if p.all == nil {
		for _, gate := range own.Gates.Commands {
			p.all = append(p.all, &probe{name: gate.Name, read: commandProbe(gate, own, processes)})
		}
		for _, gate := range queries {
			p.all = append(p.all, &probe{name: gate.Name, read: prometheusProbe(gate)})
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	var polling sync.WaitGroup
	p.active = true
	for _, gate := range p.all {
		gate.last = reading{problem: "no answer yet", unanswered: true}
		polling.Go(func() {
			for ctx.Err() == nil {
				p.take(ctx, gate)
				onReading()
				wallclock.Sleep(ctx, probeEvery)
			}
		})
	}
	return func() {
		cancel()
		polling.Wait()
		p.active = false
	}
}

func (p *probes) take(ctx context.Context, gate *probe) {
	gate.turn.Lock()
	defer gate.turn.Unlock()
	attempt, cancel := context.WithTimeoutCause(ctx, probeTimeout, fmt.Errorf("no answer in %s", probeTimeout))
	defer cancel()
	got := gate.read(attempt)
	p.mu.Lock()
	defer p.mu.Unlock()
	gate.last = got
}

// readAgain takes a reading of every gate that is newer than the call.
func (p *probes) readAgain(ctx context.Context) {
	var reading sync.WaitGroup
	for _, gate := range p.all {
		reading.Go(func() { p.take(ctx, gate) })
	}
	reading.Wait()
}

func (p *probes) names() []string {
	var names []string
	for _, gate := range p.all {
		names = append(names, gate.name)
	}
	return names
}

// holds returns a hold for each gate that is not clean, and names those among them that could not be read.
func (p *probes) holds(patience time.Duration) (holds []gates.Hold, unknown []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, gate := range p.all {
		if !p.active || gate.last.problem == "" {
			continue
		}
		holds = append(holds, gates.Hold{
			Gate: gate.name, Problem: gate.last.problem, Details: gate.last.details, Patience: patience, Unanswered: gate.last.unanswered,
			Awaits: fmt.Sprintf("gate %q to be clean: %s", gate.name, gate.last.problem),
		})
		if gate.last.unknown {
			unknown = append(unknown, gate.name)
		}
	}
	return holds, unknown
}

func commandProbe(gate plan.CommandGate, p *plan.Plan, processes *process.Runner) func(context.Context) reading {
	command := process.Command{Argv: gate.Command, Dir: p.Dir, Env: []string{"TAINTCTL_PLAN=" + p.Name}}
	return func(ctx context.Context) reading {
		tail, err := processes.Run(ctx, command)
		if err == nil {
			return reading{}
		}
		exit, ran := errors.AsType[*exec.ExitError](err)
		return reading{problem: fmt.Sprintf("%s: %v", words.Shell(gate.Command...), err), details: tail, unknown: !ran || !exit.Exited()}
	}
}

// prometheusProbe is clean when the query returns no series, as an alerting rule is.
func prometheusProbe(gate *prometheus.Gate) func(context.Context) reading {
	return func(ctx context.Context) reading {
		series, err := gate.Read(ctx)
		switch {
		case err != nil:
			return reading{problem: "the query failed: " + err.Error(), unknown: true}
		case len(series) > 0:
			return reading{problem: "the query returns " + words.Some(series)}
		}
		return reading{}
	}
}
