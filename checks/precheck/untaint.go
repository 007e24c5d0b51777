package precheck

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// untaint gives the wave's nodes back, and with them a place to the pods that waited.
func (sim *simulation) untaint(wave plan.Wave) {
	if slices.ContainsFunc(wave.Nodes, func(name string) bool { return sim.unsettled[name] }) {
		sim.settle()
	}
	var waited []*mover
	for _, name := range wave.Nodes {
		sim.adopted[name] = sim.adopted[name] || wave.Action.Adopt
		node := sim.released(name, sim.adopted[name])
		sim.setNode(node)
		sim.leftOn[name] = slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool { return !sim.planned(t) })
		waited = append(waited, sim.waiting[name]...)
		delete(sim.waiting, name)
		delete(sim.returning, name)
	}
	sim.landAgain(waited)
}

// released returns the node without what this plan has added to it, in this run or an earlier one.
func (sim *simulation) released(name string, adopt bool) *corev1.Node {
	node := *sim.Snapshot.Node(name)
	// A mark that cannot be read claims nothing here; the executor refuses to run over one.
	if editor, err := mark.Edit(&node, sim.Plan.Name, mark.Run{}); err == nil {
		editor.Lift()
		node = *editor.Node()
	}
	if adopt {
		node.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), sim.planned)
	}
	return &node
}

// adopts reports whether an untaint of the plan lifts its taints whoever set them.
func (sim *simulation) adopts() bool {
	adopt := func(step plan.Step) bool { return step.Adopt }
	return slices.ContainsFunc(sim.Plan.Steps, func(step plan.Step) bool { return adopt(step) || slices.ContainsFunc(step.Steps, adopt) })
}

// judgeUntaints tells of the targets that an untaint leaves tainted, since it removes only what this plan added.
func (sim *simulation) judgeUntaints() {
	nodes := slices.DeleteFunc(slices.Clone(sim.Targets), func(name string) bool { return len(sim.leftOn[name]) == 0 })
	if len(nodes) == 0 {
		return
	}
	var taints []string
	for _, name := range nodes {
		for _, t := range sim.leftOn[name] {
			if !slices.Contains(taints, t.ToString()) {
				taints = append(taints, t.ToString())
			}
		}
	}
	sim.found.raiseGeneral(checks.TaintRemains, warns, nodes, wording{
		says:  "The untaint leaves " + words.Some(taints) + " on " + words.Some(nodes) + ", since this plan did not set it",
		fix:   "nothing, if it is meant to stay. To remove it whoever set it:",
		paste: []string{"untaint: {adopt: true}"},
	})
}
