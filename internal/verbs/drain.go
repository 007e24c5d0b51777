package verbs

import (
	"cmp"
	"time"

	"github.com/taintctl/taintctl/plan"
)

// Eviction says how pods leave. Its fields are those of a drain step, and a zero Timeout is the default.
type Eviction struct {
	Timeout                  time.Duration
	WaitForJobs, GracePeriod *time.Duration
	// EvictFirst turns the surge off.
	EvictFirst, Steer, ScaleUp bool
	To                         string
}

func (e Eviction) step(p *plan.Plan) plan.Step {
	step := p.NewStep(plan.StepDrain)
	step.Timeout = cmp.Or(e.Timeout, step.Timeout)
	step.WaitForJobs = e.WaitForJobs
	step.GracePeriod = e.GracePeriod
	step.Surge = !e.EvictFirst
	step.Steer = e.Steer
	step.ScaleUp = e.ScaleUp
	step.To = e.To
	return step
}

// DrainOptions are those of a drain step. A zero Batch takes all the nodes at once.
type DrainOptions struct {
	Eviction     Eviction
	Batch        plan.Amount
	AutoBatch    bool
	PodSelector  string
	OutOfService bool
}

// Drain returns the plan that cordons the nodes for maintenance and moves their pods. If it fails, they stay cordoned.
func Drain(r Request, o DrainOptions) (*plan.Plan, error) {
	p := r.newPlan("drain")
	p.Purpose = plan.Maintenance
	p.OnFailure = plan.Halt

	step := o.Eviction.step(p)
	step.EvictAll = true
	step.Cordon = true
	step.Batch = o.Batch
	step.AutoBatch = o.AutoBatch
	step.PodSelector = o.PodSelector
	step.OutOfService = o.OutOfService
	p.Steps = []plan.Step{step}
	return validated(p)
}
