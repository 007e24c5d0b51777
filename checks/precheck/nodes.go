package precheck

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/device"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/plan"
)

// nodeState is the model of the cluster with the plan's edits applied so far.
type nodeState struct {
	intent   *planIntent
	snapshot *cluster.Snapshot
	edits    nodeedit.Edits
	model    *placement.Model
	// queue has the Pending pods, which take the room that they find before any replacement does.
	queue placement.Queue
	// withoutPlan gives the cluster as it is. Few checks need it, so it is built on demand.
	withoutPlan func() *placement.Model

	// open counts the nodes that take ordinary pods.
	open int
	// softTaintedStep is the last drain step whose later nodes got PreferNoSchedule.
	softTaintedStep int
	// newlyClosed holds the nodes with a hard taint of the plan whose remaining pods are yet to be checked.
	// closedForGood says that one of them is not untainted within its batch.
	newlyClosed   map[string]bool
	closedForGood bool
	// returning holds the closed nodes that an untaint gives back within their batch.
	returning map[string]bool
	// leftOn has the plan's taints that each node keeps after its untaint, and adopted the nodes that lost them whoever set them.
	leftOn  map[string][]corev1.Taint
	adopted map[string]bool
}

func newNodeState(intent *planIntent, s *cluster.Snapshot) *nodeState {
	model, queue := placement.Settled(s, intent.plan.Name)
	n := &nodeState{
		intent: intent, snapshot: s, edits: nodeedit.Edits{Plan: intent.plan, Devices: device.ByNode(s, intent.plan)}, model: model, queue: queue, softTaintedStep: -1,
		withoutPlan: sync.OnceValue(func() *placement.Model {
			model, _ := placement.Settled(s, intent.plan.Name)
			return model
		}),
		newlyClosed: map[string]bool{}, returning: map[string]bool{}, leftOn: map[string][]corev1.Taint{}, adopted: map[string]bool{},
	}
	for _, node := range s.Nodes() {
		if takesOrdinaryPods(node) {
			n.open++
		}
	}
	return n
}

// takesOrdinaryPods reports whether a pod with no toleration could be scheduled on the node.
func takesOrdinaryPods(node *corev1.Node) bool {
	return placement.Admits(node, &cluster.Spec{})
}

// resume notes the targets that earlier waves, earlier runs or other writers have closed.
// If a batch is out, it names the first closed node of that batch.
func (n *nodeState) resume(waves []plan.Wave, targets []string) (out string) {
	if !slices.ContainsFunc(waves, func(w plan.Wave) bool { return cluster.Hard(w.Action.Effect) }) {
		return ""
	}
	for _, name := range targets {
		if n.intent.closed(n.model.Node(name)) {
			n.newlyClosed[name] = true
		}
	}
	first := waves[0]
	if first.Batch == 0 || !first.Returns && first.Action.Kind != plan.StepUntaint {
		return ""
	}
	for _, name := range first.Nodes {
		n.returning[name] = true
		if out == "" && n.newlyClosed[name] {
			out = name
		}
	}
	return out
}

// edited returns a copy of the node as the edit leaves it.
func edited(p *plan.Plan, node *corev1.Node, edit nodeedit.Edit) *corev1.Node {
	result, err := edit.Apply(node, p.Name, mark.Run{})
	if err != nil {
		// An annotation that cannot be read claims nothing here; the executor refuses to run over one.
		unmarked := *node
		unmarked.Annotations = nil
		return edited(p, &unmarked, edit)
	}
	// The node controller takes off the taint that mirrors a cordon.
	if node.Spec.Unschedulable && !result.Node.Spec.Unschedulable {
		result.Node.Spec.Taints = slices.DeleteFunc(slices.Clone(result.Node.Spec.Taints), func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnschedulable })
	}
	return result.Node
}

// tainted is edited for an edit that adds taints. No run overwrites another writer's taint,
// so the node keeps it; checkConflicts reports the conflict.
func tainted(intent *planIntent, node *corev1.Node, edit nodeedit.Edit) *corev1.Node {
	next := edited(intent.plan, node, edit)
	for _, t := range node.Spec.Taints {
		if !intent.planned(t) && !nodeedit.Replaces(intent.plan, t) && !slices.ContainsFunc(next.Spec.Taints, func(has corev1.Taint) bool { return has.MatchTaint(&t) && has.Value == t.Value }) {
			next.Spec.Taints = append(next.Spec.Taints, t)
		}
	}
	return next
}

// apply makes an edit that adds taints to those of the nodes that still exist.
func (n *nodeState) apply(edit nodeedit.Edit, names []string) {
	for _, name := range names {
		if node := n.model.Node(name); node != nil {
			n.set(tainted(n.intent, node, edit))
		}
	}
}

func (n *nodeState) set(node *corev1.Node) {
	if takesOrdinaryPods(n.model.Node(node.Name)) {
		n.open--
	}
	if takesOrdinaryPods(node) {
		n.open++
	}
	n.model.SetNode(node)
}

// closeUpcoming steers pods away, at a drain step's first wave, from all that the step has yet to drain.
func (n *nodeState) closeUpcoming(wave plan.Wave) {
	if n.softTaintedStep != wave.Step {
		n.softTaintedStep = wave.Step
		n.apply(n.edits.Upcoming(wave), wave.Upcoming)
	}
}

func (n *nodeState) markClosed(name string, returns bool) {
	n.newlyClosed[name] = true
	n.returning[name] = returns
	n.closedForGood = n.closedForGood || !returns
}

// takeNewlyClosed returns the nodes closed since the last call, by name, and whether any of them stays closed after its batch.
func (n *nodeState) takeNewlyClosed() (names []string, forGood bool) {
	names, forGood = slices.Sorted(maps.Keys(n.newlyClosed)), n.closedForGood
	clear(n.newlyClosed)
	n.closedForGood = false
	return names, forGood
}

// untaint gives back one of the wave's nodes.
func (n *nodeState) untaint(name string, wave plan.Wave) {
	n.adopted[name] = n.adopted[name] || wave.Action.Adopt
	n.reopen(edited(n.intent.plan, n.untainted(name, n.adopted[name]), n.edits.Untaint(wave)))
}

// replace puts in the node's place one that has none of the plan's taints.
func (n *nodeState) replace(name string) {
	n.adopted[name] = true
	n.reopen(n.untainted(name, true))
}

func (n *nodeState) reopen(node *corev1.Node) {
	n.set(node)
	n.leftOn[node.Name] = slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool { return !n.intent.planned(t) })
	delete(n.returning, node.Name)
}

// untainted returns the node without what this plan has added to it. It starts from the snapshot,
// which has none of the simulated edits, and whose annotation lists what real runs have added.
func (n *nodeState) untainted(name string, adopt bool) *corev1.Node {
	return edited(n.intent.plan, n.snapshot.Node(name), n.edits.Removal(adopt))
}

// whileUntainted calls try with the nodes untainted in the model, and then restores them.
func (n *nodeState) whileUntainted(names map[string]bool, try func()) {
	for _, name := range slices.Sorted(maps.Keys(names)) {
		defer n.model.SetNode(n.model.Node(name))
		n.model.SetNode(n.untainted(name, n.intent.adopts))
	}
	try()
}
