package harness

import (
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// BudgetOption changes a PodDisruptionBudget. Any such func is one.
type BudgetOption = func(*policyv1.PodDisruptionBudget)

// MinAvailable takes a count or a percentage.
func MinAvailable(amount string) BudgetOption {
	return func(b *policyv1.PodDisruptionBudget) { b.Spec.MinAvailable = new(intstr.Parse(amount)) }
}

// MaxUnavailable takes a count or a percentage.
func MaxUnavailable(amount string) BudgetOption {
	return func(b *policyv1.PodDisruptionBudget) { b.Spec.MaxUnavailable = new(intstr.Parse(amount)) }
}

// Covering has the budget select a workload of its namespace other than its namesake.
func Covering(name string) BudgetOption {
	return func(b *policyv1.PodDisruptionBudget) { b.Spec.Selector = selectorFor(name) }
}

// PDB creates a budget for the workload of the same name, and waits until its
// status counts the pods that are Ready.
func (c *Cluster) PDB(name string, options ...BudgetOption) {
	c.t.Helper()
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: objectMeta(name)}
	budget.Spec.Selector = selectorFor(budget.Name)
	for _, option := range options {
		option(budget)
	}
	c.Create(budget)

	covered := metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(budget.Spec.Selector)}
	if covered.LabelSelector == "<none>" {
		covered.LabelSelector = ""
	}
	c.Eventually("the status of the budget "+name, func() bool {
		now := c.Budget(name)
		var ready int32
		for _, pod := range c.listPods(budget.Namespace, covered) {
			if PodReady(&pod) {
				ready++
			}
		}
		return now.Status.ObservedGeneration == now.Generation && now.Status.CurrentHealthy == ready
	})
}

// Budget returns a PodDisruptionBudget as it is now.
func (c *Cluster) Budget(name string) *policyv1.PodDisruptionBudget {
	c.t.Helper()
	meta := objectMeta(name)
	budget, err := c.Client.PolicyV1().PodDisruptionBudgets(meta.Namespace).Get(c.t.Context(), meta.Name, metav1.GetOptions{})
	c.must(err)
	return budget
}

// DeletePDB removes a budget.
func (c *Cluster) DeletePDB(name string) {
	c.t.Helper()
	meta := objectMeta(name)
	c.must(c.Client.PolicyV1().PodDisruptionBudgets(meta.Namespace).Delete(c.t.Context(), meta.Name, metav1.DeleteOptions{}))
}
