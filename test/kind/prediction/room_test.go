package prediction_test

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Priority classes. The default priority lies between the first and the others.
const expendable, urgent, polite = "expendable", "urgent", "polite"

func roomConstraints() []constraint {
	return []constraint{
		{name: "requests", apply: standard(func(c *scenario, spec *corev1.PodSpec, name corev1.ResourceName) {
			spec.Containers = append(spec.Containers, container("second"))
			request(&spec.Containers[0], name, units(name, 1+c.IntN(2)))
			request(&spec.Containers[len(spec.Containers)-1], name, units(name, c.IntN(2)))
		})},
		{name: "init container", apply: standard(func(c *scenario, spec *corev1.PodSpec, name corev1.ResourceName) {
			request(&spec.Containers[0], name, units(name, 1))
			request(addInit(spec, "prepare"), name, units(name, 2+c.IntN(2)))
		})},
		{name: "sidecar", apply: standard(func(c *scenario, spec *corev1.PodSpec, name corev1.ResourceName) {
			request(&spec.Containers[0], name, units(name, 1))
			sidecar := addInit(spec, "proxy")
			sidecar.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
			request(sidecar, name, units(name, 1))
			// This one runs beside the sidecar, so their requests add up.
			request(addInit(spec, "migrate"), name, units(name, c.IntN(3)))
		})},
		{name: "overhead", apply: standard(func(c *scenario, spec *corev1.PodSpec, name corev1.ResourceName) {
			request(&spec.Containers[0], name, units(name, 1+c.IntN(2)))
			spec.RuntimeClassName = new(string(name))
		})},
		{name: "pod-level requests", apply: standard(func(c *scenario, spec *corev1.PodSpec, name corev1.ResourceName) {
			request(&spec.Containers[0], name, units(name, 1))
			spec.Resources = &corev1.ResourceRequirements{Requests: corev1.ResourceList{name: units(name, 2+c.IntN(2))}}
		})},
		{name: "extended resource", apply: always(func(c *scenario, w *workload) {
			name := corev1.ResourceName("example.com/gpu-" + w.name)
			c.leaveFewUnits(name)
			limit(&w.pod.Spec.Containers[0], name, units(name, 1+c.IntN(3)))
		})},
		{name: "host port", apply: always(func(c *scenario, w *workload) {
			number := int32(8000 + len(c.workloads))
			listen := func(spec *corev1.PodSpec) {
				spec.Containers[0].Ports = []corev1.ContainerPort{{
					ContainerPort: 80, HostPort: number, HostIP: pick(c, "", "", "10.0.0.1", "10.0.0.2"),
					Protocol: pick(c, corev1.ProtocolTCP, corev1.ProtocolTCP, corev1.ProtocolTCP, corev1.ProtocolUDP),
				}}
			}
			listen(&w.pod.Spec)
			for _, node := range c.spares {
				listen(&c.fixedPod(node, nil).Spec)
			}
		})},
		{name: "preemption", alone: true, apply: always(preemption)},
	}
}

// standard gives the workload the scenario's CPU or its memory, if no other has it.
func standard(shape func(*scenario, *corev1.PodSpec, corev1.ResourceName)) func(*scenario, *workload) bool {
	return func(c *scenario, w *workload) bool {
		if len(c.unclaimed) == 0 || len(w.pod.Spec.Containers[0].Resources.Requests) > 0 {
			return false
		}
		name := pick(c, c.unclaimed...)
		c.unclaimed = slices.DeleteFunc(c.unclaimed, func(other corev1.ResourceName) bool { return other == name })
		c.leaveFewUnits(name)
		shape(c, &w.pod.Spec, name)
		return true
	}
}

// leaveFewUnits leaves each spare a few units of a resource.
func (c *scenario) leaveFewUnits(name corev1.ResourceName) {
	for _, node := range c.spares {
		offer(node, name, units(name, 2+c.IntN(4)))
		if c.oneIn(2) {
			limit(&c.fixedPod(node, nil).Spec.Containers[0], name, units(name, 1+c.IntN(2)))
		}
	}
}

// preemption fills the spares with pods of mixed priority. They hold nothing that another workload wants.
func preemption(c *scenario, w *workload) {
	name := corev1.ResourceName("example.com/slot-" + w.name)
	w.displaced = 1
	limit(&w.pod.Spec.Containers[0], name, units(name, 1+c.IntN(2)))
	w.pod.Spec.PriorityClassName = pick(c, "", "", polite)
	for _, node := range c.spares {
		offer(node, name, units(name, 2))
		for range 2 {
			holder := c.fixedPod(node, nil)
			limit(&holder.Spec.Containers[0], name, units(name, 1))
			holder.Spec.PriorityClassName = pick(c, expendable, expendable, "", urgent)
			w.victims = append(w.victims, holder.Name)
		}
	}
}

func units(name corev1.ResourceName, count int) resource.Quantity {
	if name == corev1.ResourceMemory {
		return *resource.NewQuantity(int64(count)<<30, resource.BinarySI)
	}
	return *resource.NewQuantity(int64(count), resource.DecimalSI)
}

func milli(count int) resource.Quantity {
	return *resource.NewMilliQuantity(int64(count), resource.DecimalSI)
}

func offer(node *corev1.Node, name corev1.ResourceName, amount resource.Quantity) {
	node.Status.Capacity[name], node.Status.Allocatable[name] = amount, amount
}

func request(c *corev1.Container, name corev1.ResourceName, amount resource.Quantity) {
	if c.Resources.Requests == nil {
		c.Resources.Requests = corev1.ResourceList{}
	}
	c.Resources.Requests[name] = amount
}

// limit leaves the request to be defaulted, which happens to a pod but not to a template.
func limit(c *corev1.Container, name corev1.ResourceName, amount resource.Quantity) {
	if c.Resources.Limits == nil {
		c.Resources.Limits = corev1.ResourceList{}
	}
	c.Resources.Limits[name] = amount
}

func addInit(spec *corev1.PodSpec, name string) *corev1.Container {
	spec.InitContainers = append(spec.InitContainers, container(name))
	return &spec.InitContainers[len(spec.InitContainers)-1]
}
