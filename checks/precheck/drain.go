package precheck

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/podfilter"
	"github.com/taintctl/taintctl/plan"
)

// mover is a pod that leaves its node, by a drain or at its next restart.
type mover struct {
	// pod is what the model holds: origin itself, or a replacement predicted by an earlier wave.
	pod, origin *cluster.Pod
	workload    *cluster.Workload
	from        string
	// fate is zero for a pod that no drain takes.
	fate podfilter.Fate
	// next is its replacement, or nil if none will come.
	next    *cluster.Pod
	outcome landing
	to      string
}

func (sim *simulation) moverOf(pod *cluster.Pod, node string) *mover {
	origin := cmp.Or(sim.origins[pod], pod)
	return &mover{pod: pod, origin: origin, workload: sim.Snapshot.WorkloadOf(origin), from: node}
}

// latecomer is a pod that was Pending before the simulation began.
func (sim *simulation) latecomer(pod *cluster.Pod) *mover {
	m := sim.moverOf(pod, "")
	next := *pod
	next.Ready, next.Phase = true, corev1.PodRunning
	m.next, m.outcome = &next, pendingBefore
	sim.origins[m.next], sim.awaited[pod] = pod, true
	return m
}

// replace predicts the pod that takes the mover's place. It is as healthy as the pod it replaces.
func (sim *simulation) replace(m *mover) {
	template := sim.Snapshot.Replacement(m.origin)
	if template == nil {
		return
	}
	next := *template
	next.Namespace, next.Name, next.Owner = m.origin.Namespace, m.origin.Name, m.origin.Owner
	next.Phase, next.Ready, next.Started = corev1.PodRunning, m.pod.Ready, sim.Now
	m.next = &next
	sim.origins[m.next] = m.origin
}

// evicted reports whether the pod leaves through the eviction API, and so answers to its budget.
func (m *mover) evicted() bool { return m.fate.Leaves && !m.fate.Surge && !m.fate.Completes }

func (sim *simulation) drain(wave plan.Wave) {
	sim.taint(wave, corev1.TaintEffectNoSchedule)

	movers := sim.leaving(wave)
	for _, m := range movers {
		sim.judgeEviction(wave.Action, m)
		// A surging pod keeps its place until its replacement has one.
		if !m.fate.Surge {
			sim.model.Remove(m.pod)
		}
		if sim.expectsReplacement(wave.Action, m) {
			sim.replace(m)
		}
	}
	for _, m := range movers {
		sim.judgeReturn(wave.Action, m)
	}
	// Replacements must have a node once NoExecute is written, too.
	if wave.Action.Effect == corev1.TaintEffectNoExecute {
		sim.taint(wave, wave.Action.Effect)
	}

	sim.landBesideSiblings(movers)
	sim.judgeBudgets(wave, movers)
	sim.judgeReplicas(wave, movers)
	for _, m := range movers {
		sim.judgePredecessors(m)
		if m.fate.Surge {
			sim.model.Remove(m.pod)
		}
		if m.next != nil && m.outcome != landed {
			sim.waiting[m.from] = append(sim.waiting[m.from], m)
		}
		// Where a replacement lands is a guess, so a second move is simulated and not promised.
		if m.pod == m.origin && !m.pod.Declared {
			sim.left[m.pod] = true
			top := m.workload.Top
			sim.moves = append(sim.moves, checks.Move{Pod: m.pod.ID(), Workload: top.ID(), Kind: top.Kind, From: m.from, To: m.to, Wave: wave.Index})
		}
	}
}

// leaving lists the pods that the wave takes off its nodes, and judges those that it leaves.
func (sim *simulation) leaving(wave plan.Wave) []*mover {
	var movers []*mover
	for _, node := range wave.Nodes {
		for _, m := range sim.residents(node) {
			m.fate = podfilter.FateOf(sim.Plan, wave.Action, sim.Snapshot, m.workload, m.pod)
			switch {
			case sim.spared[m.workload.Ref] && !wave.Action.EvictAll:
				sim.kept[m.pod] = "is intended, and lacks the toleration"
			case m.fate.Leaves:
				movers = append(movers, m)
			default:
				sim.kept[m.pod] = m.fate.Why
				sim.judgeLeftBehind(wave.Action, m)
			}
		}
	}
	return movers
}

// residents lists, by name, the pods that the model has on the node, but for DaemonSet and mirror pods.
func (sim *simulation) residents(node string) []*mover {
	var residents []*mover
	for _, pod := range sim.model.PodsOn(node) {
		if !pod.Mirror && !pod.Daemon() {
			residents = append(residents, sim.moverOf(pod, node))
		}
	}
	return residents
}

// expectsReplacement is false for a pod that is waited for until it finishes, and for a surge whose new pod has a node already.
func (sim *simulation) expectsReplacement(drain plan.Step, m *mover) bool {
	if m.fate.Surge && m.pod == m.origin {
		return !slices.ContainsFunc(sim.Snapshot.PodsOf(m.workload.Ref), func(pod *cluster.Pod) bool {
			return pod != m.origin && pod.Placed() && !sim.closed(sim.Snapshot.Node(pod.Node))
		})
	}
	return !m.fate.Completes && !awaitsJob(drain, m.pod)
}

func awaitsJob(drain plan.Step, pod *cluster.Pod) bool {
	return podfilter.OfJob(pod) && drain.WaitForJobs > 0
}
