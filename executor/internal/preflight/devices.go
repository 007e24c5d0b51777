package preflight

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/device"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/plan"
)

// requireDeviceRules refuses a plan for devices on a server that cannot taint one.
func (c *Checker) requireDeviceRules() error {
	var tooOld bool
	c.View(func(snapshot *cluster.Snapshot) {
		tooOld = c.Plan.Devices != nil && snapshot.Unserved(cluster.DeviceTaintRules)
	})
	if !tooOld {
		return nil
	}
	return failure.Because(event.ReasonAPI, "this cluster cannot take one device out of service: that needs the DeviceTaintRules of Kubernetes 1.37",
		"Drain the whole node instead: taintctl drain NODE")
}

// deviceNames has, by target, the devices that the plan is for. It is nil for a plan that is for whole nodes.
func (c *Checker) deviceNames(targets []string) map[string][]string {
	chosen := c.Edits().Devices
	if chosen == nil {
		return nil
	}
	names := map[string][]string{}
	for _, node := range targets {
		names[node] = device.Names(chosen[node])
	}
	return names
}

// devicesLeftOut has, by target, the devices that stay out of service when a plan for whole nodes gives their node back.
func devicesLeftOut(p *plan.Plan, targets []*corev1.Node) map[string][]string {
	if p.Devices != nil || !p.Has(plan.StepUntaint) {
		return nil
	}
	names := map[string][]string{}
	for _, node := range targets {
		if out := mark.Devices(node); len(out) > 0 {
			names[node.Name] = device.Names(out)
		}
	}
	return names
}
