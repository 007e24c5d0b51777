package policy

import (
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/internal/mark"
)

const (
	// markerVerb means nothing to Kubernetes. A confinement applies to whoever has it on the confinement's own policy.
	markerVerb = "obey"
	// Resource is the API's name for the policies.
	Resource = "validatingadmissionpolicies"
)

// Confinement is a policy that limits what a role's right to write pods can be used for.
type Confinement struct {
	meta        metav1.ObjectMeta
	operation   admissionv1.OperationType
	resources   []string
	variables   []admissionv1.Variable
	validations []admissionv1.Validation
}

// confinementMeta puts the subject first, so that no plan's name can give its pool's policy the same name.
func confinementMeta(subject, plan string) metav1.ObjectMeta {
	meta := mark.StateMeta("", plan)
	meta.Name = subject + "." + meta.Name
	return meta
}

// Marker is the rule that the role must have beside its right. The policy then finds every account that is bound to the role, now or later.
//
// RBAC lets nobody grant a right that they lack, and only a wildcard covers this verb.
// So whoever may not create the policy is refused the role too, although kubectl apply goes on after an error.
func (c *Confinement) Marker() rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{admissionv1.GroupName}, Resources: []string{Resource}, ResourceNames: []string{c.meta.Name}, Verbs: []string{markerVerb}}
}

// Objects returns the policy and its binding.
func (c *Confinement) Objects() (*admissionv1.ValidatingAdmissionPolicy, *admissionv1.ValidatingAdmissionPolicyBinding) {
	pods := rule("", c.resources...)
	pods.Operations = []admissionv1.OperationType{c.operation}
	name := literal(c.meta.Name)
	// The kubelets make most writes to pods, and are spared the authorizer. A wildcard covers the marker too, and must not count.
	marked := fmt.Sprintf("!(\"system:nodes\" in request.userInfo.groups) &&\n%s &&\n!%s", mayOnPolicy(markerVerb, name), mayOnPolicy(rbacv1.VerbAll, name))
	// No printed role grants update. An account that has it from another role, such as edit, keeps what it could do before.
	exempt := admissionv1.Variable{Name: "mayUpdate", Expression: `authorizer.requestResource.check("update").allowed()`}

	policy := &admissionv1.ValidatingAdmissionPolicy{
		TypeMeta: typeMeta("ValidatingAdmissionPolicy"), ObjectMeta: c.meta,
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			FailurePolicy:    new(admissionv1.Fail),
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{pods}},
			MatchConditions:  []admissionv1.MatchCondition{{Name: "has-the-role", Expression: marked}},
			Variables:        append([]admissionv1.Variable{exempt}, c.variables...),
			Validations:      c.validations,
		},
	}
	return policy, &admissionv1.ValidatingAdmissionPolicyBinding{
		TypeMeta: typeMeta("ValidatingAdmissionPolicyBinding"), ObjectMeta: c.meta,
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: c.meta.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}},
	}
}

// mayOnPolicy asks whether the requester has, in the pod's namespace, the verb on the policy that the expression names.
func mayOnPolicy(verb, nameExpression string) string {
	return fmt.Sprintf("authorizer.group(%s).resource(%s).namespace(request.namespace).name(%s).check(%s).allowed()",
		literal(admissionv1.GroupName), literal(Resource), nameExpression, literal(verb))
}

// require refuses, with the message, a request of a confined account that fails one of the conditions.
func require(message string, conditions ...string) admissionv1.Validation {
	return admissionv1.Validation{Expression: "variables.mayUpdate ||\n" + allOf(conditions...), Message: message, Reason: new(metav1.StatusReasonForbidden)}
}

func allOf(conditions ...string) string {
	return "(" + strings.Join(conditions, ") &&\n(") + ")"
}

// literals is a list of texts.
func literals(texts ...string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = literal(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
