package preflight

import (
	"context"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/internal/cluster"
)

// runningReleasers names the plans that have released pods and that a process is running. One whose lock cannot be read is left out.
func (c *Checker) runningReleasers(ctx context.Context) []string {
	if c.Server == nil {
		return nil
	}
	plans := sets.New[string]()
	c.View(func(snapshot *cluster.Snapshot) {
		for _, pod := range snapshot.ReleasedPods() {
			plans.Insert(pod.Release.KnownPlan())
		}
	})
	plans.Delete("", c.Plan.Name)

	var running []string
	for _, name := range sets.List(plans) {
		leases := c.Server.Leases
		leases.Plan = name
		if held, err := leases.GetLive(ctx); err == nil && held != nil {
			running = append(running, name)
		}
	}
	return running
}
