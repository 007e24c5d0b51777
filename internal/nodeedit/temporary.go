package nodeedit

import (
	"slices"

	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/mark"
)

func protections() []mark.Slot {
	return []mark.Slot{{Field: mark.Annotation, Key: conventions.ScaleDownDisabled}, {Field: mark.Annotation, Key: conventions.DoNotDisrupt}}
}

func ofKarpenter(e *mark.Editor) bool {
	return e.Get(mark.Slot{Field: mark.Label, Key: conventions.NodePoolLabel}) != nil
}

// protect keeps autoscalers from deleting the node while it is empty.
func protect(e *mark.Editor) {
	e.Set(mark.Slot{Field: mark.Annotation, Key: conventions.ScaleDownDisabled}, new("true"))
	if ofKarpenter(e) {
		e.Set(mark.Slot{Field: mark.Annotation, Key: conventions.DoNotDisrupt}, new("true"))
	}
}

// Temporary is a change that a drain makes, for a while, to a node that it does not hold.
type Temporary struct{ Make, End Edit }

// Steering puts the plan's steering taint on a node.
func Steering(plan, stateNamespace string) Temporary {
	taint := mark.SteeringTaint(plan)
	return Temporary{
		Make: func(e *mark.Editor) *Conflict {
			e.Locate(stateNamespace)
			e.Set(mark.TaintSlot(taint), &taint.Value)
			return nil
		},
		End: func(e *mark.Editor) *Conflict {
			e.Set(mark.TaintSlot(taint), nil)
			return nil
		},
	}
}

// Protection keeps a node which has come for a pod, while that pod is on its way.
func Protection(stateNamespace string) Temporary {
	return Temporary{
		Make: func(e *mark.Editor) *Conflict {
			e.Locate(stateNamespace)
			protect(e)
			return nil
		},
		End: func(e *mark.Editor) *Conflict {
			// A node that the run has closed is protected until its untaint.
			closed := slices.ContainsFunc(e.Net(), mark.Change.Closes)
			e.Revert(func(c mark.Change) bool { return closed || !slices.Contains(protections(), c.Slot) })
			return nil
		},
	}
}

// OnlyTemporary reports whether the named plan has changed nothing else on the node. Such a node is not that plan's.
func OnlyTemporary(m *mark.Mark, plan string) bool {
	net, temporary := m.Net(), append(protections(), mark.TaintSlot(mark.SteeringTaint(plan)))
	return len(net) > 0 && !slices.ContainsFunc(net, func(c mark.Change) bool { return !slices.Contains(temporary, c.Slot) })
}
