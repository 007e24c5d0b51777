package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/taintctl/taintctl/internal/conventions"
)

const (
	// maxExpression is the most that the API server's CEL parser takes.
	maxExpression = 100_000
	// namesPerList keeps a list of the longest node names within that.
	namesPerList = 350
)

// literal is the only way in which text gets into an expression. CEL reads every escape that Go writes here.
func literal(text string) string { return strconv.QuoteToASCII(text) }

func matchConditions() []admissionv1.MatchCondition {
	return []admissionv1.MatchCondition{
		{Name: "not-a-system-namespace", Expression: "!request.namespace.matches(" + literal(anyOf(conventions.SystemNamespaces())) + ")"},
		// Anyone can set a mirror pod's annotation, but only a kubelet is in this group.
		{Name: "not-a-static-pod", Expression: `!("system:nodes" in request.userInfo.groups)`},
	}
}

// variables spells the policy out. The API server computes one only when a validation comes to it.
// An update is judged by what it adds, so that what exists already can still be scaled, relabelled and deleted.
func (g *Guard) variables() []admissionv1.Variable {
	specOf := func(object string) string {
		return fmt.Sprintf(`request.kind.kind == "Pod" ? dyn(%[1]s).spec : request.kind.kind == "CronJob" ? dyn(%[1]s).spec.jobTemplate.spec.template.spec : dyn(%[1]s).spec.template.spec`, object)
	}
	variables := []admissionv1.Variable{
		{Name: "spec", Expression: specOf("object")},
		{Name: "oldSpec", Expression: `request.operation == "CREATE" ? dyn({}) : ` + specOf("oldObject")},
		{Name: "tolerations", Expression: `variables.spec.?tolerations.orValue([])`},
		{Name: "oldTolerations", Expression: `variables.oldSpec.?tolerations.orValue([])`},
		{Name: "nodeName", Expression: `variables.spec.?nodeName.orValue("")`},
	}
	var tolerates []string
	for _, taint := range g.taints {
		tolerates = append(tolerates, fmt.Sprintf("variables.tolerations.exists(t, %s%s) &&\n!variables.oldTolerations.exists(t, %[1]s)", matches(taint), notInjected(taint)))
	}
	targets := []string{"false"}
	for names := range slices.Chunk(g.targets, namesPerList) {
		quoted := make([]string, len(names))
		for i, name := range names {
			quoted[i] = literal(name)
		}
		list := fmt.Sprint("targets", len(targets))
		variables, targets = append(variables, admissionv1.Variable{Name: list, Expression: "[" + strings.Join(quoted, ", ") + "]"}), append(targets, "variables.nodeName in variables."+list)
	}
	return append(variables,
		admissionv1.Variable{Name: "tolerates", Expression: strings.Join(tolerates, " ||\n")},
		admissionv1.Variable{Name: "namesTarget", Expression: `variables.nodeName != variables.oldSpec.?nodeName.orValue("") && (` + strings.Join(targets[min(1, len(targets)-1):], " || ") + ")"},
		admissionv1.Variable{Name: "owners", Expression: `dyn(object).metadata.?ownerReferences.orValue([]).filter(o, o.?controller.orValue(false))`},
		// A ReplicaSet is named after its Deployment and a hash.
		admissionv1.Variable{Name: "workloads", Expression: `(request.kind.kind == "Pod" && size(variables.owners) > 0 ? [] : [dyn(object).metadata.?name.orValue("")]) +
variables.owners.map(o, o.name) +
variables.owners.filter(o, o.kind in ["ReplicaSet", "ReplicationController"] && o.name.contains("-"))
  .map(o, o.name.substring(0, o.name.lastIndexOf("-")))`},
		// A Job's name begins with that of the CronJob or the custom resource that made it.
		admissionv1.Variable{Name: "ofAllowedJob", Expression: `variables.owners.exists(o, o.kind == "Job" && (request.namespace + "/" + o.name).matches(` +
			literal(strings.TrimSuffix(anyOf(g.allowed), "$")+"-") + "))"},
		admissionv1.Variable{Name: "allowed", Expression: `variables.ofAllowedJob || variables.workloads.exists(name, (request.namespace + "/" + name).matches(` + literal(anyOf(g.allowed)) + "))"},
	)
}

// matches is the scheduler's rule for whether the toleration t matches the taint.
func matches(taint corev1.Taint) string {
	value := `t.?operator.orValue("") == "Exists" || t.?operator.orValue("") in ["", "Equal"] && t.?value.orValue("") == ` + literal(taint.Value)
	if number, err := strconv.ParseInt(taint.Value, 10, 64); err == nil && len(content.IsDecimalInteger(taint.Value)) == 0 {
		value += fmt.Sprintf(` || t.?operator.orValue("") == "Gt" && %[1]d > int(t.value) || t.?operator.orValue("") == "Lt" && %[1]d < int(t.value)`, number)
	}
	return fmt.Sprintf(`t.?key.orValue("") in ["", %s] && t.?effect.orValue("") in ["", %s] && (%s)`, literal(taint.Key), literal(string(taint.Effect)), value)
}

// notInjected spares the toleration that the ExtendedResourceToleration plugin gives a pod which requests the device that the taint is named after.
func notInjected(taint corev1.Taint) string {
	if !namesDevice(taint) {
		return ""
	}
	return fmt.Sprintf(` &&
  !(request.kind.kind == "Pod" && t.?key.orValue("") == %[1]s && t.?operator.orValue("") == "Exists" && t.?effect.orValue("") == "NoSchedule" &&
    (variables.spec.containers + variables.spec.?initContainers.orValue([])).exists(c, %[1]s in c.?resources.?requests.orValue({})))`, literal(taint.Key))
}

func namesDevice(taint corev1.Taint) bool {
	return taint.Effect == corev1.TaintEffectNoSchedule && conventions.IsDevice(corev1.ResourceName(taint.Key))
}

// anyOf returns a regular expression for what path.Match accepts with any of the patterns, which must be valid.
func anyOf(patterns []string) string {
	alternatives := make([]string, len(patterns))
	for i, pattern := range patterns {
		alternatives[i] = globPart().ReplaceAllStringFunc(pattern, func(part string) string {
			switch part[0] {
			case '*':
				return "[^/]*"
			case '?':
				return "[^/]"
			case '[':
				return characterClass(part[1 : len(part)-1])
			case '\\':
				part = part[1:]
			}
			return regexp.QuoteMeta(part)
		})
	}
	return "^(?:" + strings.Join(alternatives, "|") + ")$"
}

// globPart finds an escaped character, a class, a run of plain text, or any other one character.
func globPart() *regexp.Regexp {
	return regexp.MustCompile(`(?s)\\.|\[(?:\\.|[^\\\]])*\]|[^\\\[*?]+|.`)
}

// characterClass writes each character by its number. A range that runs backwards matches nothing in a pattern, and would not compile.
func characterClass(inside string) string {
	inside, negated := strings.CutPrefix(inside, "^")
	var ranges strings.Builder
	for _, m := range regexp.MustCompile(`(?s)\\?(.)(?:-\\?(.))?`).FindAllStringSubmatch(inside, -1) {
		if ends := []rune(m[1] + m[2]); ends[0] <= ends[len(ends)-1] {
			fmt.Fprintf(&ranges, `\x{%x}-\x{%x}`, ends[0], ends[len(ends)-1])
		}
	}
	class := ranges.String()
	if class == "" {
		class, negated = `\s\S`, !negated
	}
	if negated {
		return "[^" + class + "]"
	}
	return "[" + class + "]"
}
