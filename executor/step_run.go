package executor

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/precheck"
	"github.com/taintctl/taintctl/executor/internal/drain"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/hook"
	"github.com/taintctl/taintctl/executor/internal/status"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/plan"
)

// runStep runs the step's command for each node of the wave, and waits for the nodes to be back.
func runStep(ctx context.Context, p *parts, w plan.Wave, _ bool) (bool, error) {
	runner := &hook.Runner{
		Plan: p.plan, Wave: w, API: p.writer.patcher.API, Nodes: p.nodes, Journal: p.journal, Monitor: p.monitor, Waiter: p.waiter, Processes: p.processes, Emit: p.emit,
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
	return runner.Run(ctx)
}

// beforeReboot is the last look before the nodes go down: they are empty, and the control plane can spare them.
func beforeReboot(ctx context.Context, p *parts, w plan.Wave, nodes []string) error {
	if w.Nodes = nodes; !w.Action.Reboot || len(nodes) == 0 {
		return nil
	}
	return p.waiter.Read(ctx, func() error {
		if err := drain.RequireEmpty(ctx, p.writer.patcher.API, p.cluster, p.plan, w.Action, nodes...); err != nil {
			return err
		}
		var findings []checks.Finding
		p.cluster.View(func(snapshot *cluster.Snapshot) { findings = precheck.Quorum(p.plan, snapshot, w) })
		return failure.Blocked(findings)
	})
}
