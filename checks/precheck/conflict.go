package precheck

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/words"
)

// judgeConflicts refuses taints and labels that would overwrite another writer's, or that a controller would.
func (sim *simulation) judgeConflicts() {
	for _, taint := range sim.Plan.Taints {
		sim.judgeKey(checks.TaintConflict, "taint", taint.Key, taint.Value, taintKeyOwner(taint.Key), func(node *corev1.Node) (values []string) {
			for _, t := range node.Spec.Taints {
				if t.Key == taint.Key {
					values = append(values, t.Value)
				}
			}
			return values
		})
	}
	for _, key := range slices.Sorted(maps.Keys(sim.Plan.Labels)) {
		sim.judgeKey(checks.LabelConflict, "label", key, sim.Plan.Labels[key], labelKeyOwner(key), func(node *corev1.Node) []string {
			if value, ok := node.Labels[key]; ok {
				return []string{value}
			}
			return nil
		})
	}
}

func (sim *simulation) judgeKey(code checks.Code, noun, key, value, owner string, valuesOn func(*corev1.Node) []string) {
	if owner != "" {
		sim.found.raiseGeneral(code, bars, nil, wording{
			says: fmt.Sprintf("The %s key %s belongs to %s, which sets and removes it by its own rules", noun, key, owner),
			fix:  "use a key of your own, such as dedicated or example.com/maintenance.",
		})
		return
	}
	holders := map[string][]string{}
	var nodes []string
	for _, name := range sim.scope {
		node := sim.Snapshot.Node(name)
		if node == nil {
			continue
		}
		values := valuesOn(node)
		if i := slices.IndexFunc(values, func(v string) bool { return v != value }); i >= 0 {
			holders[values[i]], nodes = append(holders[values[i]], name), append(nodes, name)
		}
	}
	if len(nodes) == 0 {
		return
	}
	said := wording{
		says:  fmt.Sprintf("The %s %s has another value on %s, and the plan would set %q", noun, key, words.Count(len(nodes), "target"), value),
		fix:   "use another key, or leave those nodes out. If nothing relies on the old value, remove it first:",
		paste: []string{fmt.Sprintf("kubectl %s node %s %s-", noun, strings.Join(nodes, " "), key)},
	}
	for _, other := range slices.Sorted(maps.Keys(holders)) {
		said.detail = append(said.detail, fmt.Sprintf("%q on %s", other, words.Some(holders[other])))
	}
	sim.found.raiseGeneral(code, bars, nodes, said)
}

// taintKeyOwner names the controller that manages a taint key, or is empty.
func taintKeyOwner(key string) string {
	if key == "ToBeDeletedByClusterAutoscaler" || key == "DeletionCandidateOfClusterAutoscaler" {
		return "Cluster Autoscaler"
	}
	switch keyPrefix(key) {
	case "node.kubernetes.io", "node.cloudprovider.kubernetes.io":
		return "Kubernetes"
	case "karpenter.sh":
		return "Karpenter"
	case "node.cluster.x-k8s.io":
		return "Cluster API"
	}
	return ""
}

// labelKeyOwner is taintKeyOwner for labels. Kubernetes leaves node-role.kubernetes.io
// and node-restriction.kubernetes.io to a cluster's operators, so they are not among its own.
func labelKeyOwner(key string) string {
	switch keyPrefix(key) {
	case "kubernetes.io", "k8s.io", "beta.kubernetes.io", "topology.kubernetes.io", "failure-domain.beta.kubernetes.io", "kubelet.kubernetes.io":
		return "Kubernetes"
	case "cluster-autoscaler.kubernetes.io":
		return "Cluster Autoscaler"
	}
	return taintKeyOwner(key)
}

func keyPrefix(key string) string {
	if prefix, _, found := strings.Cut(key, "/"); found {
		return prefix
	}
	return ""
}
