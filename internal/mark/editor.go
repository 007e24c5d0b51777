package mark

import (
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Editor changes a copy of a node for one run, and keeps the mark in step.
type Editor struct {
	node    *corev1.Node
	plan    string
	mark    Mark
	run     Run
	changes []Change
	// relies says that the run has come to hold something that the node had already.
	relies bool
	// keepsReboot says that the mark stays for its reboot alone, since the plan has changed nothing on the node.
	keepsReboot bool
	// within names the plans for which this editor edits its own.
	within []string
}

// Edit starts from the node as it is. Of run, it takes the ID, the start and the wave.
func Edit(node *corev1.Node, plan string, run Run) (*Editor, error) {
	m, err := Read(node, plan)
	if err != nil {
		return nil, err
	}
	e := &Editor{plan: plan, run: Run{ID: run.ID, Started: run.Started, Wave: run.Wave, Purpose: Lasting}, node: &corev1.Node{
		ObjectMeta: *node.ObjectMeta.DeepCopy(), Spec: *node.Spec.DeepCopy(), Status: node.Status,
	}}
	if m != nil {
		e.mark = *m
	}
	e.mark.Format, e.keepsReboot = format, len(e.mark.Runs) == 0
	return e, nil
}

// Name is the node's.
func (e *Editor) Name() string { return e.node.Name }

// Get returns what the node now holds in the slot, or nil.
func (e *Editor) Get(slot Slot) *string { return slot.Get(e.node) }

// Set puts a value in the slot, or with nil empties it, and notes what was there.
func (e *Editor) Set(slot Slot, value *string) {
	before := e.Get(slot)
	if same(before, value) {
		return
	}
	// What another writer has since overwritten is theirs now, and no run may restore it.
	if e.overwritten(slot) {
		e.forgetSlot(slot)
	}
	change := Change{Slot: slot, Before: before, After: value}
	if before == nil && change.Closes() && !hasSlot(e.changes, slot) {
		e.endLapsedHolds(slot)
	}
	run := e.entry()
	run.Changes = fold(run.Changes, change)
	e.put(slot, value)
}

// entry returns this run's part of the mark, for a change in this wave.
func (e *Editor) entry() *Run {
	if e.mark.Run(e.run.ID) == nil {
		e.mark.Runs = append(e.mark.Runs, e.run)
	}
	run := e.mark.Run(e.run.ID)
	run.Wave = e.run.Wave
	return run
}

// Require notes that this run needs the slot to stay as it is, if another writer has filled it.
func (e *Editor) Require(slot Slot) {
	found := Change{Slot: slot, After: e.Get(slot)}
	if found.After == nil || slices.ContainsFunc(slices.Concat(e.mark.Net(), e.mark.Found()), func(c Change) bool { return c.Slot == slot && c.Stands(e.node) }) {
		return
	}
	run := e.entry()
	run.Found, e.relies = append(run.Found, found), true
}

// Relies reports whether this editor has had the run hold something that it did not have to write.
func (e *Editor) Relies() bool { return e.relies }

// Clear empties the slot for good: no rollback fills it again.
func (e *Editor) Clear(slot Slot) { e.put(slot, nil) }

// ExpectReboot notes that the node is about to go down, unless that has not happened by the deadline.
func (e *Editor) ExpectReboot(deadline time.Time) {
	e.mark.Reboot = &Reboot{BootID: e.node.Status.NodeInfo.BootID, Deadline: deadline.UTC().Truncate(time.Second)}
}

// CancelReboot takes that back.
func (e *Editor) CancelReboot() { e.mark.Reboot = nil }

func (e *Editor) overwritten(slot Slot) bool {
	run, change := e.mark.lastChange(slot)
	return run != nil && !change.Stands(e.node)
}

func (e *Editor) forgetSlot(slot Slot) {
	for i := range e.mark.Runs {
		e.mark.Runs[i].Changes = slices.DeleteFunc(e.mark.Runs[i].Changes, func(c Change) bool { return c.Slot == slot })
		e.mark.Runs[i].Found = slices.DeleteFunc(e.mark.Runs[i].Found, func(c Change) bool { return c.Slot == slot })
	}
}

func (e *Editor) put(slot Slot, value *string) {
	e.changes = fold(e.changes, Change{Slot: slot, Before: e.Get(slot), After: value})
	slot.put(e.node, value)
}

// Describe sets what the mark says about its plan: all of about but the format, the reboot and the runs.
func (e *Editor) Describe(about Mark) {
	about.Format, about.Reboot, about.Runs = format, e.mark.Reboot, e.mark.Runs
	e.mark = about
}

// ForMaintenance notes that this run's changes to the node are not meant to last. Otherwise they are.
func (e *Editor) ForMaintenance() { e.setPurpose(Maintenance) }

// EndMaintenance notes that the node is back in service, so what this run writes next is meant to last.
func (e *Editor) EndMaintenance() { e.setPurpose(Lasting) }

func (e *Editor) setPurpose(purpose Purpose) {
	e.run.Purpose = purpose
	if run := e.mark.Run(e.run.ID); run != nil {
		run.Purpose = purpose
	}
}

// MakeLasting notes that what the plan has written in the slots is meant to last, whichever of its runs wrote it.
// It does nothing while this run has the node out for maintenance.
func (e *Editor) MakeLasting(slots []Slot) {
	own := e.mark.Run(e.run.ID)
	if e.run.Purpose == Maintenance || own != nil && own.Purpose == Maintenance {
		return
	}
	for _, slot := range slots {
		run, change := e.mark.lastChange(slot)
		if run != nil && run.Purpose == Maintenance && change.After != nil {
			e.mark.makeLasting(run.ID, slots)
		}
	}
}

// AsCompanion notes that this run writes NoSchedule only to go with its NoExecute.
func (e *Editor) AsCompanion() {
	e.run.Companion = true
	if run := e.mark.Run(e.run.ID); run != nil {
		run.Companion = true
	}
}

// Locate says where the plan's record is, and leaves the rest of the description.
func (e *Editor) Locate(stateNamespace string) { e.mark.StateNamespace = stateNamespace }

// Lift removes what any run of the plan added, as a change of this run. The plan then holds the node no more.
func (e *Editor) Lift() {
	e.lift(e.mark.Net())
	e.letGo()
}

func (e *Editor) letGo() {
	e.mark.Reboot = nil
	for i := range e.mark.Runs {
		e.mark.Runs[i].Found = nil
	}
}

func (e *Editor) lift(changes []Change) {
	for _, c := range slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return c.Stands(e.node) }) {
		if overwritten := e.keepFromComingBack(c); overwritten {
			e.forgetSlot(c.Slot)
		}
	}
	net := slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return !c.Stands(e.node) })
	for _, c := range net {
		// A soft taint that made way for the plan's hard one comes back. One that the plan was asked to remove does not.
		madeWay := c.Effect == corev1.TaintEffectPreferNoSchedule && slices.ContainsFunc(net, func(hard Change) bool {
			return hard.Field == Taint && hard.Key == c.Key && hard.After != nil
		})
		if c.After == nil && !madeWay {
			continue
		}
		if handed := e.handOver(c); handed {
			e.forgetSlot(c.Slot)
			continue
		}
		e.Set(c.Slot, c.Before)
	}
}

// Net returns what all the plan's runs have changed on the node.
func (e *Editor) Net() []Change { return e.mark.Net() }

// Holds reports whether the plan has closed the node, or needs it closed.
func (e *Editor) Holds() bool {
	return slices.ContainsFunc(slices.Concat(e.Net(), e.mark.Found()), Change.Closes)
}

// Taints returns those that the node has now.
func (e *Editor) Taints() []corev1.Taint { return slices.Clone(e.node.Spec.Taints) }

// Revert undoes this run's changes that still stand, except those to keep.
// Writing NoExecute would delete the pods that arrived while it was off, so it
// comes back as NoSchedule: Revert returns the taints that this happened to.
func (e *Editor) Revert(keep func(Change) bool) (weakened []corev1.Taint) {
	run := e.mark.Run(e.run.ID)
	if run == nil {
		return nil
	}
	var kept []Change
	for _, c := range run.Changes {
		switch {
		case !c.Stands(e.node):
			e.keepFromComingBack(c)
		case keep(c):
			kept = append(kept, c)
		case c.Effect == corev1.TaintEffectNoExecute && c.Before != nil:
			weakened = append(weakened, corev1.Taint{Key: c.Key, Value: *c.Before, Effect: c.Effect})
			e.put(c.Slot, nil)
		default:
			if handed := e.handOver(c); !handed {
				e.put(c.Slot, c.Before)
			}
		}
	}
	for _, t := range weakened {
		if slot := (Slot{Field: Taint, Key: t.Key, Effect: corev1.TaintEffectNoSchedule}); e.Get(slot) == nil {
			e.put(slot, &t.Value)
		}
	}
	run.Changes = kept
	run.Found = slices.DeleteFunc(run.Found, func(c Change) bool { return !keep(c) })
	return weakened
}

// Forget drops the mark, which makes the node's state final.
func (e *Editor) Forget() { e.mark.Runs, e.mark.Reboot = nil, nil }

// Recall puts back a mark that was forgotten, unless the node has a newer one.
func (e *Editor) Recall(m Mark) {
	if len(e.mark.Runs) == 0 {
		e.mark = m
		e.mark.Runs = slices.Clone(m.Runs)
		for i, run := range m.Runs {
			e.mark.Runs[i].Changes, e.mark.Runs[i].Found = slices.Clone(run.Changes), slices.Clone(run.Found)
		}
		e.mark.migrate(e.plan, false)
	}
}

// Changes lists what this editor has changed, the mark aside.
func (e *Editor) Changes() []Change { return e.changes }

// Node returns the edited node with its mark, or without one if no change is left to tell of.
func (e *Editor) Node() *corev1.Node {
	e.mark.Runs = slices.DeleteFunc(e.mark.Runs, func(r Run) bool { return len(r.Changes)+len(r.Found) == 0 })
	var value *string
	if len(e.mark.Runs) > 0 || e.keepsReboot && e.mark.Reboot != nil {
		data, _ := json.Marshal(e.mark) // Only a year past 9999 could fail.
		value = new(string(data))
	}
	e.node.Annotations = putKey(e.node.Annotations, Prefix+e.plan, value)
	return e.node
}
