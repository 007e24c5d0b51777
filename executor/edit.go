package executor

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/plan"
)

const (
	soft      = corev1.TaintEffectPreferNoSchedule
	hard      = corev1.TaintEffectNoSchedule
	noExecute = corev1.TaintEffectNoExecute

	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
)

// edit says what a node should be like, not what to do to it. It is applied
// afresh after every conflict, and changes nothing if the work is already there.
type edit func(*mark.Editor) error

// editor makes the edits of one plan.
type editor struct {
	plan           *plan.Plan
	stateNamespace string
}

// taint adds the plan's taints and labels. It never weakens a taint, and swaps
// soft for hard in one patch, because a pod can slip through any gap.
func (ed editor) taint(effect corev1.TaintEffect) edit {
	p := ed.plan
	return func(e *mark.Editor) error {
		e.Describe(mark.Mark{Description: p.Description, Owner: p.Owner, ReviewBy: p.ReviewBy, StateNamespace: ed.stateNamespace})
		for _, t := range p.Taints {
			has := map[corev1.TaintEffect]bool{}
			for _, effect := range []corev1.TaintEffect{soft, hard, noExecute} {
				value := e.Get(mark.TaintSlot(t.With(effect)))
				if has[effect] = value != nil; has[effect] && *value != t.Value {
					return conflictOn(e, checks.TaintConflict, "taint", t.Key, *value)
				}
			}
			if effect == soft && (has[hard] || has[noExecute]) {
				continue
			}
			if effect != soft {
				e.Set(mark.TaintSlot(t.With(soft)), nil)
				e.Set(mark.TaintSlot(t.With(hard)), &t.Value)
			}
			e.Set(mark.TaintSlot(t.With(effect)), &t.Value)
		}
		for _, key := range slices.Sorted(maps.Keys(p.Labels)) {
			slot := mark.Slot{Field: mark.Label, Key: key}
			if value := e.Get(slot); value != nil && *value != p.Labels[key] {
				return conflictOn(e, checks.LabelConflict, "label", key, *value)
			}
			e.Set(slot, new(p.Labels[key]))
		}
		return nil
	}
}

func conflictOn(e *mark.Editor, code checks.Code, what, key, value string) error {
	return blockedBy(checks.Finding{
		Code: code, Severity: checks.Blocker, Nodes: []string{e.Name()},
		Message: fmt.Sprintf("Another writer gave node %s the %s %s=%s after the pre-check", e.Name(), what, key, value),
		Fix:     "find out who set it; then remove it, or use another key in the plan.",
	})
}

// shut keeps new pods off a node that is about to be drained.
func (ed editor) shut(w plan.Wave) edit {
	taint := ed.taint(hard)
	return func(e *mark.Editor) error {
		if err := taint(e); err != nil {
			return err
		}
		if w.Action.Cordon {
			e.Set(mark.Slot{Field: mark.Cordon}, new("true"))
		}
		// The label works by being there, whatever its value.
		if slot := (mark.Slot{Field: mark.Label, Key: corev1.LabelNodeExcludeBalancers}); w.Action.ExcludeFromLoadBalancers != nil && e.Get(slot) == nil {
			e.Set(slot, new("true"))
		}
		// An empty node is just what Cluster Autoscaler looks for.
		if ed.comesBack(w) {
			e.Set(mark.Slot{Field: mark.Annotation, Key: scaleDownDisabled}, new("true"))
		}
		return nil
	}
}

// comesBack tells maintenance from retirement: a later step will untaint the wave's nodes.
func (ed editor) comesBack(w plan.Wave) bool {
	return w.Returns || hasStep(ed.plan.Steps[w.Step+1:], plan.StepUntaint)
}

func (ed editor) untaint(w plan.Wave) edit {
	return func(e *mark.Editor) error {
		e.Lift()
		for _, t := range ed.plan.Taints {
			for _, effect := range []corev1.TaintEffect{soft, hard, noExecute} {
				slot := mark.TaintSlot(t.With(effect))
				if value := e.Get(slot); w.Action.Adopt && value != nil && *value == t.Value {
					e.Describe(mark.Mark{Description: ed.plan.Description, Owner: ed.plan.Owner, StateNamespace: ed.stateNamespace})
					e.Set(slot, nil)
				}
			}
		}
		// A batch that is through its untaint is never rolled back.
		if w.Batch > 0 {
			e.Forget()
		}
		return nil
	}
}

// of lists, in order, the edits that a wave makes to its own nodes.
func (ed editor) of(w plan.Wave) []edit {
	switch w.Action.Kind {
	case plan.StepTaint:
		return []edit{ed.taint(w.Action.Effect)}
	case plan.StepDrain:
		return []edit{ed.shut(w), ed.taint(w.Action.Effect)}
	case plan.StepUntaint:
		return []edit{ed.untaint(w)}
	default:
		return nil
	}
}

// apply returns the node as the edit would leave it.
func (e edit) apply(node *corev1.Node, name string, run mark.Run) (*corev1.Node, []mark.Change, error) {
	editor, err := mark.Edit(node, name, run)
	if err != nil {
		return nil, nil, because(ReasonRecord, err.Error())
	}
	if err := e(editor); err != nil {
		return nil, nil, err
	}
	return editor.Node(), editor.Changes(), nil
}
