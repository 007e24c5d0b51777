package checks

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
)

// admission knows what a cluster adds to the pods of a workload that has none yet.
type admission struct{ injects func() bool }

func admissionOf(s *cluster.Snapshot) admission {
	return admission{sync.OnceValue(func() bool { return injectsDeviceTolerations(s) })}
}

// devicesOf lists, in order, the extended resources that the spec requests.
func devicesOf(spec *cluster.Spec) []corev1.ResourceName {
	var devices []corev1.ResourceName
	for name, amount := range spec.Requests {
		if extendedResource(name) && !amount.IsZero() {
			devices = append(devices, name)
		}
	}
	slices.Sort(devices)
	return devices
}

// deviceToleration is what the ExtendedResourceToleration admission plugin gives a pod that requests the device.
func deviceToleration(device corev1.ResourceName) corev1.Toleration {
	return corev1.Toleration{Key: string(device), Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}
}

// injectsDeviceTolerations looks for that plugin's work: no API says whether it is on.
func injectsDeviceTolerations(s *cluster.Snapshot) bool {
	for pod := range s.Pods() {
		for _, device := range devicesOf(pod.Spec) {
			if template := s.WorkloadOf(pod).Template; template != nil &&
				slices.Contains(pod.Spec.Tolerations, deviceToleration(device)) && !slices.Contains(template.Spec.Tolerations, deviceToleration(device)) {
				return true
			}
		}
	}
	return false
}

// admit returns the template with the device tolerations that this cluster would add to it.
func (a admission) admit(template *cluster.Pod) *cluster.Pod {
	devices := devicesOf(template.Spec)
	if len(devices) == 0 || !a.injects() {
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
