package executor

import (
	"slices"

	"github.com/taintctl/taintctl/plan"
)

// stepsOf lists the steps of those kinds, inside an each or not.
func stepsOf(steps []plan.Step, kinds ...plan.StepKind) []plan.Step {
	var found []plan.Step
	for _, s := range steps {
		if slices.Contains(kinds, s.Kind) {
			found = append(found, s)
		}
		found = append(found, stepsOf(s.Steps, kinds...)...)
	}
	return found
}

func hasStep(steps []plan.Step, kinds ...plan.StepKind) bool {
	return len(stepsOf(steps, kinds...)) > 0
}
