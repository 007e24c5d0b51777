package precheck

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
)

// admitDeclared gives a node to the replicas that manifests add, before the plan begins. From then on
// they are judged like any pod. One that finds no node is not the plan's doing.
func (sim *simulation) admitDeclared() {
	var pods []*cluster.Pod
	for _, w := range sim.Snapshot.Workloads() {
		switch {
		case !w.Declared:
		case w.Kind == cluster.KindDaemonSet:
			sim.declaredDaemonSets = append(sim.declaredDaemonSets, w)
		default:
			pods = append(pods, sim.declaredPods(w)...)
		}
	}
	if len(pods) == 0 {
		return
	}
	for i, verdict := range sim.model.PlaceAll(pods) {
		if pods[i].Node = verdict.Node; verdict.Node != "" {
			sim.placed[sim.Snapshot.WorkloadOf(pods[i]).Ref] = true
		}
	}
}

// declaredPods returns copies of the workload's pods that have no node yet. A new workload has none in the snapshot, and gets them from its template.
func (sim *simulation) declaredPods(w *cluster.Workload) []*cluster.Pod {
	// This bounds the work that one replica count can ask for.
	const most = 10_000

	var pods []*cluster.Pod
	existing := sim.Snapshot.PodsOf(w.Ref)
	for _, pod := range existing {
		if pod.Declared && pod.Node == "" {
			pods = append(pods, new(*pod))
		}
	}
	if len(existing) > 0 || w.Template == nil {
		return pods
	}
	template := sim.admit(w.Template)
	for i := range min(w.DesiredReplicas, most) {
		pod := *template
		pod.Name, pod.Owner = w.Name+"-"+strconv.Itoa(i), w.Ref
		pod.Declared, pod.Ready, pod.Phase = true, true, corev1.PodRunning
		pods = append(pods, &pod)
	}
	return pods
}

// judgeNewcomers looks at the pods that do not exist yet: those of a CronJob between runs, of a Deployment
// scaled to zero, of a rollout that is held. One that had no node before the plan either is not its doing.
func (sim *simulation) judgeNewcomers() {
	for _, w := range sim.Snapshot.Workloads() {
		if w.Template == nil || w.Deleted || w.Kind == cluster.KindDaemonSet || w.Kind == cluster.KindPod || sim.spared[w.Ref] {
			continue
		}
		pods := sim.Snapshot.PodsOf(w.Ref)
		i := slices.IndexFunc(pods, (*cluster.Pod).Placed)
		if i < 0 {
			if !sim.placed[w.Ref] {
				sim.judgeIdle(w, slices.ContainsFunc(pods, func(pod *cluster.Pod) bool { return pod.Node == "" && !pod.Finished() }))
			}
			continue
		}
		if node := sim.model.Node(pods[i].Node); node == nil || welcomes(node, pods[i].Spec) && welcomes(node, w.Template.Spec) {
			continue
		}
		next, upcoming := sim.Snapshot.Replacement(pods[i]), sim.Snapshot.Upcoming(pods[i])
		if next == nil {
			continue
		}
		if !sim.placed[w.Ref] {
			sim.judgeSuccessor(w, pods[i], next, onRestart)
		}
		if upcoming.Spec != next.Spec {
			sim.judgeSuccessor(w, pods[i], upcoming, onRollout)
		}
	}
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
	next := sim.admit(w.Template)
	after := sim.model.Fit(next)
	if hasNode(after) {
		return
	}
	// What manifests bring is new to the plan's taint, even where an earlier run has written it.
	if w.Declared && slices.ContainsFunc(after.Groups, sim.closedByPlan) && !outranked(after) {
		sim.raiseUnplaced(w, nil, next, after, onCreation)
		return
	}
	// A full cluster today says little about the next run of a CronJob, but it does explain a Pending pod.
	if before := sim.withoutPlan().Fit(next); before.Node != "" || before.LacksRoom && !pending {
		sim.raiseUnplaced(w, nil, next, after, onCreation)
	}
}

// judgeSuccessor looks at a pod that would take the place of a running one that the plan does not
// displace. It depends on the targets only if it could not have the same node.
func (sim *simulation) judgeSuccessor(w *cluster.Workload, pod, next *cluster.Pod, when occasion) {
	if welcomes(sim.model.Node(pod.Node), next.Spec) {
		return
	}
	// The workload's own pods make way for their successors, so only what a node is counts against it.
	blamesNode := func(g placement.Group) bool {
		return slices.Contains([]placement.Cause{
			placement.NodeName, placement.Selector, placement.NodeAffinity, placement.Volume, placement.Taint, placement.Cordon, placement.TooSmall,
		}, g.Cause)
	}
	nowhere := func(v placement.Verdict) bool {
		return v.Node == "" && !slices.ContainsFunc(v.Groups, func(g placement.Group) bool { return !blamesNode(g) })
	}
	if after := sim.model.Fit(next); nowhere(after) && !nowhere(sim.withoutPlan().Fit(next)) {
		sim.raiseUnplaced(w, nil, next, after, when)
	}
}

// welcomes reports whether the node's labels, taints and cordon let the spec in.
func welcomes(node *corev1.Node, spec *cluster.Spec) bool {
	return !node.Spec.Unschedulable && placement.Selects(spec, node) &&
		!slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return cluster.Hard(t.Effect) && spec.Toleration(t) == nil })
}
