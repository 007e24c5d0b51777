package gates

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
)

// judgeNodes has no patience: these holds fail the gate at once.
func (r *Report) judgeNodes(in Input) {
	for _, name := range in.Targets {
		node := in.Snapshot.Node(name)
		held, holds := in.Held[name]
		if node == nil || holds && node.UID != held.UID {
			r.Gone = append(r.Gone, name)
			continue
		}
		if beingRemoved(node) {
			continue
		}
		about := cluster.Ref{Kind: cluster.KindNode, Name: name}
		if !cluster.Ready(node) && !in.Baseline.NotReady[name] && !slices.Contains(in.Down, name) {
			r.Holds = append(r.Holds, Hold{Gate: checks.GateNodes, About: about, Problem: fmt.Sprintf("node %s is no longer Ready", name)})
		}
		// Until the watch shows the run's own write, the taint is not missing but on its way.
		if order, err := resourceversion.CompareResourceVersion(node.ResourceVersion, held.ResourceVersion); err == nil && order < 0 {
			continue
		}
		for _, taint := range held.Taints {
			if !slices.ContainsFunc(node.Spec.Taints, isTaint(taint)) {
				r.Holds = append(r.Holds, Hold{
					Gate: checks.GateNodes, About: about,
					Problem: fmt.Sprintf("another writer removed %s from node %s", taint.ToString(), name),
				})
			}
		}
	}
}

// beingRemoved recognises a node on its way to being gone. Its machine stops, and it goes NotReady, before it is deleted.
func beingRemoved(node *corev1.Node) bool {
	return node.DeletionTimestamp != nil || slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Key == "ToBeDeletedByClusterAutoscaler" || t.Key == "karpenter.sh/disrupted"
	})
}

func isTaint(want corev1.Taint) func(corev1.Taint) bool {
	return func(t corev1.Taint) bool { return t.MatchTaint(&want) && t.Value == want.Value }
}
