package precheck

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/plan"
)

// drain taints the wave's nodes, takes their pods off, and schedules the replacements. It returns those pods.
func (sim *simulation) drain(wave plan.Wave) []*displacedPod {
	f, model, step := sim.facts, sim.nodes.model, wave.Action
	sim.nodes.closeUpcoming(wave)
	sim.editNodes(wave, sim.nodes.edits.CordonAndTaint(wave), corev1.TaintEffectNoSchedule)

	sim.nodes.queue.Admit(model, wave.Nodes...)

	rules := move.RulesOf(f.plan, wave)
	displaced := sim.leaving(rules)
	for _, d := range displaced {
		checkEviction(f, step, d, sim.found)
		checkJob(f, sim.replicas, d, sim.found)
		checkRevision(f, sim.pods.pendingAtStart, d, sim.found)
		if d.needsReplacement(f) {
			sim.pods.replace(d)
		}
	}
	sim.packer.assign(wave, displaced)
	for _, d := range displaced {
		if !d.move.Method.HoldsRoom {
			model.Remove(d.pod)
		}
	}
	for _, d := range displaced {
		checkPodReturns(f, model, rules, d, sim.found)
	}
	// Replacements must have a node once NoExecute is written, too.
	if step.Effect == corev1.TaintEffectNoExecute {
		sim.taint(wave)
	}

	sim.scheduler.scheduleEvicted(displaced)
	checkBudgets(f, sim.budgets, wave, displaced, sim.found)
	checkReplicas(f, sim.replicas, wave, displaced, sim.found)
	checkSlowStart(f, step, displaced, sim.found)
	for _, d := range displaced {
		checkPredecessors(f, sim.pods.pendingAtStart, d, sim.found)
		if d.move.Method.HoldsRoom {
			model.Remove(d.pod)
		}
		if step.To != "" {
			checkTarget(f, model, d, sim.found)
		}
		sim.spot.check(model, d, sim.found)
		sim.pods.recordMove(d, wave)
	}
	sim.scheduler.scaler.release(wave)
	return displaced
}

// leaving lists the pods that the wave takes off its nodes, and checks those that it leaves there.
func (sim *simulation) leaving(rules move.Rules) []*displacedPod {
	var displaced []*displacedPod
	wave := rules.Wave
	for _, node := range wave.Nodes {
		for _, d := range sim.pods.on(sim.nodes.model, node) {
			d.drain = wave.Action
			d.move = rules.Of(sim.facts.snapshot, d.workload, d.pod)
			switch {
			case sim.workloads.lacksToleration[d.workload.Ref] && !wave.Action.EvictAll:
				sim.pods.keep(d, stay{why: "is intended, and lacks the toleration"})
			case d.move.Method.Leaves:
				displaced = append(displaced, d)
			default:
				sim.pods.keep(d, stay{d.move.Reason, d.move.Why()})
				checkLeftBehind(sim.facts, wave.Action, d, sim.found)
			}
		}
	}
	return displaced
}

// displacedPod is a pod that leaves its node, by a drain or at its next restart.
type displacedPod struct {
	// pod is what the model holds: origin itself, or a replacement predicted by an earlier wave.
	pod, origin *cluster.Pod
	workload    *cluster.Workload
	role        cluster.Role
	from        string
	// move is zero for a pod that no drain takes.
	move move.Move
	// next is its replacement, or nil if none will come.
	next *cluster.Pod
	// wish is where it should go, and cutShort says that the search for a packing of all the drains' pods gave up.
	wish     placement.Wish
	cutShort bool
	// drain is zero for a pod that no drain takes. scalesUp says that it would wait for a new node, and noNewNode why none can come.
	drain     plan.Step
	scalesUp  bool
	noNewNode []string
	outcome   outcome
	to        string
}

// staysDown reports whether a run that goes ahead has a Ready replica fewer for this pod.
func (d *displacedPod) staysDown() bool {
	return d.pod.Ready && (d.outcome == waitsForNode || d.outcome == pendingAccepted)
}

// canStayPending is false for a move that ends only when the new pod runs.
func (d *displacedPod) canStayPending() bool { return !d.move.Method.HoldsRoom }

// needsReplacement is false for a pod that is waited for until it finishes, one that belongs to its node or to another pod, and a surge whose new pod has a node already.
func (d *displacedPod) needsReplacement(f *facts) bool {
	if d.move.By(move.Surge) && d.pod == d.origin {
		return !slices.ContainsFunc(f.snapshot.PodsOf(d.workload.Ref), func(pod *cluster.Pod) bool {
			return pod != d.origin && pod.Placed() && !f.closed(f.snapshot.Node(pod.Node))
		})
	}
	return d.move.NeedsNode()
}

// surgeAdvice says whether setting surge on the drain would move the pod with no gap, or else why it would not, where that is not obvious.
func (d *displacedPod) surgeAdvice(s *cluster.Snapshot, drain plan.Step) (helps bool, whyNot []string) {
	switch {
	case !drain.Surge && move.CanSurge(s, d.workload, d.pod):
		return true, nil
	case !d.pod.Ready:
	case d.workload.Surges:
		return false, []string{"it cannot surge, since its volume attaches to one node at a time"}
	case drain.Surge && d.workload.Kind == cluster.KindDeployment:
		return false, []string{"it cannot surge, since it is paused or its strategy stops the old pod first"}
	}
	return false, nil
}
