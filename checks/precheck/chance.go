package precheck

import (
	"slices"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/plan"
)

// checkChance warns of a pod whose room depends on where the scheduler puts the pods of earlier batches. A drain keeps
// room only up to the next untaint, so the plan is played again with schedulers that choose at random.
func checkChance(in Input, moves int, found *findingSet) {
	if !drainsAfterUntaint(in.Waves) || len(found.blockers(checks.NoCapacity, checks.Stranded)) > 0 {
		return
	}
	for seed := range replays(in.Snapshot, moves) {
		for _, f := range replay(in, uint64(seed)).blockers(checks.NoCapacity, checks.Stranded) {
			for pod := range f.pods {
				found.add(checks.NoCapacity, warning, f.workload, pod, describeChance)
			}
		}
	}
}

func drainsAfterUntaint(waves []plan.Wave) bool {
	is := func(kind plan.StepKind) func(plan.Wave) bool {
		return func(wave plan.Wave) bool { return wave.Action.Kind == kind }
	}
	untaint := slices.IndexFunc(waves, is(plan.StepUntaint))
	return untaint >= 0 && slices.ContainsFunc(waves[untaint:], is(plan.StepDrain))
}

// replays is how many fit in a fixed amount of work, so that the same cluster always gives the same answer.
func replays(s *cluster.Snapshot, moves int) int {
	// The unit is loading one pod into the model.
	const most, effort, perMove = 30, 100_000, 50
	pods := 0
	for _, node := range s.Nodes() {
		pods += len(s.PodsOn(node.Name))
	}
	return min(most, effort/(1+pods+perMove*moves))
}

func replay(in Input, seed uint64) *findingSet {
	in.rough = true
	intent, found := intentOf(in.Plan, in.Targets), newFindingSet(in.Plan, in.Snapshot)
	c := newPlanCheck(in, intent)
	c.sim.nodes.model.ChooseAtRandom(seed)
	c.begin(in, intent, found)
	c.play()
	return found
}

func describeChance() message {
	return message{
		says: "may find no node with room",
		detail: []string{
			"it fits, unless the scheduler gives its place to a pod of an earlier batch",
			"it would then stay where it is, and the run would stop at its node",
		},
		fix: remedy.Text("add a node."),
	}
}
