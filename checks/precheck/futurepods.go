package precheck

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
)

// checkFuturePods looks at the pods that do not exist yet: those of a CronJob between runs, of a Deployment
// scaled to zero, of a rollout that is held. One that had no node before the plan either is not the plan's doing.
func checkFuturePods(f *facts, workloads *workloadState, nodes *nodeState, found *findingSet) {
	for _, w := range f.snapshot.Workloads() {
		if w.Template == nil || w.Deleted || w.Kind == cluster.KindDaemonSet || w.Kind == cluster.KindPod || workloads.lacksToleration[w.Ref] {
			continue
		}
		pods := f.snapshot.PodsOf(w.Ref)
		i := slices.IndexFunc(pods, (*cluster.Pod).Placed)
		if i < 0 {
			if !workloads.placed[w.Ref] {
				checkIdle(f, nodes, w, workloads.admit(w.Template), found)
			}
			continue
		}
		if node := nodes.model.Node(pods[i].Node); node == nil || nodeAccepts(node, pods[i].Spec) && nodeAccepts(node, w.Template.Spec) {
			continue
		}
		next, upcoming := f.snapshot.Replacement(pods[i]), f.snapshot.Upcoming(pods[i])
		if next == nil {
			continue
		}
		if !workloads.placed[w.Ref] {
			checkSuccessor(f, nodes, pods[i].Node, unplacedPod{workload: w, next: next, when: onRestart}, found)
		}
		if upcoming.Spec != next.Spec {
			checkSuccessor(f, nodes, pods[i].Node, unplacedPod{workload: w, next: upcoming, when: onRollout}, found)
		}
	}
}

// checkIdle looks at the next pod of a workload that has none on a node. A lack of room is no finding, since room may be free by then.
func checkIdle(f *facts, nodes *nodeState, w *cluster.Workload, next *cluster.Pod, found *findingSet) {
	after := nodes.model.Fit(next)
	if after.Node != "" || after.LacksRoom {
		return
	}
	u := unplacedPod{workload: w, next: next, verdict: after, when: onCreation}
	// What manifests bring is new to the plan's taint, even where an earlier run has written it.
	if w.Declared && slices.ContainsFunc(after.Groups, f.closedByPlan) && !openNodesRefuse(after) {
		reportNoNode(f, nodes.model, u, found)
		return
	}
	pending := slices.ContainsFunc(f.snapshot.PodsOf(w.Ref), func(pod *cluster.Pod) bool { return pod.Node == "" && !pod.Finished() })
	// A full cluster today says little about the next run of a CronJob, but it does explain a Pending pod.
	if before := nodes.withoutPlan().Fit(next); before.Node != "" || before.LacksRoom && !pending {
		reportNoNode(f, nodes.model, u, found)
	}
}

// checkSuccessor looks at a pod that would take the place of a running one that the plan does not
// displace. It depends on the targets only if it could not have the same node.
func checkSuccessor(f *facts, nodes *nodeState, node string, u unplacedPod, found *findingSet) {
	if nodeAccepts(nodes.model.Node(node), u.next.Spec) {
		return
	}
	// The workload's own pods make way for their successors, so only refusals that do not depend on other pods count.
	aboutNode := func(g placement.Group) bool {
		return slices.Contains([]placement.Cause{
			placement.NodeName, placement.Selector, placement.NodeAffinity, placement.Volume, placement.Taint, placement.Cordon, placement.TooSmall,
		}, g.Cause)
	}
	nowhere := func(v placement.Verdict) bool {
		return v.Node == "" && !slices.ContainsFunc(v.Groups, func(g placement.Group) bool { return !aboutNode(g) })
	}
	if u.verdict = nodes.model.Fit(u.next); nowhere(u.verdict) && !nowhere(nodes.withoutPlan().Fit(u.next)) {
		reportNoNode(f, nodes.model, u, found)
	}
}

// nodeAccepts reports whether the node's labels, taints and cordon let the spec in.
func nodeAccepts(node *corev1.Node, spec *cluster.Spec) bool {
	return !node.Spec.Unschedulable && placement.Selects(spec, node) &&
		!slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return cluster.Hard(t.Effect) && spec.Toleration(t) == nil })
}
