// Package policy writes the ValidatingAdmissionPolicy that keeps a plan's pool for its workloads, and says whom it would refuse today.
package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/waiver"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// taintsAnnotation lists, on a policy, the taints that it guards.
const taintsAnnotation = "taintctl/taints"

// Guard is what a policy enforces.
type Guard struct {
	plan *plan.Plan
	// taints are those that the plan leaves on its targets.
	taints  []corev1.Taint
	targets []string
	// allowed has the plan's intended and exceptions, and by name the workloads that those cover only through their top owner.
	allowed plan.Globs
}

// New returns the Guard of a plan on these targets. Its error says why the plan can have none.
func New(p *plan.Plan, s *cluster.Snapshot, targets []string) (*Guard, error) {
	node, _, err := nodeedit.Edits{Plan: p}.Play(&corev1.Node{}, p.Waves([]string{""}), mark.Run{ID: "policy"})
	if err != nil {
		return nil, err
	}
	g := &Guard{plan: p, targets: slices.Sorted(slices.Values(targets)), allowed: slices.Concat(p.Intended, p.Exceptions)}
	for _, t := range node.Spec.Taints {
		if slices.Contains(injectedKeys(), t.Key) {
			return nil, fmt.Errorf("pods get a toleration of %s from Kubernetes itself, so no policy can guard it: choose a key of your own", t.Key)
		}
		if slices.Contains(p.Taints, plan.Taint{Key: t.Key, Value: t.Value}) {
			g.taints = append(g.taints, corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
		}
	}
	switch {
	case len(g.taints) == 0:
		return nil, errors.New("the plan leaves no taint on its nodes, so there is nothing to guard: give the plan that dedicates the pool")
	case len(p.Intended) == 0:
		return nil, errors.New("the plan has no intended, so its policy would refuse every workload: add a line such as intended: [batch/*]")
	}
	// Admission sees an object and its own owner, and not that owner's.
	for _, w := range s.Workloads() {
		if w.Top != w.Ref && !g.allowed.Match(w.ID()) && g.allowed.Match(w.Top.ID()) {
			g.allowed = append(g.allowed, waiver.Pattern(w.ID()))
		}
	}
	return g, nil
}

// injectedKeys are those that admission or the DaemonSet controller has pods tolerate.
func injectedKeys() []string {
	return []string{
		corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeUnschedulable, corev1.TaintNodeMemoryPressure,
		corev1.TaintNodeDiskPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeNetworkUnavailable,
	}
}

// Objects returns the policy and its binding.
func (g *Guard) Objects(action admissionv1.ValidationAction) (*admissionv1.ValidatingAdmissionPolicy, *admissionv1.ValidatingAdmissionPolicyBinding, error) {
	variables := g.variables()
	if i := slices.IndexFunc(variables, func(v admissionv1.Variable) bool { return len(v.Expression) > maxExpression }); i >= 0 {
		return nil, nil, fmt.Errorf("the policy's %s would pass the limit of %d characters: use fewer and wider patterns in intended and exceptions", variables[i].Name, maxExpression)
	}
	meta := mark.StateMeta("", g.plan.Name)
	policy := &admissionv1.ValidatingAdmissionPolicy{
		TypeMeta: typeMeta("ValidatingAdmissionPolicy"), ObjectMeta: meta,
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			FailurePolicy: new(admissionv1.Fail),
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{
				rule("", "pods", "replicationcontrollers"), rule("apps", "deployments", "replicasets", "statefulsets", "daemonsets"), rule("batch", "jobs", "cronjobs"),
			}},
			MatchConditions: matchConditions(),
			Variables:       variables,
			Validations: []admissionv1.Validation{
				g.validation("!variables.tolerates || variables.allowed", "tolerate "+g.taintNames(", ")+", by its key or with none"),
				g.validation("!variables.namesTarget || variables.allowed", "name one of its nodes in nodeName"),
			},
		},
	}
	policy.Annotations = map[string]string{taintsAnnotation: g.taintNames(",")}
	return policy, &admissionv1.ValidatingAdmissionPolicyBinding{
		TypeMeta: typeMeta("ValidatingAdmissionPolicyBinding"), ObjectMeta: meta,
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: meta.Name, ValidationActions: []admissionv1.ValidationAction{action}},
	}, nil
}

func typeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: kind}
}

func rule(group string, resources ...string) admissionv1.NamedRuleWithOperations {
	return admissionv1.NamedRuleWithOperations{RuleWithOperations: admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
		Rule:       admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{"v1"}, Resources: resources},
	}}
}

// validation has the plan's own words in its message, which is not CEL and must be one line.
func (g *Guard) validation(expression, deed string) admissionv1.Validation {
	message := fmt.Sprintf("only the workloads that the plan %s intends may %s.", g.plan.Name, deed)
	if g.plan.Protects != "" {
		message += " It protects: " + strings.TrimSuffix(g.plan.Protects, ".") + "."
	}
	if g.plan.Owner != "" {
		message += " Ask " + g.plan.Owner + "."
	}
	return admissionv1.Validation{Expression: expression, Message: strings.Join(strings.Fields(message), " "), Reason: new(metav1.StatusReasonForbidden)}
}

func (g *Guard) taintNames(separator string) string {
	names := make([]string, len(g.taints))
	for i, t := range g.taints {
		names[i] = t.ToString()
	}
	return strings.Join(names, separator)
}

// Actions says, by taint, what the strictest of the policies that guard it does, as in "deny by taintctl-batch".
func Actions(policies []admissionv1.ValidatingAdmissionPolicy, bindings []admissionv1.ValidatingAdmissionPolicyBinding) map[string]string {
	actions := map[string]string{}
	for _, action := range []admissionv1.ValidationAction{admissionv1.Audit, admissionv1.Warn, admissionv1.Deny} {
		for _, policy := range policies {
			if slices.ContainsFunc(bindings, func(b admissionv1.ValidatingAdmissionPolicyBinding) bool {
				return b.Spec.PolicyName == policy.Name && slices.Contains(b.Spec.ValidationActions, action)
			}) {
				for taint := range strings.SplitSeq(policy.Annotations[taintsAnnotation], ",") {
					actions[taint] = strings.ToLower(string(action)) + " by " + words.OneLine(policy.Name)
				}
			}
		}
	}
	return actions
}
