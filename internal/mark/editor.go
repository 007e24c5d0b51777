package mark

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

// Editor changes a copy of a node for one run, and keeps the mark in step.
type Editor struct {
	node    *corev1.Node
	plan    string
	mark    Mark
	run     Run
	changes []Change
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
	e.mark.Format = format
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
	if e.mark.Run(e.run.ID) == nil {
		e.mark.Runs = append(e.mark.Runs, e.run)
	}
	run := e.mark.Run(e.run.ID)
	run.Wave = e.run.Wave
	run.Changes = fold(run.Changes, Change{Slot: slot, Before: before, After: value})
	e.put(slot, value)
}

func (e *Editor) overwritten(slot Slot) bool {
	run, change := e.mark.lastChange(slot)
	return run != nil && !change.Stands(e.node)
}

func (e *Editor) forgetSlot(slot Slot) {
	for i := range e.mark.Runs {
		e.mark.Runs[i].Changes = slices.DeleteFunc(e.mark.Runs[i].Changes, func(c Change) bool { return c.Slot == slot })
	}
}

func (e *Editor) put(slot Slot, value *string) {
	e.changes = fold(e.changes, Change{Slot: slot, Before: e.Get(slot), After: value})
	slot.put(e.node, value)
}

// Describe sets what the mark says about its plan: all of about but the format and the runs.
func (e *Editor) Describe(about Mark) {
	about.Format, about.Runs = format, e.mark.Runs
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

// Lift removes what any run of the plan added, as a change of this run.
func (e *Editor) Lift() { e.lift(e.mark.Net()) }

func (e *Editor) lift(changes []Change) {
	net := slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return !c.Stands(e.node) })
	for _, c := range net {
		// A soft taint that made way for the plan's hard one comes back. One that the plan was asked to remove does not.
		madeWay := c.Effect == corev1.TaintEffectPreferNoSchedule && slices.ContainsFunc(net, func(hard Change) bool {
			return hard.Field == Taint && hard.Key == c.Key && hard.After != nil
		})
		if c.After != nil || madeWay {
			e.Set(c.Slot, c.Before)
		}
	}
}

// LiftOther is Lift for another plan, and drops from that plan's mark what it lifts. With keepLasting it leaves the lasting changes.
// This run cannot undo it. A mark that cannot be read is left.
func (e *Editor) LiftOther(plan string, keepLasting bool) {
	other, err := Edit(e.node, plan, e.run)
	if err != nil || plan == e.plan {
		return
	}
	lifted := slices.DeleteFunc(other.Net(), func(c Change) bool { return keepLasting && other.mark.Lasts(c.Slot) })
	other.lift(lifted)
	for _, c := range lifted {
		other.forgetSlot(c.Slot)
	}
	if len(other.Net()) == 0 {
		other.Forget()
	}
	e.node = other.Node()
	for _, c := range other.changes {
		e.changes = fold(e.changes, c)
	}
}

// Net returns what all the plan's runs have changed on the node.
func (e *Editor) Net() []Change { return e.mark.Net() }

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
		case keep(c):
			kept = append(kept, c)
		case c.Effect == corev1.TaintEffectNoExecute && c.Before != nil:
			weakened = append(weakened, corev1.Taint{Key: c.Key, Value: *c.Before, Effect: c.Effect})
			e.put(c.Slot, nil)
		default:
			e.put(c.Slot, c.Before)
		}
	}
	for _, t := range weakened {
		if slot := (Slot{Field: Taint, Key: t.Key, Effect: corev1.TaintEffectNoSchedule}); e.Get(slot) == nil {
			e.put(slot, &t.Value)
		}
	}
	run.Changes = kept
	return weakened
}

// Forget drops the mark, which makes the node's state final.
func (e *Editor) Forget() { e.mark.Runs = nil }

// Recall puts back a mark that was forgotten, unless the node has a newer one.
func (e *Editor) Recall(m Mark) {
	if len(e.mark.Runs) == 0 {
		e.mark = m
		e.mark.Runs = slices.Clone(m.Runs)
		for i, run := range m.Runs {
			e.mark.Runs[i].Changes = slices.Clone(run.Changes)
		}
		e.mark.migrate(e.plan, false)
	}
}

// Changes lists what this editor has changed, the mark aside.
func (e *Editor) Changes() []Change { return e.changes }

// Node returns the edited node with its mark, or without one if no change is left to tell of.
func (e *Editor) Node() *corev1.Node {
	e.mark.Runs = slices.DeleteFunc(e.mark.Runs, func(r Run) bool { return len(r.Changes) == 0 })
	var value *string
	if len(e.mark.Runs) > 0 {
		data, _ := json.Marshal(e.mark) // Only a year past 9999 could fail.
		value = new(string(data))
	}
	e.node.Annotations = putKey(e.node.Annotations, Prefix+e.plan, value)
	return e.node
}

// Patch returns the JSON merge patch from one state of a node to another, or nil
// if they are the same. A patch replaces spec.taints whole, so it carries
// the resourceVersion of from: the API server refuses it if anyone wrote in between.
func Patch(from, to *corev1.Node) []byte {
	var patch struct {
		Metadata struct {
			ResourceVersion string             `json:"resourceVersion,omitempty"`
			Labels          map[string]*string `json:"labels,omitempty"`
			Annotations     map[string]*string `json:"annotations,omitempty"`
		} `json:"metadata"`
		Spec struct {
			Taints        *[]corev1.Taint `json:"taints,omitempty"`
			Unschedulable *bool           `json:"unschedulable,omitempty"`
		} `json:"spec,omitzero"`
	}
	meta, spec := &patch.Metadata, &patch.Spec
	meta.ResourceVersion = from.ResourceVersion
	meta.Labels = changedKeys(from.Labels, to.Labels)
	meta.Annotations = changedKeys(from.Annotations, to.Annotations)
	if !equality.Semantic.DeepEqual(from.Spec.Taints, to.Spec.Taints) {
		spec.Taints = &to.Spec.Taints
	}
	if from.Spec.Unschedulable != to.Spec.Unschedulable {
		spec.Unschedulable = &to.Spec.Unschedulable
	}
	if len(meta.Labels)+len(meta.Annotations) == 0 && spec.Taints == nil && spec.Unschedulable == nil {
		return nil
	}
	data, _ := json.Marshal(patch) // Its values came from JSON or protobuf.
	return data
}

// changedKeys maps a removed key to nil, which is how a merge patch deletes.
func changedKeys(from, to map[string]string) map[string]*string {
	changed := map[string]*string{}
	for key := range from {
		if _, ok := to[key]; !ok {
			changed[key] = nil
		}
	}
	for key, value := range to {
		if old, ok := from[key]; !ok || old != value {
			changed[key] = &value
		}
	}
	return changed
}
