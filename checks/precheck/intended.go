package precheck

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/podfilter"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// judgeIntended checks that the workloads meant for the targets can get onto them, and will.
func (sim *simulation) judgeIntended() {
	if len(sim.Plan.Intended) == 0 || len(sim.effects) == 0 {
		return
	}
	var intended []*cluster.Workload
	for _, w := range sim.Snapshot.Workloads() {
		if w.Named(sim.Plan.Intended.Match) {
			intended = append(intended, w)
		}
	}
	hidden := refused(sim.Snapshot, cluster.Pods, cluster.Deployments, cluster.StatefulSets, cluster.DaemonSets, cluster.Jobs, cluster.CronJobs)
	for _, glob := range sim.Plan.Intended {
		if !hidden && !slices.ContainsFunc(intended, func(w *cluster.Workload) bool { return w.Named(plan.Globs{glob}.Match) }) {
			sim.found.raiseGeneral(checks.Unchecked, warns, nil, wording{
				says: "No workload matches " + glob + " in intended, so its tolerations were not checked",
				fix:  "correct the name. If it is not deployed yet, give its manifests to check --manifests.",
			})
		}
	}

	pool := sim.futurePool()
	drawn := map[*cluster.Spec]bool{}
	for _, w := range intended {
		spec := sim.nextSpec(w)
		switch {
		case spec == nil:
		case w.Kind == cluster.KindDaemonSet && !slices.ContainsFunc(pool.inside, func(node *corev1.Node) bool { return sim.meantFor(spec, node) }):
		case !sim.admitted(spec):
			sim.raiseMissingToleration(w, spec)
		case w.Kind != cluster.KindDaemonSet && !sim.Evicting:
			if _, judged := drawn[spec]; !judged {
				drawn[spec] = pool.draws(spec)
			}
			if !drawn[spec] {
				sim.found.raise(checks.NotPinned, warns, w, nil, sim.wordNotPinned)
			}
		}
	}
}

// nextSpec is the spec that the workload's pods are heading for, or a bare pod's own. It is nil for a workload that has run its course.
func (sim *simulation) nextSpec(w *cluster.Workload) *cluster.Spec {
	var newest *cluster.Pod
	for _, pod := range sim.Snapshot.PodsOf(w.Ref) {
		if !pod.Finished() && !pod.Terminating && !pod.Mirror && (newest == nil || pod.Created.After(newest.Created)) {
			newest = pod
		}
	}
	switch {
	case w.Deleted:
		return nil
	case newest != nil && (w.Kind != cluster.KindDaemonSet || w.Template == nil):
		if next := sim.Snapshot.Upcoming(newest); next != nil {
			return next.Spec
		}
		return newest.Spec
	case w.Template == nil || w.Kind == cluster.KindPod:
		return nil
	default:
		return sim.admit(w.Template).Spec
	}
}

func (sim *simulation) raiseMissingToleration(w *cluster.Workload, spec *cluster.Spec) {
	sim.spared[w.Ref] = waiver.For(sim.Plan, checks.MissingToleration, w) == nil
	word := func() wording {
		said := wording{fix: "add this toleration and roll it out first.", paste: sim.tolerationsFor(spec)}
		var lacking []string
		for i, taint := range sim.Plan.Taints {
			if e := slices.IndexFunc(sim.effects, func(e corev1.TaintEffect) bool {
				return podfilter.ToleranceOf(spec, sim.Plan.Taints[i:i+1], e) == podfilter.Tolerance{}
			}); e >= 0 {
				lacking = append(lacking, taint.String()+":"+string(sim.effects[e]))
			}
		}
		said.says = "is intended for these nodes, but does not tolerate " + words.Some(lacking)
		if miss := sim.missIn(spec); miss != "" {
			said.detail = []string{miss}
		}
		return said
	}
	sim.found.raise(checks.MissingToleration, blocks, w, nil, word)
	for _, pod := range sim.Snapshot.PodsOf(w.Ref) {
		if pod.Placed() && sim.targeted[pod.Node] {
			sim.found.raise(checks.MissingToleration, blocks, w, pod, word)
		}
	}
}
