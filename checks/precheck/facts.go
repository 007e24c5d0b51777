package precheck

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/toleration"
	"github.com/taintctl/taintctl/plan"
)

// facts is the input and what follows from the plan alone. Nothing in it changes during a check.
type facts struct {
	plan          *plan.Plan
	snapshot      *cluster.Snapshot
	waves         []plan.Wave
	now           time.Time
	self          string
	evicting      bool
	undisturbed   bool
	rough         bool
	onPlaceholder func(*corev1.Pod)

	// scope is the targets that the check answers for.
	targets, scope []string
	targeted       map[string]bool
	// effects are the hard effects that the plan writes, or else PreferNoSchedule.
	effects []corev1.TaintEffect
	// evictsAll, reboots, adopts and scalesUp say that some step of the plan does so.
	evictsAll, reboots, adopts bool
	scalesUp                   bool
	// retires says that the plan empties its nodes, and has no further use for them.
	retires bool
}

func newFacts(in Input) *facts {
	f := &facts{
		plan: in.Plan, snapshot: in.Snapshot, waves: in.Waves, now: in.Now, self: in.Self, evicting: in.Evicting, onPlaceholder: in.OnPlaceholder,
		undisturbed: in.Undisturbed, rough: in.rough, targets: in.Targets, scope: in.Targets, targeted: map[string]bool{},
	}
	for _, name := range in.Targets {
		f.targeted[name] = true
	}
	if in.Evicting {
		f.scope = in.Waves[0].Nodes
	}
	// The whole plan counts, and not only the waves that remain, so that a check in mid-run follows the same rules.
	writes := map[corev1.TaintEffect]bool{}
	for _, step := range in.Plan.Actions() {
		writes[step.Effect] = true
		f.evictsAll = f.evictsAll || step.EvictAll
		f.reboots = f.reboots || step.TakesDown()
		f.scalesUp = f.scalesUp || step.ScaleUp
		f.adopts = f.adopts || step.Adopt
	}
	f.retires = f.evictsAll && len(in.Plan.Intended) == 0 && !in.Plan.Has(plan.StepUntaint, plan.StepRun)
	switch {
	case len(in.Plan.Taints) == 0:
	case writes[corev1.TaintEffectNoExecute]:
		f.effects = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute}
	case writes[corev1.TaintEffectNoSchedule]:
		f.effects = []corev1.TaintEffect{corev1.TaintEffectNoSchedule}
	case writes[corev1.TaintEffectPreferNoSchedule]:
		f.effects = []corev1.TaintEffect{corev1.TaintEffectPreferNoSchedule}
	}
	return f
}

// afterBatch reports whether the check begins after a batch has been out. Storage operators then hold
// budgets at zero until their data is whole again, and no field tells that apart from a budget that is always zero.
func (f *facts) afterBatch() bool {
	if f.undisturbed || len(f.waves) == 0 {
		return false
	}
	first := f.waves[0]
	return first.Batch > 1 || first.Batch == 1 && (first.Action.Kind == plan.StepRun || first.Action.Kind == plan.StepUntaint) && first.Inner > 0
}

// planned reports whether the taint is one of the plan's, with whatever effect.
func (f *facts) planned(t corev1.Taint) bool {
	return slices.Contains(f.plan.Taints, plan.Taint{Key: t.Key, Value: t.Value})
}

// closed reports whether the node carries one of the plan's taints with a hard effect, or the cordon of a plan that has none.
func (f *facts) closed(node *corev1.Node) bool {
	if node != nil && len(f.plan.Taints) == 0 {
		return node.Spec.Unschedulable && node.Annotations[mark.Prefix+f.plan.Name] != ""
	}
	return node != nil && slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return cluster.Hard(t.Effect) && f.planned(t) })
}

// keepsOff reports whether one of the plan's hard taints keeps the spec off the node.
func (f *facts) keepsOff(spec *cluster.Spec, node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return cluster.Hard(t.Effect) && f.planned(t) && spec.Toleration(t) == nil
	})
}

// closedByPlan reports whether the group's nodes refuse a pod because of the plan's taints, or its cordon if it has none.
func (f *facts) closedByPlan(g placement.Group) bool {
	if len(f.plan.Taints) == 0 && (g.Cause == placement.Cordon || g.Taint.Key == corev1.TaintNodeUnschedulable) {
		return slices.ContainsFunc(g.Nodes, func(name string) bool { return f.targeted[name] })
	}
	return g.Cause == placement.Taint && f.planned(g.Taint)
}

// meantFor reports whether a DaemonSet would run on the node, were it not for the plan's taints.
func (f *facts) meantFor(spec *cluster.Spec, node *corev1.Node) bool {
	for _, t := range node.Spec.Taints {
		if cluster.Hard(t.Effect) && !f.planned(t) && spec.Toleration(t) == nil {
			return false
		}
	}
	return placement.Selects(spec, node)
}

// toleratesForever reports whether the spec tolerates, for ever, every effect that the plan writes.
func (f *facts) toleratesForever(spec *cluster.Spec) bool {
	return !slices.ContainsFunc(f.effects, func(effect corev1.TaintEffect) bool {
		return !move.ToleranceOf(spec, f.plan.Taints, effect).Forever
	})
}

// toleratesAtAll reports whether the spec tolerates every effect of the plan, if only for a time.
func (f *facts) toleratesAtAll(spec *cluster.Spec) bool {
	return !slices.ContainsFunc(f.effects, func(effect corev1.TaintEffect) bool {
		return move.ToleranceOf(spec, f.plan.Taints, effect) == move.Tolerance{}
	})
}

// tolerationsFor gives the YAML of missingTolerations.
func (f *facts) tolerationsFor(spec *cluster.Spec) (lines []string) {
	for _, t := range f.missingTolerations(spec) {
		lines = append(lines, "- "+toleration.Text(t))
	}
	return lines
}

// missingTolerations has one for each of the plan's taints that the spec does not tolerate for ever.
func (f *facts) missingTolerations(spec *cluster.Spec) (missing []corev1.Toleration) {
	var effect corev1.TaintEffect
	if len(f.effects) == 1 {
		effect = f.effects[0]
	}
	for i, taint := range f.plan.Taints {
		if slices.ContainsFunc(f.effects, func(e corev1.TaintEffect) bool {
			return !move.ToleranceOf(spec, f.plan.Taints[i:i+1], e).Forever
		}) {
			missing = append(missing, toleration.Of(taint.With(effect)))
		}
	}
	return missing
}

// nearestMiss describes the toleration that comes nearest to the first taint that the spec lacks, or is empty.
func (f *facts) nearestMiss(spec *cluster.Spec) string {
	var timed string
	for _, taint := range f.plan.Taints {
		for _, effect := range f.effects {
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
