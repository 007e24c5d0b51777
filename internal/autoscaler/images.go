package autoscaler

import (
	"cmp"
	"slices"

	"github.com/taintctl/taintctl/plan"
)

// Images lists those of the placeholders of all the plan's drains that scale up.
func Images(p *plan.Plan) (all []string) {
	for _, step := range p.Actions() {
		if step.ScaleUp {
			all = append(all, cmp.Or(step.PlaceholderImage, pauseImage))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}
