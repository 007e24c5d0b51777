package precheck

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/podfilter"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/plan"
)

// judgeReturn raises pod-returns for a pod that the drain takes off a node that would take its replacement.
// It runs before NoExecute is written, when only NoSchedule and the cordon keep pods off.
func (sim *simulation) judgeReturn(drain plan.Step, m *mover) {
	if m.next == nil {
		return
	}
	spec := m.next.Spec
	// NoExecute leaves a pod with nodeName no node at all, which is the finding that matters.
	bypasses := spec.NodeName == m.from && drain.Effect != corev1.TaintEffectNoExecute
	if !bypasses && !podfilter.ToleranceOf(spec, sim.Plan.Taints, corev1.TaintEffectNoSchedule).Forever {
		return
	}
	// A template that has gained the toleration gives a pod that is welcome to stay.
	if !sim.reboots && !podfilter.FateOf(sim.Plan, drain, sim.Snapshot, m.workload, m.next).Leaves {
		return
	}
	if slices.ContainsFunc(sim.model.Refusals(m.next, m.from), func(r placement.Refusal) bool { return r.Cause != placement.NoRoom }) {
		return
	}
	sim.found.raise(checks.PodReturns, blocks, m.workload, m.origin, func() wording { return sim.wordReturn(drain, m) })
}

func (sim *simulation) wordReturn(drain plan.Step, m *mover) wording {
	spec, taint := m.next.Spec, sim.Plan.Taints[0].With(corev1.TaintEffectNoSchedule)
	said := wording{says: "could land back on the node that it is evicted from", paste: waiver.YAML(checks.PodReturns, m.workload)}
	const waive = " To evict it once and let it be:"
	switch {
	case spec.NodeName != "":
		said.detail = []string{"its template sets nodeName, which bypasses the scheduler"}
		said.fix = "take nodeName out of its template." + waive
	case sim.model.Node(m.from).Spec.Unschedulable:
		said.detail = []string{"it tolerates both " + taint.ToString() + " and the cordon"}
		said.fix = "narrow its tolerations to the taints that it needs, and roll that out first." + waive
	case drain.EvictAll || sim.tolerant(spec):
		said.detail = []string{"it tolerates " + taint.ToString() + ", and the drain does not cordon"}
		said.fix = "set cordon: true on the drain." + waive
	case podfilter.ToleranceOf(spec, sim.Plan.Taints, corev1.TaintEffectNoExecute).Lasts > 0:
		said.detail = []string{"it tolerates " + taint.ToString() + ", and NoExecute only for a while"}
		said.fix, said.paste = "set cordon: true on the drain, or take NoSchedule out of its tolerations.", nil
	default:
		said.detail = []string{"it tolerates " + taint.ToString() + " but not NoExecute, which is written last"}
		said.fix = "if it must go, set cordon: true on the drain. If it belongs there, add this toleration and roll it out first."
		said.paste = sim.tolerationsFor(spec)
	}
	return said
}

// judgeLeftBehind raises pods-remain for a pod that the drain skips and its NoExecute would delete.
func (sim *simulation) judgeLeftBehind(drain plan.Step, m *mover) {
	if !podfilter.Hits(sim.Plan, drain, m.pod) {
		return
	}
	sim.judgeSelf(m, "NoExecute would delete it")
	sim.found.raise(checks.PodsRemain, bars, m.workload, m.origin, func() wording {
		return wording{
			says:   "is left by the drain, and NoExecute would delete it without regard to any budget",
			detail: []string{"it " + m.fate.Why},
			fix:    "remove that label, drain with effect: NoSchedule, or add this toleration and roll it out first.",
			paste:  sim.tolerationsFor(m.pod.Spec),
		}
	})
}

// judgeReboot raises what a run that reboots its nodes would take down.
func (sim *simulation) judgeReboot(wave plan.Wave) {
	if !wave.Action.Reboot {
		return
	}
	for _, node := range wave.Nodes {
		sim.judgeCriticalDaemonSets(node)
		for _, m := range sim.residents(node) {
			// A replacement that may land here has been reported as one that returns.
			if m.pod != m.origin {
				continue
			}
			sim.judgeSelf(m, "the reboot would end it")
			sim.found.raise(checks.PodsRemain, blocks, m.workload, m.origin, func() wording { return sim.wordReboot(m) })
		}
	}
}

func (sim *simulation) wordReboot(m *mover) wording {
	said := wording{says: "would still be running when its node reboots", paste: waiver.YAML(checks.PodsRemain, m.workload)}
	why, drained := sim.kept[m.pod]
	switch {
	case !drained:
		said.detail, said.fix = []string{"no drain comes before the reboot"}, "put drain: {evict: all} before the run."
	case m.pod.Labels[podfilter.DrainLabel] == "skip":
		said.detail, said.fix = []string{"it " + why}, "remove that label."
	default:
		said.detail, said.fix = []string{"it " + why + ", so the drain leaves it"}, "set evict: all on the drain."
	}
	said.fix += " To let it go down with the node:"
	return said
}
