package conventions

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// IsDevice reports whether the resource is an extended one, such as nvidia.com/gpu.
func IsDevice(name corev1.ResourceName) bool {
	return HasDomain(name) && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

// HasDomain reports whether the resource is other than those that a kubelet counts by itself, such as cpu and hugepages-2Mi.
// That is more than IsDevice: a pod may also ask for a device of any DeviceClass as deviceclass.resource.kubernetes.io/NAME.
func HasDomain(name corev1.ResourceName) bool { return strings.Contains(string(name), "/") }
