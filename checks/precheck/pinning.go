package precheck

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/words"
)

// futurePool is the cluster's nodes as the plan leaves them: inside are those with its taints.
type futurePool struct{ inside, outside []*corev1.Node }

func (sim *simulation) futurePool() futurePool {
	var pool futurePool
	for _, node := range sim.Snapshot.Nodes() {
		switch {
		case sim.targeted[node.Name]:
			pool.inside = append(pool.inside, sim.labelled(node))
		case slices.ContainsFunc(node.Spec.Taints, sim.planned):
			pool.inside = append(pool.inside, node)
		default:
			pool.outside = append(pool.outside, node)
		}
	}
	return pool
}

// draws reports whether the spec can run only in the pool, or prefers it.
func (p futurePool) draws(spec *cluster.Spec) bool {
	if !slices.ContainsFunc(p.inside, func(node *corev1.Node) bool { return placement.Selects(spec, node) && placement.Equips(spec, node) }) {
		return false
	}
	rivals := slices.DeleteFunc(slices.Clone(p.outside), func(node *corev1.Node) bool { return !welcomes(node, spec) || !placement.Equips(spec, node) })
	if len(rivals) == 0 {
		return true
	}
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return false
	}
	terms, err := nodeaffinity.NewPreferredSchedulingTerms(spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	if err != nil {
		return false
	}
	best := func(nodes []*corev1.Node) (score int64) {
		for _, node := range nodes {
			score = max(score, terms.Score(node))
		}
		return score
	}
	return best(p.inside) > best(rivals)
}

func (sim *simulation) wordNotPinned() wording {
	said := wording{
		says:   "tolerates the taint, but nothing draws it to these nodes",
		detail: []string{"a toleration lets a pod in; the scheduler may still put it anywhere else"},
		fix:    "give it a nodeSelector for a label that only these nodes have. The plan's labels can add one.",
	}
	if selector := sim.poolSelector(); selector != "" {
		said.fix, said.paste = "add this to its pod template.", []string{"nodeSelector: {" + selector + "}"}
	}
	return said
}

// poolSelector gives, as YAML pairs, labels that mark the targets: the plan's own, or those of a plain selector.
func (sim *simulation) poolSelector() string {
	set := sim.Plan.Labels
	if len(set) == 0 && len(sim.Plan.Nodes.Names) == 0 {
		// A selector with more than equalities has no nodeSelector, and gives none here.
		if plain, err := labels.ConvertSelectorToLabelsMap(sim.Plan.Nodes.Selector); err == nil {
			set = plain
		}
	}
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(set)) {
		pairs = append(pairs, words.YAML(key)+": "+words.YAML(set[key]))
	}
	return strings.Join(pairs, ", ")
}
