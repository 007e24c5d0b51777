package executor

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/taintctl/taintctl/executor/event"

	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// validate returns a copy of the plan that has been through the loader. A program may have built or
// changed it, and the promises rest on the loader's rules: only a drain writes NoExecute, for one.
func validate(p *plan.Plan) (*plan.Plan, error) {
	if p == nil {
		return nil, failure.Input(event.ReasonPlan, "there is no plan: load one with plan.Load or plan.Parse")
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
		return nil, failure.Input(event.ReasonPlan, lines...)
	}
	if err != nil {
		return nil, err
	}
	if lost := slices.Concat(altered("Steps", p.Steps, read.Steps), altered("Allow", p.Allow, read.Allow)); len(lost) > 0 {
		return nil, failure.Input(event.ReasonPlan, "the plan would not run as it is written: the loader reads back other values for "+words.Some(lost),
			"Leave zero what a step does not take, and set all that it does; or write the plan as YAML or JSON, and have plan.Parse fill in the defaults.")
	}
	read.Dir = cmp.Or(p.Dir, read.Dir)
	return read, nil
}

// altered names the fields that the loader dropped or filled in. Either would change in silence what is done to which nodes.
func altered[T plan.Step | plan.Waiver](path string, given, read []T) (fields []string) {
	for i := range given {
		before, after := reflect.ValueOf(given[i]), reflect.ValueOf(read[i])
		for field := range before.Type().Fields() {
			if !reflect.DeepEqual(before.FieldByIndex(field.Index).Interface(), after.FieldByIndex(field.Index).Interface()) {
				fields = append(fields, fmt.Sprintf("%s[%d].%s", path, i, field.Name))
			}
		}
	}
	return fields
}
