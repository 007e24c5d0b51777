package autoscaler

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
)

// mismatch completes "NodePool NAME ..." with why it can make no node for the need, whatever its limits, or is empty.
func mismatch(s *cluster.Snapshot, pool *conventions.NodePool, need Need) string {
	switch {
	case pool.DeletionTimestamp != nil:
		return "is being deleted"
	case pool.Spec.Replicas != nil:
		return "has a fixed number of replicas"
	case meta.IsStatusConditionFalse(pool.Status.Conditions, "Ready"):
		return "is not Ready"
	}
	for _, taint := range pool.Spec.Template.Spec.Taints {
		if cluster.Hard(taint.Effect) && need.Pod.Spec.Toleration(taint) == nil {
			return "has the taint " + taint.ToString() + ", which it does not tolerate"
		}
	}
	offered := slices.Concat(pool.Spec.Template.Spec.Requirements, []corev1.NodeSelectorRequirement{in(conventions.NodePoolLabel, pool.Name)})
	for _, key := range slices.Sorted(maps.Keys(pool.Spec.Template.Metadata.Labels)) {
		offered = append(offered, in(key, pool.Spec.Template.Metadata.Labels[key]))
	}
	var unmet corev1.NodeSelectorRequirement
	for _, term := range need.Terms {
		i := slices.IndexFunc(term, func(r corev1.NodeSelectorRequirement) bool {
			return !satisfiable(about(r.Key, term), about(r.Key, offered), func() bool { return cloudSets(s, pool, r.Key) })
		})
		if i < 0 {
			return ""
		}
		unmet = term[i]
	}
	return strings.TrimSpace("makes no node that meets the requirement " + unmet.Key + " " + string(unmet.Operator) + " " + strings.Join(unmet.Values, ","))
}

func about(key string, all []corev1.NodeSelectorRequirement) []corev1.NodeSelectorRequirement {
	return slices.DeleteFunc(slices.Clone(all), func(r corev1.NodeSelectorRequirement) bool { return r.Key != key })
}

// satisfiable reports whether some value of one label, or its absence, could meet both lists. In doubt it says yes.
func satisfiable(wanted, offered []corev1.NodeSelectorRequirement, mayBeSet func() bool) bool {
	if len(offered) == 0 {
		return meets(wanted, nil) || mayBeSet()
	}
	all := slices.Concat(wanted, offered)
	i := slices.IndexFunc(all, func(r corev1.NodeSelectorRequirement) bool { return r.Operator == corev1.NodeSelectorOpIn })
	return i < 0 || slices.ContainsFunc(all[i].Values, func(value string) bool { return meets(all, map[string]string{all[i].Key: value}) })
}

// meets passes over a requirement that the scheduler does not know, such as Karpenter's Gte.
func meets(all []corev1.NodeSelectorRequirement, labels map[string]string) bool {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: labels}}
	return !slices.ContainsFunc(all, func(r corev1.NodeSelectorRequirement) bool {
		parsed, err := nodeaffinity.NewNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{r}}}})
		return err == nil && !parsed.Match(node)
	})
}

// cloudSets reports whether the pool's nodes may get a label that its template does not name: one that clouds set, or that one of its nodes has.
func cloudSets(s *cluster.Snapshot, pool *conventions.NodePool, key string) bool {
	return conventions.SetByCloud(key) || slices.ContainsFunc(s.Nodes(), func(node *corev1.Node) bool {
		_, has := node.Labels[key]
		return has && node.Labels[conventions.NodePoolLabel] == pool.Name
	})
}
