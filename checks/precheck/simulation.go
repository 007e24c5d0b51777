package precheck

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/autoscaler"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/plan"
)

// simulation plays the waves in order. Each of its parts owns its state, and a check is given only the parts that it needs.
type simulation struct {
	facts     *facts
	nodes     *nodeState
	pods      *podState
	workloads *workloadState
	scheduler scheduler
	packer    *packer
	replicas  *replicaAccount
	budgets   *budgetAccount
	quorum    *quorumAccount
	room      *roomMeter
	spot      *spotNodes
	groups    *taintedGroups
	clock     stopwatch
	found     *findingSet
}

func newSimulation(f *facts, found *findingSet) *simulation {
	nodes, workloads := newNodeState(f), newWorkloadState(f)
	if !f.evicting {
		workloads.scheduleDeclared(nodes.model)
	}
	sim := &simulation{
		nodes: nodes, workloads: workloads, replicas: newReplicaAccount(f), budgets: newBudgetAccount(f),
		room: newRoomMeter(f, nodes), spot: newSpotNodes(f.snapshot),
	}
	sim.begin(f, found)
	return sim
}

// begin starts the accounts afresh. The model stays as it is, and so does what they have counted in the snapshot.
func (sim *simulation) begin(f *facts, found *findingSet) {
	sim.facts, sim.found, sim.pods = f, found, newPodState(f)
	sim.scheduler = scheduler{facts: f, nodes: sim.nodes, workloads: sim.workloads, scaler: newScaler(f, sim.nodes.model, found), found: found}
	sim.packer = &packer{facts: f, model: sim.nodes.model, found: found}
	sim.groups = &taintedGroups{}
	sim.quorum = &quorumAccount{snapshot: f.snapshot}
	clear(sim.replicas.down)
	clear(sim.replicas.jobLosses)
	clear(sim.budgets.spent)
}

// stepKinds says how to simulate a wave of each kind of step.
func stepKinds() map[plan.StepKind]func(*simulation, plan.Wave) {
	changesNothing := func(*simulation, plan.Wave) {}
	return map[plan.StepKind]func(*simulation, plan.Wave){
		plan.StepTaint:    (*simulation).taint,
		plan.StepDrain:    func(sim *simulation, wave plan.Wave) { sim.drain(wave) },
		plan.StepRun:      (*simulation).run,
		plan.StepUntaint:  (*simulation).untaint,
		plan.StepPrecheck: changesNothing,
		plan.StepPause:    changesNothing,
		// The steps inside an each have waves of their own.
		plan.StepEach: changesNothing,
	}
}

func (sim *simulation) play() {
	// Pods that are Pending while a batch is out may be waiting for it.
	if out := sim.nodes.resume(); out != "" {
		sim.pods.addAlreadyPending(out)
		sim.nodes.queue = nil
	}
	kinds := stepKinds()
	for i, wave := range sim.facts.waves {
		simulate, known := kinds[wave.Action.Kind]
		if !known {
			sim.found.addGeneral(checks.Unchecked, unwaivable, nil, message{
				says: fmt.Sprintf("The check cannot predict what a step of the kind %q does", wave.Action.Kind),
				fix:  "take that step out of the plan.",
			})
			return
		}
		wave.Nodes = slices.DeleteFunc(slices.Clone(wave.Nodes), func(name string) bool { return sim.nodes.model.Node(name) == nil })
		sim.packer.rest = sim.facts.waves[i+1:]
		sim.clock.time(wave, sim.nodes.model, func() { simulate(sim, wave) })
	}
	sim.restartPods()
	sim.room.measure()
	sim.quorum.report(sim.found)
}

func (sim *simulation) taint(wave plan.Wave) {
	sim.editNodes(wave, sim.nodes.edits.Taint(wave.Action.Effect), wave.Action.Effect)
}

// editNodes applies an edit that writes the effect to the wave's nodes, and checks what the effect does there at once.
func (sim *simulation) editNodes(wave plan.Wave, edit nodeedit.Edit, effect corev1.TaintEffect) {
	wasOpen := sim.nodes.open
	sim.nodes.apply(edit, wave.Nodes)
	if cluster.Hard(effect) {
		for _, name := range wave.Nodes {
			sim.nodes.markClosed(name, wave.Returns)
			sim.groups.note(sim.nodes.model.Node(name))
			checkDaemonSets(sim.facts, sim.workloads.daemonsOn(sim.nodes.model.Node(name)), wave, effect, sim.found)
		}
	}
	if wasOpen > 0 && sim.nodes.open == 0 && !sim.facts.scalesUp {
		reportWholeCluster(sim.facts, wave, sim.found)
	}
}

// run checks what a command that reboots or destroys its nodes would take down.
func (sim *simulation) run(wave plan.Wave) {
	sim.quorum.take(wave)
	if !wave.Action.TakesDown() {
		return
	}
	checkRebootedDaemonSets(sim.facts, sim.budgets, wave, sim.found)
	for _, name := range wave.Nodes {
		node := sim.nodes.model.Node(name)
		if wave.Action.Reboot {
			checkCriticalDaemonSets(sim.facts, sim.workloads.daemonsOn(node), node, sim.found)
		}
		checkReboot(sim.facts, sim.pods.on(sim.nodes.model, name), sim.pods.kept, sim.found)
	}
	// The run waits for another node, which is taken to be like the one that it destroys.
	if wave.Action.Recreate && autoscaler.AwaitsNewNodes(sim.facts.plan) {
		sim.untaint(plan.Wave{Nodes: wave.Nodes, Action: plan.Step{Adopt: true}})
	}
}

// untaint gives the wave's nodes back, and schedules the pods that waited for them.
func (sim *simulation) untaint(wave plan.Wave) {
	if slices.ContainsFunc(wave.Nodes, func(name string) bool { return sim.nodes.newlyClosed[name] }) {
		sim.restartPods()
	}
	sim.nodes.untaint(wave)
	sim.packer.forget()
	for _, d := range sim.scheduler.retry(sim.pods.takeWaiting(wave.Nodes)) {
		sim.replicas.restore(d)
		sim.budgets.restore(d)
	}
}

// restartPods checks what a hard taint does with no drain: nothing now, and then each pod that cannot come back
// to its node needs another at its next restart. It schedules them all together, and puts them back.
//
// Taints only accumulate between untaints, so the moment before one, and the end, are the worst cases.
func (sim *simulation) restartPods() {
	closed, forGood := sim.nodes.takeNewlyClosed()
	if len(closed) == 0 {
		return
	}
	model := sim.nodes.model
	sim.nodes.queue.Admit(model, closed...)
	var displaced []*displacedPod
	for _, name := range closed {
		for _, d := range sim.pods.on(model, name) {
			if sim.workloads.lacksToleration[d.workload.Ref] || d.role == cluster.Dependent {
				continue
			}
			sim.pods.replace(d)
			if d.next == nil || !sim.facts.keepsOff(d.next.Spec, model.Node(name)) {
				continue
			}
			if d.role == cluster.PerNode {
				reportPerNode(d, sim.found)
			} else {
				displaced = append(displaced, d)
				model.Remove(d.pod)
			}
		}
	}

	sim.scheduler.scheduleRestarted(displaced)
	// A cordon is not meant to last.
	if forGood && !sim.facts.evicting && len(sim.facts.plan.Taints) > 0 {
		checkFuturePods(sim.facts, sim.workloads, sim.nodes, sim.found)
	}
	sim.room.measure()

	for _, d := range displaced {
		if d.outcome == scheduled {
			model.Remove(d.next)
		}
		model.Bind(d.pod, d.from)
	}
}
