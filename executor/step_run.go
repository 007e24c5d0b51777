package executor

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/internal/drain"
	"github.com/taintctl/taintctl/executor/internal/hook"
	"github.com/taintctl/taintctl/executor/internal/status"
	"github.com/taintctl/taintctl/plan"
)

// runStep runs the step's command for each node of the wave, and waits for the nodes to be back.
func runStep(ctx context.Context, p *parts, w plan.Wave, _ bool) (bool, error) {
	runner := &hook.Runner{
		Plan: p.plan, Wave: w, Nodes: p.nodes, Journal: p.journal, Monitor: p.monitor, Waiter: p.waiter, Processes: p.processes, Emit: p.emit,
		BeforeStart: func(ctx context.Context, nodes []string) error {
			if !w.Action.Reboot {
				return nil
			}
			return p.waiter.Read(ctx, func() error {
				return drain.RequireEmpty(ctx, p.writer.patcher.API, p.cluster, p.plan, w.Action, nodes...)
			})
		},
	}
	earlier := p.plan.Waves(p.record.Targets)[:w.Index]
	// A node that is back has the state that it had before its hook.
	runner.OnBack = func(node *corev1.Node) {
		back := NodeChanged{Node: node.Name, State: status.TaintState(p.plan, node), HookSucceeded: true}
		drained := func(w plan.Wave) bool { return w.Action.Kind == plan.StepDrain && slices.Contains(w.Nodes, node.Name) }
		if back.State == NodeHard && slices.ContainsFunc(earlier, drained) {
			back.State = NodeDrained
		}
		p.emit(back)
	}
	return runner.Run(ctx)
}
