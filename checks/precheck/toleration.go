package precheck

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/podfilter"
	"github.com/taintctl/taintctl/internal/toleration"
)

// tolerationsFor gives the YAML for each of the plan's taints that the spec does not tolerate for ever.
func (sim *simulation) tolerationsFor(spec *cluster.Spec) []string {
	var effect corev1.TaintEffect
	if len(sim.effects) == 1 {
		effect = sim.effects[0]
	}
	var lines []string
	for i, taint := range sim.Plan.Taints {
		if slices.ContainsFunc(sim.effects, func(e corev1.TaintEffect) bool {
			return !podfilter.ToleranceOf(spec, sim.Plan.Taints[i:i+1], e).Forever
		}) {
			lines = append(lines, toleration.For(taint.With(effect)))
		}
	}
	return lines
}

// missIn describes the toleration that comes nearest to the first taint that the spec lacks, or is empty.
func (sim *simulation) missIn(spec *cluster.Spec) string {
	var timed string
	for _, taint := range sim.Plan.Taints {
		for _, effect := range sim.effects {
			if miss, ok := toleration.NearestMiss(spec.Tolerations, taint.With(effect)); ok {
				return miss.String()
			}
			if t := spec.Toleration(taint.With(effect)); t != nil && t.TolerationSeconds != nil && effect == corev1.TaintEffectNoExecute {
				timed = cmp.Or(timed, "its toleration of "+taint.String()+" has tolerationSeconds, and the first that matches counts")
			}
		}
	}
	return timed
}

// tolerant reports whether the spec tolerates, for ever, every effect that the plan writes.
func (sim *simulation) tolerant(spec *cluster.Spec) bool {
	return !slices.ContainsFunc(sim.effects, func(effect corev1.TaintEffect) bool {
		return !podfilter.ToleranceOf(spec, sim.Plan.Taints, effect).Forever
	})
}

// admitted reports whether the spec tolerates every effect of the plan, if only for a time.
func (sim *simulation) admitted(spec *cluster.Spec) bool {
	return !slices.ContainsFunc(sim.effects, func(effect corev1.TaintEffect) bool {
		return podfilter.ToleranceOf(spec, sim.Plan.Taints, effect) == podfilter.Tolerance{}
	})
}
