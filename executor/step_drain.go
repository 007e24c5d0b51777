package executor

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/precheck"
	"github.com/taintctl/taintctl/executor/internal/drain"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/wallclock"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// drainStep closes the wave's nodes to new pods, moves the pods off them, and writes NoExecute last.
func drainStep(ctx context.Context, p *parts, w plan.Wave, resumed bool) (bool, error) {
	// Pods that are evicted now should not land where they would be evicted again.
	softTainted, err := p.writer.apply(ctx, w.Upcoming, p.edits.Upcoming(w), taintState(p.plan))
	if err != nil {
		return false, err
	}
	closed, err := p.writer.apply(ctx, w.Nodes, p.edits.CordonAndTaint(w), taintState(p.plan))
	if hold := w.Action.ExcludeFromLoadBalancers; err == nil && hold != nil && len(w.Nodes) > 0 && (closed || resumed) {
		err = p.pauser.pauseFor(ctx, *hold, wait.For(ReasonLoadBalancer, "load balancers to stop sending to %s", words.Some(w.Nodes)))
	}
	if err != nil {
		return false, err
	}

	pods := drain.NewPods(p.plan, w, p.record, resumed, wallclock.Now(), p.emit)
	if err := cmp.Or(movePods(ctx, p, w, pods), p.loans.End(context.WithoutCancel(ctx), w.Action.ScaleUp)); err != nil {
		return false, asStuck(p, w, err)
	}

	noExecuteSet := false
	if w.Action.Effect == corev1.TaintEffectNoExecute {
		// Every attempt to write it, however late, first lists the node's pods afresh.
		requireEmpty := func(ctx context.Context, node *corev1.Node) error {
			return drain.RequireEmpty(ctx, p.writer.patcher.API, p.cluster, p.plan, w.Action, node.Name)
		}
		if noExecuteSet, err = p.writer.apply(ctx, w.Nodes, p.edits.Taint(w.Action.Effect), taintState(p.plan), requireEmpty); err != nil {
			return false, err
		}
	}
	for _, name := range names.Without(w.Nodes, p.record.Gone) {
		p.emit(NodeChanged{Node: name, State: NodeDrained})
	}
	return softTainted || closed || noExecuteSet || pods.Any() || w.Action.OutOfService, nil
}

// movePods runs the drain. The time that the operator keeps it paused does not count against its timeout.
func movePods(ctx context.Context, p *parts, w plan.Wave, pods *drain.Pods) error {
	drainer := &drain.Drainer{
		Pods: pods, Cluster: p.cluster, Monitor: p.monitor, Waiter: p.waiter, Journal: p.journal, Paused: p.pauser.request.on,
		Loans:   p.loans,
		Turns:   state.NewTurns(p.journal, wallclock.Now),
		Evictor: &drain.Evictor{API: p.writer.patcher.API, Retry: p.writer.patcher.Retry, Lock: p.journal.Lock},
		Check: func() error {
			// What is left out here is what the drain can wait for, and the window, which lets a wave finish.
			report := p.checker.Predict(p.record, precheck.Input{Waves: []plan.Wave{w}, Evicting: true})
			return failure.Blocked(report.Findings, checks.BudgetBlocks, checks.BudgetOverlap, checks.LastReplica, checks.RevisionChange, checks.OutsideWindow)
		},
	}
	defer drainer.Close()
	if w.Action.OutOfService {
		if err := declareOutOfService(ctx, p, w, drainer); err != nil {
			return err
		}
	}
	for deadline := wallclock.Now().Add(w.Action.Timeout); ; {
		if err := drainer.Run(ctx, deadline); !errors.Is(err, drain.ErrPaused) {
			return err
		}
		pausedAt := wallclock.Now()
		if err := p.pauser.awaitOperator(ctx, pauseTimeout, func() error { return drainer.WhilePaused(ctx) }); err != nil {
			return err
		}
		deadline = deadline.Add(wallclock.Now().Sub(pausedAt).Round(time.Second))
	}
}

// declareOutOfService writes the taint that has Kubernetes delete the pods. Every attempt first makes sure that the node is still off.
func declareOutOfService(ctx context.Context, p *parts, w plan.Wave, drainer *drain.Drainer) error {
	if err := drainer.List(ctx); err != nil {
		return err
	}
	// A node that has had its hook was emptied before, and its machine may be on again.
	_, err := p.writer.apply(ctx, names.Without(w.Nodes, p.record.HookedNodes()), nodeedit.OutOfService, taintState(p.plan), func(ctx context.Context, node *corev1.Node) error {
		findings, err := nodes.CheckOff(ctx, p.writer.patcher.API, node, p.clock.Now())
		return cmp.Or(err, failure.Blocked(findings))
	})
	return err
}
