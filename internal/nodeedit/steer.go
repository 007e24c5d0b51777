package nodeedit

import "github.com/taintctl/taintctl/internal/mark"

// Steer adds the named plan's steering taint, or removes it.
func Steer(plan, stateNamespace string, on bool) Edit {
	return func(e *mark.Editor) *Conflict {
		taint := mark.SteeringTaint(plan)
		if !on {
			e.Set(mark.TaintSlot(taint), nil)
			return nil
		}
		e.Locate(stateNamespace)
		e.Set(mark.TaintSlot(taint), &taint.Value)
		return nil
	}
}
