package policy

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/toleration"
	"github.com/taintctl/taintctl/plan"
)

// Refusal is a workload whose next pod the policy would refuse.
type Refusal struct {
	Workload cluster.Ref
	// Why is a phrase such as "has the toleration {operator: Exists}".
	Why string
}

// Spares reports whether a policy lets the workload into its pool. allowed is the plan's intended and exceptions.
// Its kind and priority count for nothing, since any tenant can make a DaemonSet.
func Spares(w *cluster.Workload, allowed plan.Globs) bool {
	return conventions.SystemNamespace(w.Namespace) || w.Named(allowed.Match)
}

// Refused lists the top owners of those workloads, in order.
func (g *Guard) Refused(s *cluster.Snapshot) (refusals []Refusal) {
	listed := map[cluster.Ref]bool{}
	for _, w := range s.Workloads() {
		if Spares(w, g.allowed) || listed[w.Top] {
			continue
		}
		why := g.objectionTo(s, w)
		if why != "" {
			listed[w.Top], refusals = true, append(refusals, Refusal{w.Top, why})
		}
	}
	return refusals
}

// objectionTo is empty for a workload whose next pods the policy admits.
func (g *Guard) objectionTo(s *cluster.Snapshot, w *cluster.Workload) (why string) {
	if w.Template != nil {
		why = g.objection(w.Template.Spec, nil)
	}
	// Admission may have added to what the template has, a custom controller's template is unknown, and an update may be held back.
	for _, pod := range s.PodsOf(w.Ref) {
		candidates := []*cluster.Pod{s.Upcoming(pod), s.Replacement(pod)}
		if !pod.Finished() && !pod.Terminating {
			candidates[0] = cmp.Or(candidates[0], pod)
		}
		for _, next := range candidates {
			if why == "" && next != nil && !pod.Mirror && !pod.Helper() {
				why = cmp.Or(g.objection(next.Spec, next.Spec.Devices()), g.objectionToPlacement(next))
			}
		}
	}
	return why
}

// objectionToPlacement finds the nodeName that an operator writes into each pod, which no template shows.
func (g *Guard) objectionToPlacement(pod *cluster.Pod) string {
	if _, found := slices.BinarySearch(g.targets, pod.Pinned); found && !selectsHost(pod.Spec) {
		return "makes a pod with the nodeName " + pod.Pinned
	}
	return ""
}

// selectsHost reports whether the spec asks the scheduler for a node by name, which the policy allows.
func selectsHost(spec *cluster.Spec) bool {
	if spec.NodeSelector[corev1.LabelHostname] != "" {
		return true
	}
	required := spec.RequiredNodeAffinity()
	if required == nil {
		return false
	}
	return slices.ContainsFunc(required.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		return slices.ContainsFunc(slices.Concat(term.MatchFields, term.MatchExpressions), func(r corev1.NodeSelectorRequirement) bool {
			return (r.Key == metav1.ObjectNameField || r.Key == corev1.LabelHostname) && r.Operator == corev1.NodeSelectorOpIn
		})
	})
}

// objection is empty for a spec that the policy admits. A pod may have the injected toleration of the devices that it requests.
func (g *Guard) objection(spec *cluster.Spec, devices []corev1.ResourceName) string {
	if _, found := slices.BinarySearch(g.targets, spec.NodeName); found {
		return "has the nodeName " + spec.NodeName
	}
	own := cluster.Spec{Tolerations: slices.DeleteFunc(slices.Clone(spec.Tolerations), func(t corev1.Toleration) bool {
		return t.Operator == corev1.TolerationOpExists && t.Effect == corev1.TaintEffectNoSchedule && slices.Contains(devices, corev1.ResourceName(t.Key))
	})}
	for _, taint := range g.taints {
		if t := own.Toleration(taint); t != nil {
			return "has the toleration " + toleration.Text(*t)
		}
	}
	return ""
}
