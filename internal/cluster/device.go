package cluster

import (
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
)

// IsDevice reports whether the resource is an extended one, such as nvidia.com/gpu.
func IsDevice(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

// Devices lists, in order, the extended resources that the spec requests.
func (s *Spec) Devices() []corev1.ResourceName {
	var devices []corev1.ResourceName
	for name, amount := range s.Requests {
		if IsDevice(name) && !amount.IsZero() {
			devices = append(devices, name)
		}
	}
	slices.Sort(devices)
	return devices
}

// Admitter returns a function that gives a Workload's Template the device tolerations that this
// cluster would add to it. The snapshot must hold still while the function is in use.
func (s *Snapshot) Admitter() func(template *Pod) *Pod {
	injects := sync.OnceValue(s.injectsDeviceTolerations)
	return func(template *Pod) *Pod {
		devices := template.Spec.Devices()
		if len(devices) == 0 || !injects() {
			return template
		}
		pod, spec := *template, *template.Spec
		spec.Tolerations = slices.Clone(spec.Tolerations)
		for _, device := range devices {
			spec.Tolerations = append(spec.Tolerations, deviceToleration(device))
		}
		pod.Spec = &spec
		return &pod
	}
}

// deviceToleration is what the ExtendedResourceToleration admission plugin gives a pod that requests the device.
func deviceToleration(device corev1.ResourceName) corev1.Toleration {
	return corev1.Toleration{Key: string(device), Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}
}

// injectsDeviceTolerations looks for that plugin's work: no API says whether it is on.
func (s *Snapshot) injectsDeviceTolerations() bool {
	for pod := range s.Pods() {
		for _, device := range pod.Spec.Devices() {
			if template := s.WorkloadOf(pod).Template; template != nil &&
				slices.Contains(pod.Spec.Tolerations, deviceToleration(device)) && !slices.Contains(template.Spec.Tolerations, deviceToleration(device)) {
				return true
			}
		}
	}
	return false
}
