package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// hardened reports whether every container sets all that the restricted Pod Security Standard asks to be set.
func hardened(spec *corev1.PodSpec) bool {
	pod := ptr.Deref(spec.SecurityContext, corev1.PodSecurityContext{})
	lax := func(c corev1.Container) bool {
		own := c.SecurityContext
		if own == nil || own.Capabilities == nil {
			return true
		}
		return ptr.Deref(own.AllowPrivilegeEscalation, true) || !slices.Contains(own.Capabilities.Drop, "ALL") ||
			!ptr.Deref(own.RunAsNonRoot, ptr.Deref(pod.RunAsNonRoot, false)) || own.SeccompProfile == nil && pod.SeccompProfile == nil
	}
	return !slices.ContainsFunc(spec.Containers, lax) && !slices.ContainsFunc(spec.InitContainers, lax)
}
