package cluster

import (
	"k8s.io/apimachinery/pkg/util/validation"
)

// KnownPlan is the plan that released the pod, or empty if the annotation names none that could exist.
func (r *Release) KnownPlan() string {
	if len(validation.IsDNS1123Label(r.Plan)) > 0 {
		return ""
	}
	return r.Plan
}
