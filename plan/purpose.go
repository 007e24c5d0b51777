package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Purpose says whether a plan's taints and labels are meant to stay.
type Purpose string

// The choices for purpose.
const (
	// Lasting taints and labels stay when their node is restored.
	Lasting Purpose = "lasting"
	// Maintenance takes nodes out for a while, and restore removes all that it wrote.
	Maintenance Purpose = "maintenance"
)

// purposeField must come after the fields of the taints and the steps, on which its default depends.
func purposeField() field[Plan] {
	f := newField("purpose", enum(Lasting, Maintenance), func(p *Plan) *Purpose { return &p.Purpose },
		"Whether the taints and labels stay when a node is restored. By default they do, unless the plan has no taint, ends in an untaint or declares its nodes out of service.")
	f.absent = func(_ input, p *Plan) { p.Purpose = p.defaultPurpose() }
	return f
}

func (p *Plan) defaultPurpose() Purpose {
	outOfService := slices.ContainsFunc(p.Actions(), func(s Step) bool { return s.OutOfService })
	if len(p.Taints) == 0 || outOfService || p.EndsInUntaint() {
		return Maintenance
	}
	return Lasting
}

// EndsInUntaint reports whether the last step that changes the nodes is an untaint.
func (p *Plan) EndsInUntaint() bool {
	for _, step := range slices.Backward(p.Actions()) {
		if step.Kind == StepUntaint || step.Effect != "" {
			return step.Kind == StepUntaint
		}
	}
	return false
}

func requestedEffectField() field[Plan] {
	return newField("requestedEffect", enum(corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute),
		func(p *Plan) *corev1.TaintEffect { return &p.RequestedEffect },
		"The one effect that is wanted, as with kubectl taint. With NoExecute, the NoSchedule beside it goes when that is removed. PreferNoSchedule is written also beside a hard effect.")
}
