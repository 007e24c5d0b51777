package precheck

import (
	"fmt"
	"slices"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// judgeOutages warns of the targets whose state would hold the run up. A node may be back by its turn, so neither blocks.
func (sim *simulation) judgeOutages() {
	var dead []string
	for _, move := range sim.moves {
		if !cluster.Ready(sim.Snapshot.Node(move.From)) && !slices.Contains(dead, move.From) {
			dead = append(dead, move.From)
		}
	}
	if len(dead) > 0 {
		sim.found.raiseGeneral(checks.TargetOut, warns, dead, wording{
			says:   "The drain would wait until its timeout for the pods on " + words.Count(len(dead), "target") + " that may have no kubelet",
			detail: []string{"not Ready: " + words.Some(dead), "an evicted pod is gone only once its kubelet says so, and taintctl forces no deletion"},
			fix:    "bring the node back, or leave it out of nodes. If its machine is gone for good, delete the Node.",
		})
	}
	sim.judgeLimit()
}

// judgeLimit counts as an each does before every batch. A node that the plan has closed is given back by it.
func (sim *simulation) judgeLimit() {
	if sim.Plan.Limits.MaxUnavailable == nil || sim.Evicting {
		return
	}
	var out []string
	for _, name := range sim.Targets {
		if node := sim.Snapshot.Node(name); node != nil && !sim.closed(node) && (node.Spec.Unschedulable || !cluster.Ready(node)) {
			out = append(out, name)
		}
	}
	limit := sim.Plan.Limits.MaxUnavailable.Floor(len(sim.Targets))
	needsRoom := func(wave plan.Wave) bool {
		return wave.Batch > 0 && slices.ContainsFunc(wave.Nodes, func(name string) bool { return !slices.Contains(out, name) })
	}
	if len(out) >= limit && slices.ContainsFunc(sim.Waves, needsRoom) {
		sim.found.raiseGeneral(checks.TargetOut, warns, out, wording{
			says:   fmt.Sprintf("limits.maxUnavailable is %d and is used up, so a batch would wait %s and then fail", limit, words.Duration(sim.Plan.Gates.Timeout)),
			detail: []string{"cordoned or not Ready already: " + words.Some(out)},
			fix:    "bring those nodes back, leave them out of nodes, or raise the limit.",
		})
	}
}
