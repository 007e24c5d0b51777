package precheck

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/plan"
)

// simulation plays the waves, in order, on one model of the cluster.
type simulation struct {
	Input
	model *placement.Model
	// unchanged is the cluster without the plan. Few checks need it, so it is built on demand.
	unchanged *placement.Model
	// admit gives a template what admission would add to it.
	admit func(template *cluster.Pod) *cluster.Pod
	found ledger
	moves []checks.Move

	// effects are the hard effects that the plan writes, or else its soft one.
	effects []corev1.TaintEffect
	// evictsAll and reboots say that some step of the plan does so.
	evictsAll, reboots bool
	// scope is the targets that the check answers for.
	scope    []string
	targeted map[string]bool
	// declaredDaemonSets come from manifests, and may have no pods yet.
	declaredDaemonSets []*cluster.Workload

	// open counts the nodes that take ordinary pods.
	open int
	// unsettled holds the closed nodes whose remaining pods are yet to be judged.
	unsettled map[string]bool
	// returning holds the closed nodes that an untaint gives back within their batch.
	returning map[string]bool
	// leftOn has the plan's taints that each node keeps after its untaint, and adopted the nodes that lost them whoever set them.
	leftOn  map[string][]corev1.Taint
	adopted map[string]bool
	// closedForGood says that a wave has asked for a hard taint that its batch does not lift.
	closedForGood bool

	// origins maps each predicted replacement to the pod of the snapshot that it descends from.
	origins map[*cluster.Pod]*cluster.Pod
	// waiting holds the pods that found no node, under the node that they left.
	waiting map[string][]*mover
	// awaited holds the pods that were Pending, when the check began, while a batch was out.
	awaited map[*cluster.Pod]bool
	// left holds the pods of the snapshot that a drain takes, and kept says why it leaves others.
	left map[*cluster.Pod]bool
	kept map[*cluster.Pod]string
	// placed holds the workloads for which a node has been sought.
	placed map[cluster.Ref]bool
	// spared holds the intended workloads that lack the toleration. They are judged
	// as if they had it, since nothing else about them matters until they do.
	spared map[cluster.Ref]bool

	// down counts, by workload, the Ready replicas that are gone and not replaced.
	down     map[cluster.Ref]int
	replicas map[cluster.Ref]replicaCount
	// jobLosses counts, by Job, the pods evicted.
	jobLosses map[cluster.Ref]int
	budgets   budgetBook

	room []checks.Room
	// requested is what pods request on each node before the plan, and fewestOpen is when room was measured.
	requested  map[string]corev1.ResourceList
	fewestOpen int
}

func newSimulation(in Input) *simulation {
	sim := &simulation{
		Input:      in,
		model:      settledModel(in.Snapshot),
		admit:      in.Snapshot.Admitter(),
		found:      ledger{plan: in.Plan, entries: map[entryKey]*entry{}},
		moves:      []checks.Move{},
		scope:      in.Targets,
		targeted:   map[string]bool{},
		unsettled:  map[string]bool{},
		returning:  map[string]bool{},
		leftOn:     map[string][]corev1.Taint{},
		adopted:    map[string]bool{},
		origins:    map[*cluster.Pod]*cluster.Pod{},
		waiting:    map[string][]*mover{},
		awaited:    map[*cluster.Pod]bool{},
		left:       map[*cluster.Pod]bool{},
		kept:       map[*cluster.Pod]string{},
		placed:     map[cluster.Ref]bool{},
		spared:     map[cluster.Ref]bool{},
		down:       map[cluster.Ref]int{},
		replicas:   map[cluster.Ref]replicaCount{},
		jobLosses:  map[cluster.Ref]int{},
		budgets:    budgetBook{spent: map[cluster.Ref]int{}, tallies: map[cluster.Ref]*budgetTally{}},
		room:       []checks.Room{},
		requested:  map[string]corev1.ResourceList{},
		fewestOpen: math.MaxInt,
	}
	sim.readSteps()
	for _, name := range in.Targets {
		sim.targeted[name] = true
	}
	if sim.Evicting {
		sim.scope = in.Waves[0].Nodes
	} else {
		sim.admitDeclared()
	}
	for _, node := range in.Snapshot.Nodes() {
		if takesOrdinaryPods(node) {
			sim.open++
		}
		if !sim.Evicting {
			_, sim.requested[node.Name] = sim.model.Room(node.Name)
		}
	}
	return sim
}

// settledModel leaves out the pods that are terminating: the room and the places that they hold are about to be free.
func settledModel(s *cluster.Snapshot) *placement.Model {
	model := placement.New(s)
	for pod := range s.Pods() {
		if pod.Terminating && pod.Node != "" && !pod.Finished() {
			model.Remove(pod)
		}
	}
	return model
}

// readSteps looks at the whole plan and not at the waves that remain, so that a check in mid-run judges by the same rules.
func (sim *simulation) readSteps() {
	writes := map[corev1.TaintEffect]bool{}
	for _, outer := range sim.Plan.Steps {
		for _, step := range append([]plan.Step{outer}, outer.Steps...) {
			writes[step.Effect] = true
			sim.evictsAll = sim.evictsAll || step.EvictAll
			sim.reboots = sim.reboots || step.Reboot
		}
	}
	switch {
	case writes[corev1.TaintEffectNoExecute]:
		sim.effects = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute}
	case writes[corev1.TaintEffectNoSchedule]:
		sim.effects = []corev1.TaintEffect{corev1.TaintEffectNoSchedule}
	case writes[corev1.TaintEffectPreferNoSchedule]:
		sim.effects = []corev1.TaintEffect{corev1.TaintEffectPreferNoSchedule}
	}
}

func (sim *simulation) run() {
	sim.pickUp()
	softened := -1
	for _, wave := range sim.Waves {
		wave.Nodes = slices.DeleteFunc(slices.Clone(wave.Nodes), func(name string) bool { return sim.model.Node(name) == nil })
		switch wave.Action.Kind {
		case plan.StepTaint:
			sim.taint(wave, wave.Action.Effect)
		case plan.StepDrain:
			// A step's first wave softens all that the step has yet to drain.
			if softened != wave.Step {
				softened = wave.Step
				sim.taint(plan.Wave{Nodes: wave.Upcoming}, corev1.TaintEffectPreferNoSchedule)
			}
			sim.drain(wave)
		case plan.StepRun:
			sim.judgeReboot(wave)
		case plan.StepUntaint:
			sim.untaint(wave)
		case plan.StepPrecheck, plan.StepPause, plan.StepEach:
		}
	}
	sim.settle()
	sim.measureRoom()
}

// pickUp takes in what earlier waves, earlier runs or other hands have done to the targets.
func (sim *simulation) pickUp() {
	if !slices.ContainsFunc(sim.Waves, func(w plan.Wave) bool { return cluster.Hard(w.Action.Effect) }) {
		return
	}
	for _, name := range sim.scope {
		if node := sim.model.Node(name); node != nil && sim.closed(node) {
			sim.unsettled[name] = true
		}
	}
	first := sim.Waves[0]
	if first.Batch == 0 || !first.Returns && first.Action.Kind != plan.StepUntaint {
		return
	}
	for _, name := range first.Nodes {
		sim.returning[name] = true
	}
	// Pods that are Pending while a batch is out may be waiting for it.
	if i := slices.IndexFunc(first.Nodes, func(name string) bool { return sim.unsettled[name] }); i >= 0 {
		for _, pod := range sim.Snapshot.Unscheduled() {
			if !pod.Terminating && !pod.Finished() && !pod.Daemon() {
				sim.waiting[first.Nodes[i]] = append(sim.waiting[first.Nodes[i]], sim.latecomer(pod))
			}
		}
	}
}
