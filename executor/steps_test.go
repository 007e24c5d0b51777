package executor

import (
	"testing"

	"github.com/taintctl/taintctl/plan"
	"github.com/taintctl/taintctl/test/plantest"
)

func TestEveryKindOfStepCanBeRun(t *testing.T) {
	byKind := steps{}.byKind(nil, nil)
	for _, kind := range plantest.StepKinds(t) {
		// An each is never a wave: its steps are.
		if byKind[kind] == nil && kind != plan.StepEach {
			t.Errorf("%s has no step", kind)
		}
	}
}
