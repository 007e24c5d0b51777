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

// makeLasting has the run's changes of these slots last. A purpose is stored for a whole run,
// so if it wrote other taints or labels too, those go into an entry of their own.
func (m *Mark) makeLasting(id string, slots []Slot) {
	at := slices.IndexFunc(m.Runs, func(r Run) bool { return r.ID == id })
	lasting, rest := m.Runs[at], m.Runs[at]
	lasting.Purpose, lasting.Changes = Lasting, nil
	rest.ID, rest.Changes = id+"-maintenance", nil
	for _, c := range m.Runs[at].Changes {
		if c.canLast() && c.After != nil && !slices.Contains(slots, c.Slot) {
			rest.Changes = append(rest.Changes, c)
		} else {
			lasting.Changes = append(lasting.Changes, c)
		}
	}
	m.Runs[at] = lasting
	if len(rest.Changes) > 0 {
		m.Runs = slices.Insert(m.Runs, at, rest)
	}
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
