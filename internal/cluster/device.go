package cluster

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/taintctl/taintctl/internal/conventions"
)

// Devices lists, in order, the extended resources that the spec requests.
func (s *Spec) Devices() []corev1.ResourceName {
	var devices []corev1.ResourceName
	for name, amount := range s.Requests {
		if conventions.IsDevice(name) && !amount.IsZero() {
			devices = append(devices, name)
		}
	}
	slices.Sort(devices)
	return devices
}

type deviceClass struct{ provides corev1.ResourceName }

func trimDeviceClass(c *resourcev1.DeviceClass) *deviceClass {
	if c.Spec.ExtendedResourceName == nil {
		return nil
	}
	return &deviceClass{corev1.ResourceName(*c.Spec.ExtendedResourceName)}
}

// FromDeviceClass reports whether a node may provide the resource through a DeviceClass, and so without listing it as allocatable.
// Where the classes could not be read, that is taken to be so if a pod has the resource on a node that does not list it.
func (s *Snapshot) FromDeviceClass(name corev1.ResourceName) bool {
	if !conventions.IsDevice(name) {
		return strings.HasPrefix(string(name), resourcev1.ResourceDeviceClassPrefix)
	}
	for _, class := range s.deviceClasses.items {
		if class.provides == name {
			return true
		}
	}
	if !s.Lacks(DeviceClasses) {
		return false
	}
	for pod := range s.Pods() {
		if asked := pod.Spec.Requests[name]; !asked.IsZero() && pod.Serving() && s.Node(pod.Node) != nil {
			if _, listed := s.Node(pod.Node).Status.Allocatable[name]; !listed {
				return true
			}
		}
	}
	return false
}
