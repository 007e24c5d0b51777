// Package autoscaler says what a pod needs of a new node, whether Karpenter or Cluster Autoscaler could add one, and which placeholder asks for it.
package autoscaler

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/plan"
)

// scalesUp reports whether any drain of the plan does.
func scalesUp(p *plan.Plan) bool {
	return slices.ContainsFunc(p.Actions(), func(s plan.Step) bool { return s.ScaleUp })
}

// AwaitsNewNodes reports whether a run that destroys a machine waits for another to match the plan's selector.
func AwaitsNewNodes(p *plan.Plan) bool { return len(p.Nodes.Names) == 0 && !scalesUp(p) }

// Need is what a pod asks of a new node.
type Need struct {
	Pod *cluster.Pod
	// Terms are as in a required node affinity: the node must meet all of one of them.
	Terms [][]corev1.NodeSelectorRequirement
}

// NeedOf takes the pod that is to run, the node that it leaves, which may be nil, and the drain's to.
// It reports false if no new node could take the pod, or no placeholder could stand for it.
func NeedOf(s *cluster.Snapshot, pod *cluster.Pod, from *corev1.Node, to string) (Need, bool) {
	spec := pod.Spec
	zones, zonal := s.ZonesOf(pod)
	if !zonal || spec.NodeName != "" || pod.Pinned != "" || len(spec.ResourceClaims) > 0 ||
		slices.ContainsFunc(spec.RequiredPodAffinity(), func(t corev1.PodAffinityTerm) bool { return t.TopologyKey == corev1.LabelHostname }) {
		return Need{}, false
	}
	common := requirementsOf(to)
	for _, key := range slices.Sorted(maps.Keys(spec.NodeSelector)) {
		common = append(common, in(key, spec.NodeSelector[key]))
	}
	if len(zones) > 0 {
		common = append(common, in(corev1.LabelTopologyZone, zones...))
	}
	common = append(common, domains(s, pod, from)...)

	need, terms := Need{Pod: pod}, []corev1.NodeSelectorTerm{{}}
	if required := spec.RequiredNodeAffinity(); required != nil {
		terms = required.NodeSelectorTerms
	}
	for _, term := range terms {
		if all, ok := withoutNames(slices.Concat(term.MatchExpressions, term.MatchFields, common)); ok {
			need.Terms = append(need.Terms, all)
		}
	}
	return need, len(need.Terms) > 0
}

// withoutNames drops what a term says of nodes' names, which Karpenter refuses. It reports false if the term asks for particular nodes.
func withoutNames(term []corev1.NodeSelectorRequirement) (_ []corev1.NodeSelectorRequirement, ok bool) {
	names := func(r corev1.NodeSelectorRequirement) bool {
		return r.Key == corev1.LabelHostname || r.Key == "metadata.name"
	}
	ok = !slices.ContainsFunc(term, func(r corev1.NodeSelectorRequirement) bool { return names(r) && r.Operator == corev1.NodeSelectorOpIn })
	return slices.DeleteFunc(term, names), ok
}

func in(key string, values ...string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
}

// requirementsOf takes a label selector that is known to parse.
func requirementsOf(selector string) (all []corev1.NodeSelectorRequirement) {
	operators := map[selection.Operator]corev1.NodeSelectorOperator{
		selection.In: corev1.NodeSelectorOpIn, selection.Equals: corev1.NodeSelectorOpIn, selection.DoubleEquals: corev1.NodeSelectorOpIn,
		selection.NotIn: corev1.NodeSelectorOpNotIn, selection.NotEquals: corev1.NodeSelectorOpNotIn,
		selection.Exists: corev1.NodeSelectorOpExists, selection.DoesNotExist: corev1.NodeSelectorOpDoesNotExist,
		selection.GreaterThan: corev1.NodeSelectorOpGt, selection.LessThan: corev1.NodeSelectorOpLt,
	}
	parsed, _ := labels.ParseToRequirements(selector)
	for _, r := range parsed {
		all = append(all, corev1.NodeSelectorRequirement{Key: r.Key(), Operator: operators[r.Operator()], Values: r.ValuesUnsorted()})
	}
	return all
}

// keepsApart lists the pod's required anti-affinity, and a hard spread of 1 over nodes as if it were that.
func keepsApart(spec *cluster.Spec) []corev1.PodAffinityTerm {
	terms := slices.Clone(spec.RequiredPodAntiAffinity())
	for _, c := range spec.Spread {
		if c.WhenUnsatisfiable == corev1.DoNotSchedule && c.TopologyKey == corev1.LabelHostname && c.MaxSkew == 1 {
			terms = append(terms, corev1.PodAffinityTerm{TopologyKey: c.TopologyKey, LabelSelector: c.LabelSelector})
		}
	}
	return terms
}

func selectsItself(term corev1.PodAffinityTerm, pod *cluster.Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
	return err == nil && selector.Matches(labels.Set(pod.Labels))
}

// domains turns what ties the pod to other pods, over zones or the like, into requirements. A placeholder
// lacks the pod's labels, so the scheduler cannot count it among the pod's siblings.
func domains(s *cluster.Snapshot, pod *cluster.Pod, from *corev1.Node) (all []corev1.NodeSelectorRequirement) {
	stayIn := func(key string) {
		if from != nil && key != corev1.LabelHostname && from.Labels[key] != "" {
			all = append(all, in(key, from.Labels[key]))
		}
	}
	for _, term := range pod.Spec.RequiredPodAffinity() {
		stayIn(term.TopologyKey)
	}
	for _, c := range pod.Spec.Spread {
		if c.WhenUnsatisfiable == corev1.DoNotSchedule {
			stayIn(c.TopologyKey)
		}
	}
	for _, term := range keepsApart(pod.Spec) {
		if term.TopologyKey == corev1.LabelHostname || !selectsItself(term, pod) {
			continue
		}
		taken := corev1.NodeSelectorRequirement{Key: term.TopologyKey, Operator: corev1.NodeSelectorOpNotIn}
		for _, sibling := range s.PodsOf(s.WorkloadOf(pod).Ref) {
			if node := s.Node(sibling.Node); node != nil && sibling.Placed() && sibling.Name != pod.Name && node.Labels[taken.Key] != "" {
				taken.Values = append(taken.Values, node.Labels[taken.Key])
			}
		}
		if len(taken.Values) > 0 {
			all = append(all, taken)
		}
	}
	return all
}
