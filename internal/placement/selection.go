package placement

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/taintctl/taintctl/internal/cluster"
)

// Selects reports whether the node meets the spec's nodeName, nodeSelector and required node affinity.
func Selects(spec *cluster.Spec, node *corev1.Node) bool {
	if spec.NodeName != "" && spec.NodeName != node.Name {
		return false
	}
	for key, value := range spec.NodeSelector {
		if !hasLabel(node, key, value) {
			return false
		}
	}
	required := spec.RequiredNodeAffinity()
	return required == nil || matcher(required)(node)
}

func hasLabel(node *corev1.Node, key, value string) bool {
	got, ok := node.Labels[key]
	return ok && got == value
}

func matcher(selector *corev1.NodeSelector) func(*corev1.Node) bool {
	parsed := nodeaffinity.NewLazyErrorNodeSelector(selector)
	return func(node *corev1.Node) bool {
		// To the scheduler, too, a term that does not parse is one that does not match.
		matches, _ := parsed.Match(node)
		return matches
	}
}

// rule is a test of a node's name and labels.
type rule struct {
	// reads has the label keys that it depends on.
	reads  []string
	admits func(*corev1.Node) bool
	// candidates, unless nil, has every node that it could admit, so that the others need no test.
	candidates nodeSet
	refused    nodeSet
}

// ruleTable evaluates each distinct rule once, and a node again only when a label that the rule reads changes.
type ruleTable struct {
	nodes   *nodeTable
	byName  map[Refusal]*rule
	readers map[string][]*rule
	bySpec  map[*cluster.Spec][]filterFailure
}

func newRuleTable(nodes *nodeTable) *ruleTable {
	return &ruleTable{nodes: nodes, byName: map[Refusal]*rule{}, readers: map[string][]*rule{}, bySpec: map[*cluster.Spec][]filterFailure{}}
}

// refused returns the nodes that fail the rule with this name. The set stays current.
func (t *ruleTable) refused(name Refusal, build func() rule) nodeSet {
	if known, ok := t.byName[name]; ok {
		return known.refused
	}
	r := build()
	if r.candidates == nil {
		r.candidates = t.nodes.all
	}
	r.refused = t.nodes.all.clone()
	for i := range r.candidates.members() {
		r.refused.put(i, !r.admits(t.nodes.list[i]))
	}
	r.candidates = nil
	t.byName[name] = &r
	for _, key := range r.reads {
		t.readers[key] = append(t.readers[key], &r)
	}
	return r.refused
}

func (t *ruleTable) reevaluate(node int, relabelled []string) {
	for _, key := range relabelled {
		for _, r := range t.readers[key] {
			r.refused.put(node, !r.admits(t.nodes.list[node]))
		}
	}
}

// filter lists what the spec's nodeName, nodeSelector, node affinity and features refuse. The list is shared.
func (t *ruleTable) filter(spec *cluster.Spec) []filterFailure {
	required := spec.RequiredNodeAffinity()
	if spec.NodeName == "" && len(spec.NodeSelector) == 0 && required == nil && len(spec.Features) == 0 {
		return nil
	}
	list, ok := t.bySpec[spec]
	if ok {
		return list
	}
	add := func(cause Cause, subject string, build func() rule) {
		refusal := Refusal{Cause: cause, Subject: subject}
		list = append(list, filterFailure{Refusal: refusal, nodes: t.refused(refusal, build)})
	}
	if name := spec.NodeName; name != "" {
		add(NodeName, name, func() rule {
			return rule{candidates: t.named(t.nodes.none(), name), admits: func(node *corev1.Node) bool { return node.Name == name }}
		})
	}
	for _, key := range slices.Sorted(maps.Keys(spec.NodeSelector)) {
		value := spec.NodeSelector[key]
		add(Selector, key+"="+value, func() rule {
			return rule{
				reads:      []string{key},
				candidates: t.labelled(t.nodes.none(), key, value),
				admits:     func(node *corev1.Node) bool { return hasLabel(node, key, value) },
			}
		})
	}
	if required != nil {
		add(NodeAffinity, describe(required), func() rule { return t.selectorRule(required) })
	}
	for _, feature := range spec.Features {
		declares := func(node *corev1.Node) bool { return slices.Contains(node.Status.DeclaredFeatures, feature) }
		// Where no node declares it, the cluster is too old to ask for that, or so new that every node has it.
		if slices.ContainsFunc(t.nodes.list, declares) {
			add(Feature, feature, func() rule { return rule{admits: declares} })
		}
	}
	t.bySpec[spec] = list
	return list
}

func (t *ruleTable) selectorRule(selector *corev1.NodeSelector) rule {
	r := rule{admits: matcher(selector), candidates: t.nodes.none()}
	for _, term := range selector.NodeSelectorTerms {
		candidates := t.nodes.all.clone()
		for _, e := range term.MatchExpressions {
			r.reads = append(r.reads, e.Key)
			if e.Operator == corev1.NodeSelectorOpIn {
				candidates.keep(t.labelled(t.nodes.none(), e.Key, e.Values...))
			}
		}
		for _, e := range term.MatchFields {
			if e.Key == metav1.ObjectNameField && e.Operator == corev1.NodeSelectorOpIn {
				candidates.keep(t.named(t.nodes.none(), e.Values...))
			}
		}
		r.candidates.add(candidates)
	}
	return r
}

func labelRule(selector labels.Selector) rule {
	r := rule{admits: func(node *corev1.Node) bool { return selector.Matches(labels.Set(node.Labels)) }}
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		r.reads = append(r.reads, requirement.Key())
	}
	return r
}

// labelled and named add nodes to a set, and return it.
func (t *ruleTable) labelled(set nodeSet, key string, values ...string) nodeSet {
	for _, value := range values {
		if d := t.nodes.topology(key).byValue[value]; d != nil {
			d.putIn(set, true)
		}
	}
	return set
}

func (t *ruleTable) named(set nodeSet, names ...string) nodeSet {
	for _, name := range names {
		if i, ok := t.nodes.byName[name]; ok {
			set.put(i, true)
		}
	}
	return set
}

// describe writes a node selector as kubectl's -l would. Different selectors read differently.
func describe(selector *corev1.NodeSelector) string {
	var terms []string
	for _, term := range selector.NodeSelectorTerms {
		var parts []string
		for _, e := range term.MatchExpressions {
			parts = append(parts, describeRequirement(e))
		}
		for _, e := range term.MatchFields {
			parts = append(parts, "field "+describeRequirement(e))
		}
		if len(parts) > 0 {
			terms = append(terms, strings.Join(parts, ", "))
		}
	}
	if len(terms) == 0 {
		return "with no terms"
	}
	return strings.Join(terms, " or ")
}

func describeRequirement(e corev1.NodeSelectorRequirement) string {
	values := strings.Join(e.Values, ",")
	switch e.Operator {
	case corev1.NodeSelectorOpExists:
		return e.Key
	case corev1.NodeSelectorOpDoesNotExist:
		return "!" + e.Key
	case corev1.NodeSelectorOpGt:
		return e.Key + ">" + values
	case corev1.NodeSelectorOpLt:
		return e.Key + "<" + values
	default:
		return e.Key + " " + strings.ToLower(string(e.Operator)) + " (" + values + ")"
	}
}
