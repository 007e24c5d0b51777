package verbs

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/plan"
)

// Run is what a restore needs to know of a plan's latest run.
type Run struct {
	Plan          string
	EndsInUntaint bool
	// Live says that a process is running it.
	Live bool
}

// Restoration says what a restore lifts from some nodes, and what it leaves.
type Restoration struct {
	// Plans have changes to lift or released pods to settle, and Lasting have changes that stay. A plan may have both.
	Plans, Lasting []string
	LastingTaints  []LastingTaint
	// OtherCordons has the nodes whose cordon taintctl did not set.
	OtherCordons []string
}

// LastingTaint is the nodes that keep a plan's taint.
type LastingTaint struct {
	Plan  string
	Nodes []string
}

// RestorationOf reads the marks that the plans of these runs have on the nodes.
func RestorationOf(nodes []corev1.Node, runs []Run) Restoration {
	var r Restoration
	var ownCordons []string
	for _, run := range runs {
		found := changesOf(run, nodes)
		if found.toLift {
			r.Plans = append(r.Plans, run.Plan)
		}
		if found.toKeep {
			r.Lasting = append(r.Lasting, run.Plan)
		}
		if len(found.keepTaint) > 0 {
			r.LastingTaints = append(r.LastingTaints, LastingTaint{run.Plan, slices.Compact(found.keepTaint)})
		}
		ownCordons = append(ownCordons, found.cordoned...)
	}
	for i := range nodes {
		if nodes[i].Spec.Unschedulable && !slices.Contains(ownCordons, nodes[i].Name) {
			r.OtherCordons = append(r.OtherCordons, nodes[i].Name)
		}
	}
	slices.Sort(r.OtherCordons)
	return r
}

// Settle takes in the plans that released these pods, which may have nothing left to lift.
func (r *Restoration) Settle(released []*cluster.Pod) {
	for _, pod := range released {
		if name := pod.Release.KnownPlan(); name != "" && !slices.Contains(r.Plans, name) {
			r.Plans = append(r.Plans, name)
		}
	}
}

// planChanges sums up one plan's marks on the nodes.
type planChanges struct {
	toLift, toKeep      bool
	keepTaint, cordoned []string
}

func changesOf(run Run, nodes []corev1.Node) planChanges {
	var found planChanges
	for i := range nodes {
		node := &nodes[i]
		// The check reports a mark that cannot be read.
		m, _ := mark.ReadWithRecord(node, run.Plan, run.EndsInUntaint)
		// A live drain of other nodes ends its own temporary edits.
		if run.Live && nodeedit.OnlyTemporary(m, run.Plan) {
			continue
		}
		for _, c := range m.Net() {
			lasts, added := m.Lasts(c.Slot), c.After != nil
			found.toKeep = found.toKeep || lasts
			found.toLift = found.toLift || added && !lasts
			if c.Field == mark.Cordon {
				found.cordoned = append(found.cordoned, node.Name)
			}
			if lasts && added && c.Field == mark.Taint && c.Stands(node) {
				found.keepTaint = append(found.keepTaint, node.Name)
			}
		}
	}
	return found
}

// Restore returns the plan that gives the nodes back once they are well, for which it waits up to the timeout.
func Restore(r Request, of Restoration, timeout time.Duration) (*plan.Plan, error) {
	p := r.newPlan("restore")
	// The restore would become a run of that plan: it would replace its record, and lift its lasting changes too.
	if slices.Contains(of.Plans, p.Name) || slices.Contains(of.Lasting, p.Name) {
		return nil, fmt.Errorf("%s is the name of a plan that has changed these nodes, and a restore needs its own: leave out --name, or give another", p.Name)
	}
	p.Purpose = plan.Maintenance
	p.OnFailure = plan.Halt
	p.Gates.Timeout = timeout

	step := p.NewStep(plan.StepUntaint)
	step.Plans = of.Plans
	for _, name := range of.Plans {
		if slices.Contains(of.Lasting, name) {
			step.KeepLasting = append(step.KeepLasting, name)
		}
	}
	p.Steps = []plan.Step{step}
	return validated(p)
}
