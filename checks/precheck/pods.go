package precheck

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/plan"
)

// podState records what the waves have done with each pod.
type podState struct {
	intent   *planIntent
	snapshot *cluster.Snapshot
	now      time.Time
	moves    []checks.Move
	// origins maps each predicted replacement to the pod of the snapshot that it descends from.
	origins map[*cluster.Pod]*cluster.Pod
	// latest maps a pod of the snapshot to the last replacement that a drain has given it.
	latest map[*cluster.Pod]*cluster.Pod
	// waiting holds the pods that found no node, under the node that they left.
	waiting map[string][]*displacedPod
	// pendingAtStart holds the pods that were Pending, when the check began, while a batch was out.
	pendingAtStart map[*cluster.Pod]bool
	// drained holds the pods of the snapshot that a drain takes, and kept says why it leaves others.
	drained map[*cluster.Pod]bool
	kept    map[*cluster.Pod]stay
	// abrupt has the drained pods that are not taken out of their Services first.
	abrupt map[*cluster.Pod]bool
	// unreleased has those of workloads with several replicas that are evicted first only for want of a right.
	unreleased []*displacedPod
	// surged has the workloads with a move that starts the replacement first, and stoppedFirst those with any other.
	surged, stoppedFirst sets.Set[cluster.Ref]
}

// stay is why a drain leaves a pod. The reason is zero if it is not the drain's own.
type stay struct {
	reason move.Reason
	why    string
}

func newPodState(intent *planIntent, s *cluster.Snapshot, now time.Time) *podState {
	return &podState{
		intent: intent, snapshot: s, now: now, moves: []checks.Move{}, origins: map[*cluster.Pod]*cluster.Pod{}, waiting: map[string][]*displacedPod{},
		pendingAtStart: map[*cluster.Pod]bool{}, drained: map[*cluster.Pod]bool{}, kept: map[*cluster.Pod]stay{}, abrupt: map[*cluster.Pod]bool{},
		surged: sets.New[cluster.Ref](), stoppedFirst: sets.New[cluster.Ref](), latest: map[*cluster.Pod]*cluster.Pod{},
	}
}

// on lists, by name, the pods that the model has on the node, except DaemonSet and mirror pods, helpers, and those that are Pending in the snapshot.
func (p *podState) on(model *placement.Model, node string) []*displacedPod {
	var pods []*displacedPod
	for _, pod := range model.PodsOn(node) {
		if pending := pod.Node == "" && p.origins[pod] == nil; !pod.Mirror && !pod.Daemon() && !pod.Helper() && !pending {
			origin := cmp.Or(p.origins[pod], pod)
			pods = append(pods, &displacedPod{pod: pod, origin: origin, workload: p.snapshot.WorkloadOf(origin), role: p.snapshot.RoleOf(origin), from: node})
		}
	}
	return pods
}

// addAlreadyPending makes the snapshot's Pending pods wait for the node's untaint.
func (p *podState) addAlreadyPending(node string) {
	for _, pod := range p.snapshot.Unscheduled() {
		if pod.Terminating || pod.Finished() || pod.Daemon() || pod.Helper() {
			continue
		}
		next := *pod
		next.Ready, next.Phase = true, corev1.PodRunning
		p.origins[&next] = pod
		p.pendingAtStart[pod] = true
		d := &displacedPod{pod: pod, origin: pod, workload: p.snapshot.WorkloadOf(pod), next: &next, outcome: alreadyPending}
		p.waiting[node] = append(p.waiting[node], d)
	}
}

// replace predicts the pod that takes the displaced pod's place. It is as healthy as the pod it replaces.
func (p *podState) replace(d *displacedPod) {
	template := p.snapshot.Replacement(d.origin)
	if template == nil {
		return
	}
	next := *template
	next.Namespace, next.Name, next.Owner = d.origin.Namespace, d.origin.Name, d.origin.Owner
	next.Phase, next.Ready, next.Started = corev1.PodRunning, d.pod.Ready, p.now
	next.GraceSeconds = d.origin.GraceSeconds
	d.next = &next
	p.origins[d.next] = d.origin
}

// latestOf is what the model has in place of a pod of the snapshot.
func (p *podState) latestOf(origin *cluster.Pod) *cluster.Pod {
	return cmp.Or(p.latest[origin], origin)
}

func (p *podState) keep(d *displacedPod, why stay) { p.kept[d.pod] = why }

// recordMove notes that the wave has taken the pod off its node.
func (p *podState) recordMove(d *displacedPod, wave plan.Wave) {
	if d.next != nil && d.outcome != scheduled && d.outcome != nodeAdded {
		p.waiting[d.drainedNode()] = append(p.waiting[d.drainedNode()], d)
	}
	p.latest[d.origin] = d.next
	if d.move.Method.HoldsRoom {
		p.surged.Insert(d.workload.Ref)
	} else {
		p.stoppedFirst.Insert(d.workload.Ref)
	}
	// A replacement's node is a guess, so a second move is simulated but not reported.
	if d.pod == d.origin && !d.pod.Declared && (d.follows == nil || p.intent.targeted[d.from]) {
		p.drained[d.pod] = true
		top := d.workload.Top
		reported := checks.Move{Pod: d.pod.ID(), Workload: top.ID(), Kind: top.Kind, From: d.from, To: d.to, Wave: wave.Index, Method: string(d.move.Method.Name)}
		if d.move.AtWork() {
			reported.Age = &metav1.Duration{Duration: move.Age(d.pod, p.now)}
		}
		p.moves = append(p.moves, reported)
		if d.move.EndpointDelay == 0 {
			p.abrupt[d.pod] = true
		}
		if d.move.Obstacle == move.Refused && d.workload.DesiredReplicas > 1 {
			p.unreleased = append(p.unreleased, d)
		}
	}
}

// takeWaiting returns the pods that wait for these nodes, and forgets them.
func (p *podState) takeWaiting(nodes []string) []*displacedPod {
	var waiting []*displacedPod
	for _, name := range nodes {
		waiting = append(waiting, p.waiting[name]...)
		delete(p.waiting, name)
	}
	return waiting
}

// stays lists the pods that no drain takes off the targets.
func (p *podState) stays(model *placement.Model, targets []string) []checks.Stay {
	stays := []checks.Stay{}
	for _, name := range targets {
		for _, pod := range p.snapshot.PodsOn(name) {
			if !pod.Finished() && !pod.Terminating && !p.drained[pod] {
				stays = append(stays, checks.Stay{Pod: pod.ID(), Node: name, Why: p.whyStays(pod, model.Node(name))})
			}
		}
	}
	return stays
}

func (p *podState) whyStays(pod *cluster.Pod, node *corev1.Node) string {
	switch stays, drained := p.kept[pod]; {
	case drained:
		return stays.why
	case pod.Mirror:
		return "is a static pod"
	case pod.Daemon():
		return "belongs to a DaemonSet"
	case len(p.intent.effects) > 0 && p.intent.toleratesForever(pod.Spec):
		return "tolerates the taint"
	case p.intent.closed(node) && pod.Owner != cluster.Ref{}:
		return "moves at its next restart"
	default:
		return "is not drained"
	}
}
