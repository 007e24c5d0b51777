package executor

import (
	"cmp"
	"errors"

	"github.com/taintctl/taintctl/plan"
)

// vetted returns a copy of the plan that has been through the loader. A program may have built or
// changed it, and the promises rest on the loader's rules: only a drain writes NoExecute, for one.
func vetted(p *plan.Plan) (*plan.Plan, error) {
	if p == nil {
		return nil, &InputError{because(ReasonPlan, "there is no plan: load one with plan.Load or plan.Parse")}
	}
	written, err := p.MarshalJSON()
	if err != nil {
		return nil, err
	}
	read, err := plan.Parse(p.Name, written)
	// Their positions are in a text that nobody has seen.
	if problems, ok := errors.AsType[plan.Problems](err); ok {
		lines := []string{"the plan is not valid"}
		for _, problem := range problems {
			lines = append(lines, problem.Message)
		}
		return nil, &InputError{because(ReasonPlan, lines...)}
	}
	if err != nil {
		return nil, err
	}
	read.Dir = cmp.Or(p.Dir, read.Dir)
	return read, nil
}
