package checks

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
)

// settle judges what a hard taint does with no drain: nothing now, and then each pod that cannot come back
// to its node needs another at its next restart. It places them all together, and puts them back.
//
// Taints only accumulate between untaints, so the moment before one, and the end, are the worst cases.
func (sim *simulation) settle() {
	if len(sim.unsettled) == 0 {
		return
	}
	var movers []*mover
	for _, name := range slices.Sorted(maps.Keys(sim.unsettled)) {
		node := sim.model.Node(name)
		for _, m := range sim.residents(name) {
			if sim.spared[m.workload.Ref] {
				continue
			}
			if sim.replace(m); m.next != nil && sim.shutOut(m.next.Spec, node) {
				movers = append(movers, m)
				sim.model.Remove(m.pod)
			}
		}
	}
	clear(sim.unsettled)

	sim.land(movers)
	if sim.closedForGood {
		sim.closedForGood = false
		sim.judgeNewcomers()
	}
	sim.measureRoom()

	for _, m := range movers {
		if m.outcome == landed {
			sim.model.Remove(m.next)
		}
		sim.model.Bind(m.pod, m.from)
	}
}

// shutOut reports whether one of the plan's hard taints keeps the spec off the node.
func (sim *simulation) shutOut(spec *cluster.Spec, node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return hardEffect(t.Effect) && sim.planned(t) && spec.Toleration(t) == nil
	})
}

// judgeNewcomers looks at the workloads that lose no pod to the plan, but need a node for their next:
// a CronJob between runs, a Deployment scaled to zero, a manifest that is yet to be applied.
// One that had no place before the plan either is not the plan's doing.
func (sim *simulation) judgeNewcomers() {
	var declared []newcomer
	for _, w := range sim.Snapshot.Workloads() {
		if w.Template == nil || w.Deleted || w.Kind == "DaemonSet" || sim.spared[w.Ref] ||
			!w.Declared && (w.Kind == "Job" || w.Kind == "Pod") {
			continue
		}
		pods := sim.Snapshot.PodsOf(w.Ref)
		running := slices.DeleteFunc(slices.Clone(pods), func(pod *cluster.Pod) bool { return !holdsPlace(pod) })
		switch {
		case w.Declared && w.Wants > len(running):
			for range min(w.Wants-len(running), mostNewcomers) {
				declared = append(declared, newcomer{w, new(*w.Template)})
			}
		case sim.placed[w.Ref]:
		case len(running) > 0:
			sim.judgeBystander(w, running[0])
		default:
			sim.judgeIdle(w, slices.ContainsFunc(pods, func(pod *cluster.Pod) bool { return pod.Node == "" && !pod.Finished() }))
		}
	}
	sim.judgeDeclared(declared)
}

// mostNewcomers bounds the work that one manifest's replica count can ask for.
const mostNewcomers = 10_000

type newcomer struct {
	workload *cluster.Workload
	pod      *cluster.Pod
}

func (sim *simulation) withoutPlan() *placement.Model {
	if sim.unchanged == nil {
		sim.unchanged = settledModel(sim.Snapshot)
	}
	return sim.unchanged
}

// hasNode reports whether the pod fits, or would once there is room.
func hasNode(v placement.Verdict) bool { return v.Node != "" || v.LacksRoom }

func (sim *simulation) judgeIdle(w *cluster.Workload, pending bool) {
	if sim.tolerant(w.Template.Spec) {
		return
	}
	after := sim.model.Fit(w.Template)
	if hasNode(after) {
		return
	}
	// A full cluster today says little about the next run of a CronJob, but it does explain a Pending pod.
	if before := sim.withoutPlan().Fit(w.Template); before.Node != "" || before.LacksRoom && !pending {
		sim.raiseUnplaced(w, nil, w.Template, after, onCreation)
	}
}

// judgeBystander looks at a pod on a node that the plan leaves alone. Its next restart depends
// on the targets only if it could not have its own node again.
func (sim *simulation) judgeBystander(w *cluster.Workload, pod *cluster.Pod) {
	node, next := sim.model.Node(pod.Node), sim.Snapshot.Replacement(pod)
	if node == nil || next == nil || sim.left[pod] || sim.tolerant(next.Spec) || welcomes(node, next.Spec) {
		return
	}
	refit := func(model *placement.Model) placement.Verdict {
		model.Remove(pod)
		defer model.Bind(pod, pod.Node)
		return model.Fit(next)
	}
	if after := refit(sim.model); !hasNode(after) && hasNode(refit(sim.withoutPlan())) {
		sim.raiseUnplaced(w, nil, next, after, onRestart)
	}
}

// welcomes reports whether the node's labels, taints and cordon let the spec in.
func welcomes(node *corev1.Node, spec *cluster.Spec) bool {
	return !node.Spec.Unschedulable && placement.Selects(spec, node) &&
		!slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return hardEffect(t.Effect) && spec.Toleration(t) == nil })
}

// judgeDeclared places the replicas that manifests add, with the plan and without, and reports the workloads that lose by it.
func (sim *simulation) judgeDeclared(newcomers []newcomer) {
	if len(newcomers) == 0 {
		return
	}
	pods := make([]*cluster.Pod, len(newcomers))
	for i, n := range newcomers {
		pods[i] = n.pod
	}
	before, after := sim.withoutPlan().PlaceAll(pods), sim.model.PlaceAll(pods)
	lost := map[cluster.Ref]int{}
	for i, n := range newcomers {
		if before[i].Node != "" {
			lost[n.workload.Ref]++
		}
		if after[i].Node != "" {
			lost[n.workload.Ref]--
		}
	}
	for i, n := range newcomers {
		if after[i].Node == "" && lost[n.workload.Ref] > 0 {
			sim.raiseUnplaced(n.workload, nil, n.pod, after[i], onApply)
		}
	}
	for _, pod := range pods {
		sim.model.Remove(pod)
		sim.unchanged.Remove(pod)
	}
}
