package mark

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Purpose says whether the taints and labels that a run wrote on a node are meant to stay.
type Purpose string

// The purposes.
const (
	Lasting     Purpose = "lasting"
	Maintenance Purpose = "maintenance"
)

// Lasts reports whether what the plan last wrote in the slot stays when the node is given back.
func (m *Mark) Lasts(slot Slot) bool {
	run, _ := m.lastChange(slot)
	return run != nil && run.Purpose == Lasting && slot.canLast()
}

// canLast is false for what only serves a drain, whatever the purpose of its plan.
func (s Slot) canLast() bool {
	switch s.Field {
	case Taint:
		return s.Key != corev1.TaintNodeOutOfService && !s.steers()
	case Label:
		return s.Key != corev1.LabelNodeExcludeBalancers
	case Cordon, Annotation:
	}
	return false
}

// lastChange returns the latest change of the slot and its run, which is nil if there is none.
func (m *Mark) lastChange(slot Slot) (*Run, Change) {
	for i, run := range slices.Backward(m.Runs) {
		for _, c := range run.Changes {
			if c.Slot == slot {
				return &m.Runs[i], c
			}
		}
	}
	return nil, Change{}
}
