package placement

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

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
