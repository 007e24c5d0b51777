package executor

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/precheck"
	"github.com/taintctl/taintctl/executor/internal/drain"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/hook"
	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/executor/internal/preflight"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// skipError ends a drain that can go on once these nodes are set aside.
type skipError struct {
	error
	nodes []checks.Skip
}

// asStuck makes a drain's failure a skipError, if its nodes' own pods are the cause and limits.maxSkipped allows it.
func asStuck(p *parts, w plan.Wave, err error) error {
	stuck := precheck.Stuck(failure.Findings(err), w.Nodes)
	if own, ok := errors.AsType[*drain.StuckError](err); ok {
		stuck = own.Nodes
	}
	nodes, most := preflight.Skippable(p.plan, p.record)
	if len(stuck) == 0 || len(stuck) > most || slices.ContainsFunc(stuck, func(s checks.Skip) bool { return !slices.Contains(nodes, s.Node) }) {
		return err
	}
	return &skipError{err, stuck}
}

// skipInWave sets some of the wave's nodes aside. The gates must still pass for the pods that have left them.
func skipInWave(ctx context.Context, p *parts, w plan.Wave, stuck []checks.Skip) error {
	if err := setAside(ctx, p, stuck); err != nil {
		return err
	}
	if w.Nodes = names.Without(w.Nodes, p.record.LeftOut.SkippedNodes()); len(w.Nodes) > 0 {
		return nil
	}
	p.monitor.EnterWave(w)
	return p.monitor.Soak(ctx, 0)
}

func setAside(ctx context.Context, p *parts, stuck []checks.Skip) error {
	p.record.Skip(stuck)
	var nodes []string
	for _, s := range stuck {
		nodes = append(nodes, s.Node)
		p.emit(Notice{Reason: ReasonSkipped, Message: s.Node + " is set aside: " + s.Cause})
	}
	return putBack(ctx, p, nodes, NodeSkipped)
}

// putBack undoes what this run has done to the nodes, and tells their new state.
func putBack(ctx context.Context, p *parts, nodes []string, state NodeState) error {
	for _, name := range nodes {
		changed, err := p.writer.apply(ctx, []string{name}, func(e *mark.Editor) *nodeedit.Conflict {
			e.Revert(func(mark.Change) bool { return false })
			return nil
		}, func(*corev1.Node) NodeState { return state })
		if err != nil {
			return err
		}
		if !changed {
			p.emit(NodeChanged{Node: name, State: state})
		}
	}
	return nil
}

// retrySkipped reports whether any node that was set aside is now worth another try. The run is then back at its first wave.
func retrySkipped(p *parts) bool {
	before := p.record.LeftOut.Skipped
	if !p.record.RetrySkipped() {
		return false
	}
	report := p.checker.PredictRest(p.record, precheck.Input{})
	// What blocks them now is no reason to undo the others.
	if p.record.Skip(report.Skipped); report.Verdict == checks.Blocked {
		p.record.Skip(before)
	}
	again := names.Without(p.record.LeftOut.Retried, p.record.LeftOut.SkippedNodes())
	if len(again) == 0 {
		p.record.EndWaves(p.plan)
		return false
	}
	p.emit(Notice{Reason: ReasonSkipped, Message: "trying " + words.Some(again) + " again"})
	return true
}

// askWhen returns those of the nodes that the each at this step is for.
func askWhen(ctx context.Context, p *parts, step int, nodes []string) ([]string, error) {
	each := p.plan.Steps[step]
	if each.When.Command == nil || len(nodes) == 0 {
		return nodes, nil
	}
	passed, err := hook.PassedOver(ctx, p.launcher, p.waiter, p.monitor, each.When, nodes)
	if err != nil || len(passed) == 0 {
		return nodes, err
	}
	// An earlier step may have tainted them, and the untaint that would lift that is not for them now.
	if slices.ContainsFunc(each.Steps, func(s plan.Step) bool { return s.Kind == plan.StepUntaint }) {
		if err := putBack(ctx, p, passed, NodePassedOver); err != nil {
			return nil, err
		}
	} else {
		for _, name := range passed {
			p.emit(NodeChanged{Node: name, State: NodePassedOver})
		}
	}
	p.record.PassOver(p.plan, step, passed)
	return names.Without(nodes, passed), nil
}
