package nodeedit

import (
	"slices"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
)

// ScaleDownDisabled is the annotation that keeps Cluster Autoscaler from deleting a node.
const ScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

func protections() []mark.Slot {
	return []mark.Slot{{Field: mark.Annotation, Key: ScaleDownDisabled}, {Field: mark.Annotation, Key: cluster.DoNotDisrupt}}
}

func ofKarpenter(e *mark.Editor) bool {
	return e.Get(mark.Slot{Field: mark.Label, Key: cluster.NodePoolLabel}) != nil
}

// protect keeps autoscalers from deleting the node while it is empty.
func protect(e *mark.Editor) {
	e.Set(mark.Slot{Field: mark.Annotation, Key: ScaleDownDisabled}, new("true"))
	if ofKarpenter(e) {
		e.Set(mark.Slot{Field: mark.Annotation, Key: cluster.DoNotDisrupt}, new("true"))
	}
}

// Loan is a change that a drain makes, for a while, to a node that it does not hold.
type Loan struct{ Make, End Edit }

// Steering is the loan of the plan's steering taint.
func (ed Edits) Steering() Loan {
	taint := mark.SteeringTaint(ed.Plan.Name)
	return Loan{
		Make: func(e *mark.Editor) *Conflict {
			e.Locate(ed.StateNamespace)
			e.Set(mark.TaintSlot(taint), &taint.Value)
			return nil
		},
		End: func(e *mark.Editor) *Conflict {
			e.Set(mark.TaintSlot(taint), nil)
			return nil
		},
	}
}

// Protection is the loan that keeps a node which has come for a pod, while that pod is on its way.
func (ed Edits) Protection() Loan {
	return Loan{
		Make: func(e *mark.Editor) *Conflict {
			e.Locate(ed.StateNamespace)
			protect(e)
			return nil
		},
		End: func(e *mark.Editor) *Conflict {
			// A node that the run has shut is protected until its untaint.
			shut := slices.ContainsFunc(e.Net(), func(c mark.Change) bool { return c.After != nil && (c.Field == mark.Cordon || cluster.Hard(c.Effect)) })
			e.Revert(func(c mark.Change) bool { return shut || !slices.Contains(protections(), c.Slot) })
			return nil
		},
	}
}

// OnlyLoans reports whether the named plan has changed nothing else on the node. Such a node is not that plan's.
func OnlyLoans(m *mark.Mark, plan string) bool {
	net, loans := m.Net(), append(protections(), mark.TaintSlot(mark.SteeringTaint(plan)))
	return len(net) > 0 && !slices.ContainsFunc(net, func(c mark.Change) bool { return !slices.Contains(loans, c.Slot) })
}
