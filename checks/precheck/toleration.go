package precheck

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/toleration"
	"github.com/taintctl/taintctl/plan"
)

// tolerationsFor gives the YAML for each of the plan's taints that the spec does not tolerate for ever.
func (sim *simulation) tolerationsFor(spec *cluster.Spec) []string {
	var effect corev1.TaintEffect
	if len(sim.effects) == 1 {
		effect = sim.effects[0]
	}
	var lines []string
	for i, taint := range sim.Plan.Taints {
		if slices.ContainsFunc(sim.effects, func(e corev1.TaintEffect) bool { return !toleranceOf(spec, sim.Plan.Taints[i:i+1], e).forever }) {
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
		return !toleranceOf(spec, sim.Plan.Taints, effect).forever
	})
}

// admitted reports whether the spec tolerates every effect of the plan, if only for a time.
func (sim *simulation) admitted(spec *cluster.Spec) bool {
	return !slices.ContainsFunc(sim.effects, func(effect corev1.TaintEffect) bool {
		return toleranceOf(spec, sim.Plan.Taints, effect) == tolerance{}
	})
}

// tolerance is how long a pod bears a set of taints. The zero value is not at all.
type tolerance struct {
	forever bool
	lasts   time.Duration
}

// toleranceOf follows the taint eviction controller: for each taint the first matching
// toleration decides, and across taints the shortest time wins.
func toleranceOf(spec *cluster.Spec, taints []plan.Taint, effect corev1.TaintEffect) tolerance {
	bears := tolerance{forever: true}
	for _, taint := range taints {
		t := spec.Toleration(taint.With(effect))
		if t == nil {
			return tolerance{}
		}
		if effect != corev1.TaintEffectNoExecute || t.TolerationSeconds == nil {
			continue
		}
		if lasts := seconds(*t.TolerationSeconds); bears.forever || lasts < bears.lasts {
			bears = tolerance{lasts: lasts}
		}
	}
	return bears
}

// seconds reads a count from a pod's spec.
func seconds(count int64) time.Duration {
	// Far longer than any drain, and short enough not to overflow a Duration.
	const century = 100 * 365 * 24 * 60 * 60
	return time.Duration(min(max(count, 0), century)) * time.Second
}
