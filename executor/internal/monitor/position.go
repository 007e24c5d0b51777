package monitor

import (
	"slices"
	"time"

	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/live"
	"github.com/taintctl/taintctl/plan"
)

// syncedNamespaces bounds the fresh read before a gate passes, which takes those of the workloads that were moved last.
const syncedNamespaces = 8

// position is where a run stands. It decides which nodes the gates excuse, and what they must read.
type position struct {
	wave plan.Wave
	// opened says that an untaint wave has got as far as opening its nodes.
	opened bool
}

// input is the run as the gates are to see it, but for the snapshot and what the run holds on its nodes.
func (p position) input(own *plan.Plan, record *state.Record, now time.Time) gates.Input {
	in := gates.Input{
		Plan: own, Baseline: record.Baseline, Targets: names.Without(record.Targets, record.Gone),
		Touched: record.TouchedWorkloads(), Down: slices.Concat(record.UnfinishedHooks(), record.UnprovedNodes()),
		Hooked: record.HookedNodes(), Rebooting: record.RebootingNodes(), Now: now,
	}
	// A node that a failed hook left out stays excused when the run resumes, until its batch comes round again.
	in.Out = in.Down
	untaints := p.wave.Action.Kind == plan.StepUntaint
	if p.wave.Returns || untaints && !p.opened {
		in.Out = slices.Concat(in.Out, p.wave.Nodes)
	}
	if untaints && p.opened {
		in.Returned = names.Without(p.wave.Nodes, record.Gone)
	}
	return in
}

// scope is the part of the cluster that the gates depend on. moved has the workloads that the run has touched, in order.
func (p position) scope(own *plan.Plan, moved []cluster.Ref) live.Scope {
	scope := live.Scope{Pending: true, Nodes: true, NodeSelector: own.Nodes.Selector}
	if p.wave.Action.Kind == plan.StepUntaint {
		scope.PodsOn = p.wave.Nodes
	}
	for _, ref := range slices.Backward(moved) {
		if len(scope.PodsIn) < syncedNamespaces && !slices.Contains(scope.PodsIn, ref.Namespace) {
			scope.PodsIn = append(scope.PodsIn, ref.Namespace)
		}
	}
	return scope
}
