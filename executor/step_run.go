package executor

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks/precheck"
	"github.com/taintctl/taintctl/executor/internal/drain"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/hook"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/executor/internal/status"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// runStep runs the step's command for each node of the wave, and waits for the nodes to be back.
func runStep(ctx context.Context, p *parts, w plan.Wave, resumed bool) (bool, error) {
	if w.Action.TakesDown() && !resumed {
		if err := awaitSpared(ctx, p, w); err != nil {
			return false, err
		}
	}
	runner := &hook.Runner{
		Plan: p.plan, Wave: w, API: p.writer.patcher.API, Nodes: p.nodes, Journal: p.journal, Monitor: p.monitor, Waiter: p.waiter, Launcher: p.launcher, Emit: p.emit,
		BeforeStart: func(ctx context.Context, nodes []string) error { return beforeReboot(ctx, p, w, nodes) },
		Adopt: func(ctx context.Context, node *corev1.Node) error {
			p.record.Baseline.Identify(node)
			p.nodes.Identify(p.record.Baseline.UIDs)
			p.nodes.Remember(p.record.Run, node)
			return shutAgain(ctx, p, w, []string{node.Name})
		},
	}
	drained := nodesOf(p.wavesBefore(w), w.Nodes, plan.StepDrain)
	// A node that is back has the state that it had before its hook.
	runner.OnBack = func(node *corev1.Node) {
		back := NodeChanged{Node: node.Name, State: status.TaintState(p.plan, node), HookSucceeded: true}
		if back.State == NodeHard && slices.Contains(drained, node.Name) {
			back.State = NodeDrained
		}
		p.emit(back)
	}
	worked, err := runner.Run(ctx)
	if err != nil {
		p.record.NoteDestroyed(func(h *state.Hook) bool { return p.nodes.Get(h.Node) == nil })
	}
	return worked, err
}

// beforeReboot is the last look before the nodes go down: they are empty, and can be spared.
func beforeReboot(ctx context.Context, p *parts, w plan.Wave, nodes []string) error {
	if w.Nodes = nodes; !w.Action.TakesDown() || len(nodes) == 0 {
		return nil
	}
	return p.waiter.Read(ctx, func() error {
		if err := drain.RequireEmpty(ctx, p.writer.patcher.API, p.cluster, p.plan, w.Action, nodes...); err != nil {
			return err
		}
		return canSpare(ctx, p, w)
	})
}

// canSpare is a blocker if the control plane or a DaemonSet's budget cannot do without the wave's nodes now.
func canSpare(ctx context.Context, p *parts, w plan.Wave) (err error) {
	var inQuorum bool
	var elsewhere []string
	if p.cluster.View(func(snapshot *cluster.Snapshot) { inQuorum = precheck.InQuorum(snapshot, w.Nodes) }); inQuorum {
		if elsewhere, err = p.checker.Server.Claims.Rebooting(ctx); err != nil {
			return err
		}
	}
	p.cluster.View(func(snapshot *cluster.Snapshot) {
		err = failure.Blocked(precheck.BeforeReboot(p.plan, snapshot, w, elsewhere))
	})
	return err
}

// awaitSpared gives a pod that is restarting, or another run's reboot, until the gates' timeout. The last look then has the say.
func awaitSpared(ctx context.Context, p *parts, w plan.Wave) error {
	var next time.Time
	var obstacle error
	return p.waiter.Until(ctx, wallclock.Now().Add(p.plan.Gates.Timeout), func(round *wait.Round) ([]Wait, error) {
		if _, err := p.monitor.Judge(round); err != nil {
			return nil, err
		}
		if !round.Now.Before(next) {
			obstacle, next = canSpare(ctx, p, w), round.Now.Add(wait.Tick)
		}
		if obstacle == nil || round.Over() {
			return nil, nil
		}
		return []Wait{wait.For(ReasonLimit, "the reboot of %s to be safe: %v", words.Some(w.Nodes), obstacle)}, nil
	})
}
