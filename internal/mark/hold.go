package mark

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Hold is what one plan keeps a node closed by: a cordon or hard taints, which it wrote or found there.
type Hold struct {
	Plan string
	// Run is the earliest of the plan's runs that has a part in it, and Started is when that run began.
	Run     string
	Started time.Time
	// Reason is the plan's description.
	Reason string
	// Purpose is Lasting if only lasting taints of the plan close the node.
	Purpose Purpose
	// Slots has all that closes the node, and Needed the part of it that is for maintenance.
	Slots, Needed []Slot
}

// Reboot is noted just before a command starts that reboots or destroys the node. The command may outlive the process that started it.
type Reboot struct {
	// BootID is the node's before the command.
	BootID string `json:"bootID"`
	// Deadline is when the step's timeout ends.
	Deadline time.Time `json:"deadline"`
}

// RebootDue reports whether a command of the plan may yet take the node down, and until when.
func RebootDue(node *corev1.Node, plan string, now time.Time) (deadline time.Time, due bool) {
	m, _ := Read(node, plan)
	if m == nil || m.Reboot == nil || m.Reboot.BootID != node.Status.NodeInfo.BootID || !now.Before(m.Reboot.Deadline) {
		return time.Time{}, false
	}
	return m.Reboot.Deadline, true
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
	if m == nil {
		return Hold{}, false
	}
	hold := Hold{Plan: plan, Reason: m.Description, Purpose: Lasting}
	found := m.Found()
	for _, c := range slices.Concat(m.Net(), found) {
		if !c.Closes() || !c.Stands(node) || slices.Contains(hold.Slots, c.Slot) {
			continue
		}
		hold.Slots = append(hold.Slots, c.Slot)
		if !m.Lasts(c.Slot) || hasSlot(found, c.Slot) {
			hold.Purpose, hold.Needed = Maintenance, append(hold.Needed, c.Slot)
		}
	}
	if len(hold.Slots) == 0 {
		return Hold{}, false
	}
	for _, run := range slices.Backward(m.Runs) {
		if slices.ContainsFunc(slices.Concat(run.Changes, run.Found), func(c Change) bool { return c.Closes() && hold.isFor(c.Slot) }) {
			hold.Run, hold.Started = run.ID, run.Started
		}
	}
	return hold, true
}

// isFor reports whether the slot serves the hold's purpose.
func (h Hold) isFor(slot Slot) bool {
	return slices.Contains(h.Needed, slot) || h.Purpose == Lasting && slices.Contains(h.Slots, slot)
}

// OtherCordon reports whether the node has a cordon that no plan has set.
func OtherCordon(node *corev1.Node) bool {
	return node.Spec.Unschedulable && !slices.ContainsFunc(Plans(node), func(plan string) bool {
		m, _ := Read(node, plan)
		return slices.ContainsFunc(m.Net(), func(c Change) bool { return c.Field == Cordon && c.After != nil })
	})
}

// InForce reports whether the node still shows anything that the plan wrote or needs. A mark that cannot be read may.
func InForce(node *corev1.Node, plan string) bool {
	m, err := Read(node, plan)
	return err != nil || m != nil && m.inForce(node)
}

func (m *Mark) inForce(node *corev1.Node) bool {
	return slices.ContainsFunc(m.Runs, func(run Run) bool {
		return slices.ContainsFunc(slices.Concat(run.Changes, run.Found), func(c Change) bool { return c.Stands(node) })
	})
}

// Found returns what any of the runs has found in place, and needs. The mark may be nil.
func (m *Mark) Found() (found []Change) {
	if m == nil {
		return nil
	}
	for _, run := range m.Runs {
		found = append(found, run.Found...)
	}
	return found
}

func hasSlot(changes []Change, slot Slot) bool {
	return slices.ContainsFunc(changes, func(c Change) bool { return c.Slot == slot })
}

// Closes reports whether the change adds a cordon or a hard taint.
func (c Change) Closes() bool {
	hard := c.Effect == corev1.TaintEffectNoSchedule || c.Effect == corev1.TaintEffectNoExecute
	return c.After != nil && (c.Field == Cordon || hard)
}
