package precheck

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/placement"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// stopwatch adds up the waits that the plan itself asks for.
type stopwatch struct {
	waited time.Duration
	// idle says that every wave which could change a node has found its work done. A run then skips its pauses too.
	idle, worked bool
}

// time plays the wave. One that changes nothing has no soak.
func (s *stopwatch) time(wave plan.Wave, model *placement.Model, play func()) {
	before := make([]*corev1.Node, len(wave.Nodes))
	for i, name := range wave.Nodes {
		before[i] = model.Node(name)
	}
	play()
	switch step := wave.Action; {
	case len(wave.Nodes) == 0 || step.Kind == plan.StepPause || step.Kind == plan.StepPrecheck:
		s.waited += step.For
	case step.Kind == plan.StepRun || slices.ContainsFunc(before, func(node *corev1.Node) bool { return differs(node, model.Node(node.Name)) }):
		s.waited += step.Soak
		s.worked = true
		if step.ExcludeFromLoadBalancers != nil {
			s.waited += *step.ExcludeFromLoadBalancers
		}
	default:
		s.idle = true
	}
}

func (s *stopwatch) least() time.Duration {
	if s.idle && !s.worked {
		return 0
	}
	return s.waited
}

func differs(a, b *corev1.Node) bool {
	return a.Spec.Unschedulable != b.Spec.Unschedulable || !maps.Equal(a.Labels, b.Labels) ||
		!slices.EqualFunc(a.Spec.Taints, b.Spec.Taints, func(x, y corev1.Taint) bool { return x.MatchTaint(&y) && x.Value == y.Value })
}

// checkDuration warns of a plan that cannot be through before its window closes.
func checkDuration(p *plan.Plan, now time.Time, least time.Duration, found *findingSet) {
	if left, closes := p.Window.Left(now); closes && least > left {
		takes := "The plan takes at least "
		if p.Asks() {
			takes = "If when takes every node, the plan takes at least "
		}
		found.addGeneral(checks.ExceedsWindow, warning, nil, message{
			says:   takes + words.Duration(least) + ", and its window closes after " + words.Duration(left.Round(time.Second)),
			detail: []string{"the run stops when the window closes, and can be resumed in the next"},
			fix:    remedy.PlanOnly("take larger batches, shorten the soaks, or widen the window."),
		})
	}
}
