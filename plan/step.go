package plan

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/words"
)

// StepKind is the word that names a step in a plan.
type StepKind string

// The kinds of step.
const (
	StepPrecheck StepKind = "precheck"
	StepTaint    StepKind = "taint"
	StepDrain    StepKind = "drain"
	StepPause    StepKind = "pause"
	StepRun      StepKind = "run"
	StepUntaint  StepKind = "untaint"
	StepEach     StepKind = "each"
)

// Step is one entry of a plan's steps. Options that its kind does not take are zero.
type Step struct {
	Kind         StepKind
	Nodes, Batch Amount
	// Soak is the step's own, or else its each's, or else gates.soak.
	Soak time.Duration
	// Effect belongs to taint and drain.
	Effect corev1.TaintEffect
	// Timeout belongs to drain, run, and a pause without For.
	Timeout time.Duration

	// Drain.
	EvictAll    bool
	Cordon      bool
	Surge       bool
	WaitForJobs time.Duration
	// GracePeriod is nil to leave each pod its own.
	GracePeriod *time.Duration
	// ExcludeFromLoadBalancers is the hold time, or nil to leave the node in.
	ExcludeFromLoadBalancers *time.Duration

	// For is how long a pause lasts; zero waits for the operator.
	For time.Duration

	// Run.
	Command []string
	Reboot  bool

	// Adopt makes untaint remove the plan's taints whoever set them.
	Adopt bool

	// Steps are those of an each.
	Steps []Step
}

// String describes the step for an operator, as in "drain (NoExecute)" or "run ./patch.sh, which reboots".
func (s Step) String() string {
	switch s.Kind {
	case StepTaint:
		return "taint (" + string(s.Effect) + ")"
	case StepDrain:
		if s.EvictAll {
			return "drain (" + string(s.Effect) + ", all pods)"
		}
		return "drain (" + string(s.Effect) + ")"
	case StepPause:
		if s.For == 0 {
			return "pause until continued"
		}
		return "pause for " + words.Duration(s.For)
	case StepRun:
		if s.Reboot {
			return "run " + words.Shell(s.Command...) + ", which reboots"
		}
		return "run " + words.Shell(s.Command...)
	case StepUntaint:
		if s.Adopt {
			return "untaint (adopt)"
		}
	case StepEach:
		inner := make([]string, len(s.Steps))
		for i, step := range s.Steps {
			inner[i] = step.String()
		}
		return "each: " + strings.Join(inner, "; ")
	case StepPrecheck:
	}
	return string(s.Kind)
}

// The choices for a drain's evict.
const (
	evictIntolerant = "intolerant"
	evictAll        = "all"
)

func (s Step) evict() string {
	if s.EvictAll {
		return evictAll
	}
	return evictIntolerant
}
