package mark

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Hold is a plan's cordon or hard taint, which keeps pods off a node.
type Hold struct {
	Plan string
	// Reason is the plan's description.
	Reason string
	// Purpose is Lasting if only lasting taints of the plan close the node.
	Purpose Purpose
}

// Holds lists, by name, the plans that keep the node closed.
func Holds(node *corev1.Node) []Hold {
	var holds []Hold
	for _, plan := range Plans(node) {
		if hold, closed := HoldOf(node, plan); closed {
			holds = append(holds, hold)
		}
	}
	return holds
}

// HoldOf reports whether the plan keeps the node closed. A mark that cannot be read holds nothing: whatever would edit it reports it.
func HoldOf(node *corev1.Node, plan string) (_ Hold, closed bool) {
	m, _ := Read(node, plan)
	closing := slices.DeleteFunc(m.Net(), func(c Change) bool { return !c.Closes() || !c.Stands(node) })
	if len(closing) == 0 {
		return Hold{}, false
	}
	hold := Hold{Plan: plan, Reason: m.Description, Purpose: Lasting}
	if slices.ContainsFunc(closing, func(c Change) bool { return !m.Lasts(c.Slot) }) {
		hold.Purpose = Maintenance
	}
	return hold, true
}

// Closes reports whether the change adds a cordon or a hard taint.
func (c Change) Closes() bool {
	hard := c.Effect == corev1.TaintEffectNoSchedule || c.Effect == corev1.TaintEffectNoExecute
	return c.After != nil && (c.Field == Cordon || hard)
}
