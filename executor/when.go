package executor

import (
	"context"
	"slices"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/mark"

	"github.com/taintctl/taintctl/executor/internal/hook"
	"github.com/taintctl/taintctl/executor/internal/monitor"
	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/executor/internal/nodes"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/plan"
)

// whenAsker asks the when of an each which nodes it is for, and passes the others over.
type whenAsker struct {
	plan     *plan.Plan
	record   *state.Record
	nodes    *nodes.Cache
	waiter   *wait.Waiter
	monitor  *monitor.Monitor
	launcher hook.Launcher
	writer   *nodeWriter
}

// ask returns those of the nodes that the each at this step is for.
func (a whenAsker) ask(ctx context.Context, step int, nodes []string) ([]string, error) {
	when := a.plan.Steps[step].When
	asked := slices.DeleteFunc(slices.Clone(names.Without(nodes, a.record.Committed(step))), func(name string) bool { return !a.mayPassOver(name, step) })
	if when.Command == nil || len(asked) == 0 {
		return nodes, nil
	}
	passed, err := hook.PassedOver(ctx, a.launcher, a.waiter, a.monitor, when, asked)
	if err != nil || len(passed) == 0 {
		return nodes, err
	}
	a.record.PassOver(a.plan, step, passed)
	if untaintsFrom(a.plan, step) {
		return names.Without(nodes, passed), a.writer.putBack(ctx, passed, event.NodePassedOver)
	}
	for _, name := range passed {
		a.launcher.Emit(NodeChanged{Node: name, State: event.NodePassedOver})
	}
	return names.Without(nodes, passed), nil
}

// mayPassOver is false for a node that is gone, and for one that an earlier run has left closed and that only this each would open.
// That run's hook may have done enough to change the answer.
func (a whenAsker) mayPassOver(name string, step int) bool {
	node := a.nodes.Get(name)
	if node == nil {
		return false
	}
	hold, closed := mark.HoldOf(node, a.plan.Name)
	return !closed || hold.Purpose != mark.Maintenance || hold.Run == a.record.Run || !untaintsFrom(a.plan, step)
}

// finishPassingOver puts back the nodes that a process which was killed had just passed over.
func (a whenAsker) finishPassingOver(ctx context.Context) error {
	waves := a.record.Waves(a.plan)
	if a.record.Wave >= len(waves) {
		return nil
	}
	step := waves[a.record.Wave].Step
	if !untaintsFrom(a.plan, step) {
		return nil
	}
	return a.writer.putBack(ctx, a.record.PassedOverBy(a.plan, step), event.NodePassedOver)
}

// askOfSkipped passes over the skipped nodes that do not need the plan, if its first drain is for the when to decide.
func (a whenAsker) askOfSkipped(ctx context.Context) error {
	step := slices.IndexFunc(a.plan.Steps, func(s plan.Step) bool { return isOrHolds(s, plan.StepDrain, plan.StepRun) })
	if step < 0 || !untaintsFrom(a.plan, step) || a.record.LeftOut.Retrying() {
		return nil
	}
	_, err := a.ask(ctx, step, names.Without(a.record.LeftOut.SkippedNodes(), a.record.PassedOverBy(a.plan, step)))
	return err
}

// untaintsFrom reports whether this step or a later one has an untaint. A node that is passed over
// misses it, and so must be rid at once of what an earlier step has given it.
func untaintsFrom(p *plan.Plan, step int) bool {
	return slices.ContainsFunc(p.Steps[step:], func(s plan.Step) bool { return isOrHolds(s, plan.StepUntaint) })
}

// isOrHolds reports whether the step, or one inside it, is of one of the kinds.
func isOrHolds(step plan.Step, kinds ...plan.StepKind) bool {
	return slices.Contains(kinds, step.Kind) || slices.ContainsFunc(step.Steps, func(inner plan.Step) bool { return isOrHolds(inner, kinds...) })
}
