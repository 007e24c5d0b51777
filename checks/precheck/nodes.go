package precheck

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// takesOrdinaryPods reports whether a pod with no toleration could be scheduled on the node.
func takesOrdinaryPods(node *corev1.Node) bool {
	return !node.Spec.Unschedulable && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return cluster.Hard(t.Effect) })
}

// planned reports whether the taint is one of the plan's, with whatever effect.
func (sim *simulation) planned(t corev1.Taint) bool {
	return slices.Contains(sim.Plan.Taints, plan.Taint{Key: t.Key, Value: t.Value})
}

// closed reports whether the node carries one of the plan's taints with a hard effect.
func (sim *simulation) closed(node *corev1.Node) bool {
	return node != nil && slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return cluster.Hard(t.Effect) && sim.planned(t) })
}

// taint writes the plan's taints and labels on the wave's nodes, and a drain's cordon.
func (sim *simulation) taint(wave plan.Wave, effect corev1.TaintEffect) {
	wasOpen := sim.open
	for _, name := range wave.Nodes {
		old := sim.model.Node(name)
		if old == nil {
			continue
		}
		node := sim.labelled(old)
		node.Spec.Taints = withTaints(old.Spec.Taints, sim.Plan.Taints, effect)
		node.Spec.Unschedulable = old.Spec.Unschedulable || wave.Action.Cordon
		if !slices.Equal(old.Spec.Taints, node.Spec.Taints) || node.Spec.Unschedulable != old.Spec.Unschedulable || !maps.Equal(old.Labels, node.Labels) {
			sim.setNode(node)
		}
		if cluster.Hard(effect) {
			sim.unsettled[name], sim.returning[name] = true, wave.Returns
			sim.closedForGood = sim.closedForGood || !wave.Returns
			sim.judgeDaemonSets(wave, node, effect)
		}
	}
	if wasOpen > 0 && sim.open == 0 {
		sim.raiseWholeCluster(wave)
	}
}

// labelled returns a shallow copy of the node with the plan's labels.
func (sim *simulation) labelled(node *corev1.Node) *corev1.Node {
	next := *node
	if len(sim.Plan.Labels) > 0 {
		next.Labels = map[string]string{}
		maps.Copy(next.Labels, node.Labels)
		maps.Copy(next.Labels, sim.Plan.Labels)
	}
	return &next
}

// withTaints adds the taints with an effect. A hard effect replaces the soft one, and the soft one never joins a hard one.
func withTaints(have []corev1.Taint, taints []plan.Taint, effect corev1.TaintEffect) []corev1.Taint {
	have = slices.Clone(have)
	for _, taint := range taints {
		ours := func(t corev1.Taint) bool { return t.Key == taint.Key && t.Value == taint.Value }
		if slices.ContainsFunc(have, func(t corev1.Taint) bool { return ours(t) && (t.Effect == effect || !cluster.Hard(effect)) }) {
			continue
		}
		have = slices.DeleteFunc(have, func(t corev1.Taint) bool { return ours(t) && !cluster.Hard(t.Effect) })
		have = append(have, taint.With(effect))
	}
	return have
}

func (sim *simulation) setNode(node *corev1.Node) {
	if takesOrdinaryPods(sim.model.Node(node.Name)) {
		sim.open--
	}
	if takesOrdinaryPods(node) {
		sim.open++
	}
	sim.model.SetNode(node)
}

func (sim *simulation) raiseWholeCluster(wave plan.Wave) {
	if slices.ContainsFunc(sim.found.general, func(f checks.Finding) bool { return f.Code == checks.WholeCluster }) {
		return
	}
	said := wording{
		says:   "No node would be left for pods that have no toleration",
		detail: []string{"the plan targets " + strconv.Itoa(len(sim.Targets)) + " of " + words.Count(len(sim.Snapshot.Nodes()), "node")},
		fix:    "narrow nodes.selector or nodes.names, or add nodes first. If this is meant:",
		paste:  waiver.YAML(checks.WholeCluster, nil),
	}
	switch {
	case wave.Returns && len(wave.Nodes) > 1:
		said.detail[0] = "one batch takes out all the nodes that are open to them: " + words.Some(wave.Nodes)
		said.fix = "make the batch smaller, or add nodes first. If this is meant:"
	case len(sim.Targets) < len(sim.Snapshot.Nodes()):
		said.detail[0] += ", and the rest are cordoned or tainted already"
	}
	sim.found.raiseGeneral(checks.WholeCluster, blocks, wave.Nodes, said)
}
