package executor

import (
	"context"
	"slices"

	"github.com/taintctl/taintctl/executor/internal/hook"
	"github.com/taintctl/taintctl/executor/internal/names"
	"github.com/taintctl/taintctl/plan"
)

// askWhen returns those of the nodes that the each at this step is for.
func askWhen(ctx context.Context, p *parts, step int, nodes []string) ([]string, error) {
	when := p.plan.Steps[step].When
	asked := slices.DeleteFunc(slices.Clone(names.Without(nodes, p.record.Committed(step))), func(name string) bool { return p.nodes.Get(name) == nil })
	if when.Command == nil || len(asked) == 0 {
		return nodes, nil
	}
	passed, err := hook.PassedOver(ctx, p.launcher, p.waiter, p.monitor, when, asked)
	if err != nil || len(passed) == 0 {
		return nodes, err
	}
	p.record.PassOver(p.plan, step, passed)
	if untaintsFrom(p.plan, step) {
		return names.Without(nodes, passed), putBack(ctx, p, passed, NodePassedOver)
	}
	for _, name := range passed {
		p.emit(NodeChanged{Node: name, State: NodePassedOver})
	}
	return names.Without(nodes, passed), nil
}

// untaintsFrom reports whether this step or a later one has an untaint. A node that is passed over
// misses it, and so must be rid at once of what an earlier step has given it.
func untaintsFrom(p *plan.Plan, step int) bool {
	return (&plan.Plan{Steps: p.Steps[step:]}).Has(plan.StepUntaint)
}

// finishPassingOver puts back the nodes that a process which was killed had just passed over.
func finishPassingOver(ctx context.Context, p *parts) error {
	waves := p.record.Waves(p.plan)
	if p.record.Wave >= len(waves) || !untaintsFrom(p.plan, waves[p.record.Wave].Step) {
		return nil
	}
	return putBack(ctx, p, p.record.PassedOverBy(p.plan, waves[p.record.Wave].Step), NodePassedOver)
}

// askWhenOfSkipped passes over the skipped nodes that do not need the plan, if its first drain is for the when to decide.
func askWhenOfSkipped(ctx context.Context, p *parts) error {
	step := slices.IndexFunc(p.plan.Steps, func(s plan.Step) bool {
		return (&plan.Plan{Steps: []plan.Step{s}}).Has(plan.StepDrain, plan.StepRun)
	})
	if step < 0 || !untaintsFrom(p.plan, step) || p.record.LeftOut.Retrying() {
		return nil
	}
	_, err := askWhen(ctx, p, step, names.Without(p.record.LeftOut.SkippedNodes(), p.record.PassedOverBy(p.plan, step)))
	return err
}
