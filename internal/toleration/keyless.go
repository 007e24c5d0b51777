package toleration

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
)

// Keyless reports whether the toleration matches taints of every key.
func Keyless(t corev1.Toleration) bool { return t.Key == "" }

// Keyed returns a spec that tolerates only what this one names by its key.
func Keyed(spec *cluster.Spec) *cluster.Spec {
	if !slices.ContainsFunc(spec.Tolerations, Keyless) {
		return spec
	}
	return &cluster.Spec{Tolerations: slices.DeleteFunc(slices.Clone(spec.Tolerations), Keyless)}
}
