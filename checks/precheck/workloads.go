package precheck

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
)

// workloadState is what the simulation knows of each workload, beyond the snapshot.
type workloadState struct {
	intent   *planIntent
	snapshot *cluster.Snapshot
	// admit gives a template what admission would add to it.
	admit func(template *cluster.Pod) *cluster.Pod
	// declaredDaemonSets come from manifests, and may have no pods yet.
	declaredDaemonSets []*cluster.Workload
	// placed holds the workloads for which a node has been sought.
	placed map[cluster.Ref]bool
	// lacksToleration holds the intended workloads that lack the toleration. They are simulated
	// as if they had it, since nothing else about them matters until they do.
	lacksToleration map[cluster.Ref]bool
}

func newWorkloadState(intent *planIntent, s *cluster.Snapshot) *workloadState {
	return &workloadState{intent: intent, snapshot: s, admit: s.Admitter(), placed: map[cluster.Ref]bool{}, lacksToleration: map[cluster.Ref]bool{}}
}

// scheduleDeclared gives a node to the replicas that manifests add, before the plan begins. From then on
// they are checked like any pod. One that finds no node is not the plan's doing.
func (ws *workloadState) scheduleDeclared(model *placement.Model) {
	var pods []*cluster.Pod
	for _, w := range ws.snapshot.Workloads() {
		switch {
		case !w.Declared:
		case w.Kind == cluster.KindDaemonSet:
			ws.declaredDaemonSets = append(ws.declaredDaemonSets, w)
		default:
			pods = append(pods, ws.declaredPods(w)...)
		}
	}
	if len(pods) == 0 {
		return
	}
	for i, fit := range model.PlaceAll(pods) {
		pods[i].Node = fit.Node
		if fit.Node != "" {
			ws.placed[ws.snapshot.WorkloadOf(pods[i]).Ref] = true
		}
	}
}

// declaredPods returns copies of the workload's pods that have no node yet. A new workload has none in the snapshot, and gets them from its template.
func (ws *workloadState) declaredPods(w *cluster.Workload) []*cluster.Pod {
	// This bounds the work that one replica count can ask for.
	const most = 10_000

	var pods []*cluster.Pod
	existing := ws.snapshot.PodsOf(w.Ref)
	for _, pod := range existing {
		if pod.Declared && pod.Node == "" {
			pods = append(pods, new(*pod))
		}
	}
	if len(existing) > 0 || w.Template == nil {
		return pods
	}
	template := ws.admit(w.Template)
	for i := range min(w.DesiredReplicas, most) {
		pod := *template
		pod.Name, pod.Owner = w.Name+"-"+strconv.Itoa(i), w.Ref
		pod.Declared, pod.Ready, pod.Phase = true, true, corev1.PodRunning
		pods = append(pods, &pod)
	}
	return pods
}

// nextSpec is the spec that the workload's pods are heading for, or a bare pod's own. It is nil for a workload that will make no more pods.
func (ws *workloadState) nextSpec(w *cluster.Workload) *cluster.Spec {
	var newest *cluster.Pod
	for _, pod := range ws.podsToGoBy(w) {
		if !pod.Finished() && !pod.Terminating && !pod.Mirror && (newest == nil || pod.Created.After(newest.Created)) {
			newest = pod
		}
	}
	switch {
	case w.Deleted:
		return nil
	case newest != nil && (w.Kind != cluster.KindDaemonSet || w.Template == nil):
		if next := ws.snapshot.Upcoming(newest); next != nil {
			return next.Spec
		}
		return newest.Spec
	case w.Template == nil || w.Kind == cluster.KindPod:
		return nil
	default:
		return ws.admit(w.Template).Spec
	}
}

// podsToGoBy chooses between leaders and workers: those that are on a target and do not tolerate its taint, or else the workers.
func (ws *workloadState) podsToGoBy(w *cluster.Workload) []*cluster.Pod {
	byTemplate := ws.snapshot.PodsByTemplate(w.Ref)
	for _, pods := range byTemplate {
		if slices.ContainsFunc(pods, func(pod *cluster.Pod) bool {
			return ws.intent.targeted[pod.Node] && !ws.intent.toleratesAtAll(pod.Spec)
		}) {
			return pods
		}
	}
	return byTemplate[len(byTemplate)-1]
}

// daemonPod is a DaemonSet's pod on one node, with the template by which its controller decides whether it belongs there.
type daemonPod struct {
	workload *cluster.Workload
	// pod is nil for a DaemonSet that manifests are about to bring.
	pod               *cluster.Pod
	running, template *cluster.Spec
}

// daemonsOn lists the DaemonSets that are meant for the node.
func (ws *workloadState) daemonsOn(node *corev1.Node) []daemonPod {
	var daemons []daemonPod
	running := map[cluster.Ref]bool{}
	for _, pod := range ws.snapshot.PodsOn(node.Name) {
		if !pod.Daemon() || pod.Finished() {
			continue
		}
		d := daemonPod{workload: ws.snapshot.WorkloadOf(pod), pod: pod, running: pod.Spec, template: pod.Spec}
		if d.workload.Template != nil {
			d.template = d.workload.Template.Spec
		}
		running[d.workload.Ref] = true
		if !d.workload.Deleted && !ws.lacksToleration[d.workload.Ref] && placement.Selects(d.template, node) {
			daemons = append(daemons, d)
		}
	}
	for _, w := range ws.declaredDaemonSets {
		if !running[w.Ref] && !ws.lacksToleration[w.Ref] && ws.intent.meantFor(w.Template.Spec, node) {
			daemons = append(daemons, daemonPod{workload: w, running: w.Template.Spec, template: w.Template.Spec})
		}
	}
	return daemons
}

// checkFuturePods looks at the pods that do not exist yet: those of a CronJob between runs, of a Deployment
// scaled to zero, of a rollout that is held. One that had no node before the plan either is not the plan's doing.
func checkFuturePods(intent *planIntent, s *cluster.Snapshot, workloads *workloadState, nodes *nodeState, found *findingSet) {
	for _, w := range s.Workloads() {
		if w.Template == nil || w.Deleted || w.Kind == cluster.KindDaemonSet || w.Kind == cluster.KindPod || workloads.lacksToleration[w.Ref] {
			continue
		}
		pods := s.PodsOf(w.Ref)
		i := slices.IndexFunc(pods, (*cluster.Pod).Placed)
		if i < 0 {
			if !workloads.placed[w.Ref] {
				checkIdle(intent, s, nodes, w, workloads.admit(w.Template), found)
			}
			continue
		}
		if s.RoleOf(pods[i]) == cluster.Spare {
			continue
		}
		if node := nodes.model.Node(pods[i].Node); node == nil || nodeAccepts(node, pods[i].Spec) && nodeAccepts(node, w.Template.Spec) {
			continue
		}
		next, upcoming := s.Replacement(pods[i]), s.Upcoming(pods[i])
		if next == nil {
			continue
		}
		if !workloads.placed[w.Ref] {
			checkSuccessor(intent, s, nodes, pods[i].Node, unplacedPod{workload: w, next: next, when: onRestart}, found)
		}
		if upcoming.Spec != next.Spec {
			checkSuccessor(intent, s, nodes, pods[i].Node, unplacedPod{workload: w, next: upcoming, when: onRollout}, found)
		}
	}
}

// checkIdle looks at the next pod of a workload that has none on a node. A lack of room is no finding, since room may be free by then.
func checkIdle(intent *planIntent, s *cluster.Snapshot, nodes *nodeState, w *cluster.Workload, next *cluster.Pod, found *findingSet) {
	after := nodes.model.Fit(next)
	if after.Node != "" || after.LacksRoom {
		return
	}
	u := unplacedPod{workload: w, next: next, fit: after, when: onCreation}
	// What manifests bring is new to the plan's taint, even where an earlier run has written it.
	if w.Declared && slices.ContainsFunc(after.Groups, intent.closedByPlan) && !openNodesRefuse(after) {
		reportNoNode(intent, s, nodes.model, u, found)
		return
	}
	pending := slices.ContainsFunc(s.PodsOf(w.Ref), func(pod *cluster.Pod) bool { return pod.Node == "" && !pod.Finished() })
	// A full cluster today says little about the next run of a CronJob, but it does explain a Pending pod.
	if before := nodes.withoutPlan().Fit(next); before.Node != "" || before.LacksRoom && !pending {
		reportNoNode(intent, s, nodes.model, u, found)
	}
}

// checkSuccessor looks at a pod that would take the place of a running one that the plan does not
// displace. It depends on the targets only if it could not have the same node.
func checkSuccessor(intent *planIntent, s *cluster.Snapshot, nodes *nodeState, node string, u unplacedPod, found *findingSet) {
	if nodeAccepts(nodes.model.Node(node), u.next.Spec) {
		return
	}
	// The workload's own pods make way for their successors, so only refusals that do not depend on other pods count.
	aboutNode := func(g placement.Group) bool {
		return slices.Contains([]placement.Cause{
			placement.NodeName, placement.Selector, placement.NodeAffinity, placement.Feature, placement.Volume, placement.Taint, placement.Cordon, placement.TooSmall,
		}, g.Cause)
	}
	nowhere := func(v placement.Fit) bool {
		return v.Node == "" && !slices.ContainsFunc(v.Groups, func(g placement.Group) bool { return !aboutNode(g) })
	}
	u.fit = nodes.model.Fit(u.next)
	if nowhere(u.fit) && !nowhere(nodes.withoutPlan().Fit(u.next)) {
		reportNoNode(intent, s, nodes.model, u, found)
	}
}

// nodeAccepts reports whether the node's labels, taints and cordon let the spec in.
func nodeAccepts(node *corev1.Node, spec *cluster.Spec) bool {
	return placement.Selects(spec, node) && placement.Admits(node, spec)
}
