package placement

import (
	"cmp"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
)

// taintTable has each distinct taint with the nodes that have it.
type taintTable struct {
	nodes *nodeTable
	// list is sorted, so that a node with several taints is always refused for the same one.
	list []*taintEntry
}

type taintEntry struct {
	taint   corev1.Taint
	refusal Refusal
	nodes   nodeSet
}

func newTaintTable(nodes *nodeTable) *taintTable {
	t := &taintTable{nodes: nodes}
	for i := range nodes.list {
		t.note(i)
	}
	return t
}

func (t *taintTable) note(node int) {
	for taint := range effectiveTaints(t.nodes.list[node]) {
		at, found := slices.BinarySearchFunc(t.list, taint, func(b *taintEntry, taint corev1.Taint) int {
			// NoSchedule sorts before NoExecute: beside each other, it is the one that came first.
			return cmp.Or(cmp.Compare(b.taint.Key, taint.Key), cmp.Compare(b.taint.Value, taint.Value), cmp.Compare(taint.Effect, b.taint.Effect))
		})
		if !found {
			refusal := Refusal{Cause: Taint, Subject: taint.ToString(), Taint: taint}
			if isCordon(taint) {
				refusal = Refusal{Cause: Cordon}
			}
			t.list = slices.Insert(t.list, at, &taintEntry{taint: taint, refusal: refusal, nodes: t.nodes.none()})
		}
		t.list[at].nodes.put(node, true)
	}
}

func (t *taintTable) forget(node int) {
	t.list = slices.DeleteFunc(t.list, func(b *taintEntry) bool {
		if !b.nodes.has(node) {
			return false
		}
		b.nodes.put(node, false)
		return b.nodes.empty()
	})
}

// effectiveTaints yields a node's taints as they are once the node controller has caught up.
// The scheduler reads no conditions: it is the controller's taints that keep pods off a node
// that is not Ready. The cordon's taint follows spec.unschedulable in both directions.
func effectiveTaints(node *corev1.Node) iter.Seq[corev1.Taint] {
	return func(yield func(corev1.Taint) bool) {
		for _, taint := range node.Spec.Taints {
			taint.TimeAdded = nil
			if !isCordon(taint) && !yield(taint) {
				return
			}
		}
		if node.Spec.Unschedulable && !yield(corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}) {
			return
		}
		for _, condition := range node.Status.Conditions {
			if condition.Type != corev1.NodeReady {
				continue
			}
			switch condition.Status {
			case corev1.ConditionFalse:
				yield(corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule})
			case corev1.ConditionUnknown:
				yield(corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule})
			case corev1.ConditionTrue:
			}
			return
		}
	}
}

// Admits reports whether the node's cordon and hard taints let in a pod with these tolerations, once the node controller has caught up.
func Admits(node *corev1.Node, spec *cluster.Spec) bool {
	return !node.Spec.Unschedulable && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return cluster.Hard(t.Effect) && !isCordon(t) && spec.Toleration(t) == nil
	})
}

func isCordon(taint corev1.Taint) bool {
	return taint.Key == corev1.TaintNodeUnschedulable && taint.Effect == corev1.TaintEffectNoSchedule
}

// filter adds the hard taints that the pod does not tolerate, and then the cordon.
func (t *taintTable) filter(list []filterFailure, spec *cluster.Spec) []filterFailure {
	var cordon *taintEntry
	for _, b := range t.list {
		// A pod with nodeName bypasses the scheduler, and the kubelet rejects it only for NoExecute.
		hard := b.taint.Effect == corev1.TaintEffectNoExecute ||
			b.taint.Effect == corev1.TaintEffectNoSchedule && spec.NodeName == ""
		switch {
		case !hard || spec.Toleration(b.taint) != nil:
		case b.refusal.Cause == Cordon:
			cordon = b
		default:
			list = append(list, filterFailure{Refusal: b.refusal, nodes: b.nodes})
		}
	}
	if cordon != nil {
		list = append(list, filterFailure{Refusal: cordon.refusal, nodes: cordon.nodes})
	}
	return list
}

// fewestSoftTaints narrows the nodes to those with the fewest PreferNoSchedule taints that the pod does not tolerate.
func (t *taintTable) fewestSoftTaints(nodes nodeSet, spec *cluster.Spec) nodeSet {
	// byCount[n] has the nodes with n such taints so far.
	byCount := []nodeSet{nodes}
	for _, b := range t.list {
		if b.taint.Effect != corev1.TaintEffectPreferNoSchedule || spec.Toleration(b.taint) != nil {
			continue
		}
		if byCount[len(byCount)-1].meets(b.nodes) {
			byCount = append(byCount, t.nodes.none())
		}
		for n := len(byCount) - 1; n > 0; n-- {
			byCount[n].add(byCount[n-1].clone().keep(b.nodes))
			byCount[n-1].drop(b.nodes)
		}
	}
	for _, set := range byCount {
		if !set.empty() {
			return set
		}
	}
	return nodes
}

// severalSoft reports whether one of the nodes has more than one PreferNoSchedule taint that the spec does not tolerate.
func (t *taintTable) severalSoft(nodes nodeSet, spec *cluster.Spec) bool {
	seen := t.nodes.none()
	for _, b := range t.list {
		if b.taint.Effect != corev1.TaintEffectPreferNoSchedule || spec.Toleration(b.taint) != nil {
			continue
		}
		if b.nodes.meets(seen) {
			return true
		}
		seen.add(b.nodes.clone().keep(nodes))
	}
	return false
}
