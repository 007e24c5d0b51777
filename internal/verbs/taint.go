package verbs

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/plan"
)

// TaintOptions say what to change, and how NoExecute evicts.
type TaintOptions struct {
	Changes TaintChanges
	// Overwrite replaces a taint that has the same key and another value.
	Overwrite bool
	Eviction  Eviction
}

// Taint returns the standard plan for each effect, and then one for the removals, so that the nodes are never more open than at the end.
func Taint(r Request, o TaintOptions) ([]*plan.Plan, error) {
	var plans []*plan.Plan
	for _, effect := range effects() {
		if taints := o.Changes.addedWith(effect); len(taints) > 0 {
			plans = append(plans, addition(r, o, taints, effect))
		}
	}
	if len(o.Changes.remove) > 0 {
		plans = append(plans, removal(r, o.Changes.remove))
	}
	for i, p := range plans {
		if r.Name != "" && i > 0 {
			p.Name += "-" + strconv.Itoa(i+1)
		}
		valid, err := validated(p)
		if err != nil {
			return nil, err
		}
		plans[i] = valid
	}
	return plans, nil
}

func addition(r Request, o TaintOptions, taints []plan.Taint, effect corev1.TaintEffect) *plan.Plan {
	arguments := []string{fmt.Sprint(":", effect)}
	for _, t := range taints {
		arguments = append(arguments, t.String())
	}
	p := r.newPlan("taint", arguments...)
	p.Purpose = plan.Lasting
	p.RequestedEffect = effect
	p.Taints = slices.SortedFunc(slices.Values(taints), func(a, b plan.Taint) int { return strings.Compare(a.String(), b.String()) })
	if o.Overwrite {
		for _, t := range taints {
			p.Replaces = append(p.Replaces, plan.Taint{Key: t.Key})
		}
	}

	taint := p.NewStep(plan.StepTaint)
	taint.Effect = corev1.TaintEffectPreferNoSchedule
	p.Steps = []plan.Step{p.NewStep(plan.StepPrecheck), onOneNode(taint)}
	if effect != corev1.TaintEffectPreferNoSchedule {
		taint.Effect = corev1.TaintEffectNoSchedule
		p.Steps = append(p.Steps, onOneNode(taint))
	}
	p.Steps = append(p.Steps, inQuarters(taint))
	if effect == corev1.TaintEffectNoExecute {
		drain := o.Eviction.step(p)
		drain.Effect = effect
		p.Steps = append(p.Steps, drain)
	}
	return p
}

func removal(r Request, taints []corev1.Taint) *plan.Plan {
	var arguments []string
	for _, t := range taints {
		arguments = append(arguments, t.ToString())
	}
	p := r.newPlan("untaint", arguments...)
	p.Purpose = plan.Lasting

	untaint := p.NewStep(plan.StepUntaint)
	untaint.Remove = taints
	p.Steps = []plan.Step{onOneNode(untaint), inQuarters(untaint)}
	return p
}

func onOneNode(step plan.Step) plan.Step {
	step.Nodes = plan.Amount{Value: 1}
	return step
}

func inQuarters(step plan.Step) plan.Step {
	step.Batch = plan.Amount{Value: 25, Percent: true}
	return step
}
