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
	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/executor/internal/preflight"
	"github.com/taintctl/taintctl/executor/internal/rollback"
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
		var weakened []corev1.Taint
		changed, err := p.writer.apply(ctx, []string{name}, func(e *mark.Editor) *nodeedit.Conflict {
			if got := e.Revert(func(mark.Change) bool { return false }); got != nil {
				weakened = got
			}
			return nil
		}, func(*corev1.Node) NodeState { return state })
		if err != nil {
			return err
		}
		if !changed {
			p.emit(NodeChanged{Node: name, State: state})
		} else if len(weakened) > 0 {
			p.emit(Notice{Reason: ReasonSkipped, Message: name + ": " + rollback.Weakened(weakened[0])})
			p.record.AddToSkip(name, rollback.Weakened(weakened[0]))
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
	var again []string
	for _, w := range p.record.RemainingWaves(p.plan) {
		again = append(again, w.Nodes...)
	}
	if again = names.Only(p.record.LeftOut.Retried, again); len(again) == 0 {
		p.record.EndWaves(p.plan)
		return false
	}
	p.emit(Notice{Reason: ReasonSkipped, Message: "trying " + words.Some(again) + " again"})
	return true
}
