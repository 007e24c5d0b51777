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
	Kind StepKind
	// Name is what the operator calls it, or empty.
	Name         string
	Nodes, Batch Amount
	// AutoBatch has the pre-check choose the batches of a drain or an each. Batch is then zero.
	AutoBatch bool
	// BatchBy is a node label of which no batch mixes two values, or empty.
	BatchBy string
	// Soak is the step's own, or else that of the each around it, or else gates.soak.
	Soak time.Duration
	// Effect belongs to taint and drain.
	Effect corev1.TaintEffect
	// Timeout belongs to drain, run, and a pause without For.
	Timeout time.Duration

	// Drain.
	EvictAll bool
	Cordon   bool
	Surge    bool
	// WaitForJobs is nil to give the pods of Jobs the whole timeout, and not evict them then.
	WaitForJobs *time.Duration
	// EndpointDelay is how long a pod is out of its Services before it is evicted. It applies only with Surge.
	EndpointDelay time.Duration
	// PodSelector is a label selector that is known to parse, or empty for all pods.
	PodSelector string
	// OutOfService declares the node off, so that Kubernetes frees its pods and volumes.
	OutOfService bool
	// Steer lets the drain keep a pod, by a short-lived PreferNoSchedule, out of the room that another needs.
	Steer bool
	// To is a label selector, known to parse, of the nodes that the pods are to land on, or empty for any.
	To string
	// ScaleUp has placeholder pods make an autoscaler add the room first. Their image and namespace are empty for the defaults.
	ScaleUp                                bool
	PlaceholderImage, PlaceholderNamespace string
	// GracePeriod is nil to leave each pod its own.
	GracePeriod *time.Duration
	// ExcludeFromLoadBalancers is the hold time, or nil to leave the node in.
	ExcludeFromLoadBalancers *time.Duration

	// For is how long a pause lasts; zero waits for the operator.
	For time.Duration

	// Run. Command may be nil with Reboot, for the node's own reboot.
	Command []string
	// Image, if set, has the command run on the node, in a privileged pod.
	Image  string
	Reboot bool
	// Recreate says that the command destroys the machine.
	Recreate bool

	// Adopt makes untaint remove the plan's taints whoever set them.
	Adopt bool
	// Remove has other taints for untaint to remove, whatever their value. One with no effect stands for every effect.
	Remove []corev1.Taint
	// Plans names other plans, whose changes untaint lifts as it does this plan's.
	Plans []string
	// KeepLasting names those of Plans whose lasting taints and labels stay.
	KeepLasting []string
	// OtherCordon says what untaint does about a cordon that taintctl did not set. If it is empty, it leaves it.
	OtherCordon OtherCordon

	// Each.
	Steps []Step
	When  When
}

// OtherCordon is what an untaint does about a cordon that taintctl did not set.
type OtherCordon string

// The choices, beside leaving it.
const (
	// LiftCordon uncordons the node, once it is proved well.
	LiftCordon OtherCordon = "lift"
	// StopAtCordon leaves the cordon, and stops the run to say that the node is still closed.
	StopAtCordon OtherCordon = "stop"
)

// stepKind is a kind of step with the options that it takes.
type stepKind struct {
	kind        StepKind
	description string
	options     codec[Step]
}

func stepKinds(inEach bool) []stepKind {
	kinds := []stepKind{
		{StepPrecheck, "Predicts the rest of the plan on the live cluster. One always runs before the first write.", stepOptions("no options")},
		{StepTaint, "Writes the plan's taints. It moves no pod and never weakens a taint.", taintOptions(inEach)},
		{StepDrain, "Writes NoSchedule, evicts pods within their budgets, and waits for their replacements.", drainOptions(inEach)},
		{StepPause, "Waits, with the gates watching: for a time, or until the operator continues.", pauseOptions()},
		{StepRun, "Runs a command once for each node: on this machine, or with image on the node.", runOptions()},
		{StepUntaint, "Removes the taints, cordon and marks that this plan added.", untaintOptions(inEach)},
	}
	if !inEach {
		kinds = append(kinds, stepKind{StepEach, "Runs its steps on one batch of nodes after another.", eachOptions()})
	}
	return kinds
}

// String describes the step for an operator, as in "drain (NoExecute)" or "run ./patch.sh, which reboots".
func (s Step) String() string {
	if s.Name != "" {
		return s.Name + ": " + s.describe()
	}
	return s.describe()
}

// Brief is String, but calls a run that has a name by that alone, since its command may fill a line.
func (s Step) Brief() string {
	if s.Kind == StepRun && s.Name != "" {
		return "run " + s.Name
	}
	return s.String()
}

func (s Step) describe() string {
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
		switch run := "run " + s.Program().String(); {
		case s.OnlyReboots():
			return "reboot, from a privileged pod" + strings.TrimSuffix(" of "+s.Image, " of ")
		case s.Reboot:
			return run + ", which reboots"
		case s.Recreate:
			return run + ", which destroys the machine"
		default:
			return run
		}
	case StepUntaint:
		if s.Adopt {
			return "untaint (adopt)"
		}
		if len(s.Remove) > 0 {
			return "untaint (" + strings.Join(convert(s.Remove, removalText), ", ") + ")"
		}
		if len(s.Plans) > 0 {
			return "untaint (what " + words.Some(s.Plans) + " took)"
		}
	case StepEach:
		return "each: " + strings.Join(convert(s.Steps, Step.String), "; ")
	case StepPrecheck:
	}
	return string(s.Kind)
}

// Restores reports whether the step opens nodes that others have closed, which must be proved well first.
func (s Step) Restores() bool { return len(s.Plans) > 0 || s.OtherCordon == LiftCordon }

// TakesDown reports whether the step's command reboots or destroys its nodes.
func (s Step) TakesDown() bool { return s.Reboot || s.Recreate }

// The choices for a drain's evict.
const (
	evictIntolerant = "intolerant"
	evictAll        = "all"
)

func evictChoice(all bool) string {
	if all {
		return evictAll
	}
	return evictIntolerant
}

// Details lists the options that make a drain do more, or less, than String says.
func (s Step) Details() []string {
	var details []string
	switch {
	case s.Cordon && !s.EvictAll:
		details = append(details, "cordons")
	case !s.Cordon && s.EvictAll:
		details = append(details, "does not cordon")
	}
	if hold := s.ExcludeFromLoadBalancers; hold != nil {
		details = append(details, "leaves the load balancers "+words.Duration(*hold)+" ahead")
	}
	if s.PodSelector != "" {
		details = append(details, "only pods with "+s.PodSelector)
	}
	if s.To != "" {
		details = append(details, "to nodes with "+s.To)
	}
	if s.ScaleUp {
		details = append(details, "gets new nodes first")
	}
	if s.Steer {
		details = append(details, "steers pods")
	}
	if s.Kind == StepDrain && !s.Surge {
		details = append(details, "evicts first")
	}
	if s.OutOfService {
		details = append(details, "declares the node out of service")
	}
	switch {
	case s.WaitForJobs == nil:
	case *s.WaitForJobs == 0:
		details = append(details, "does not wait for Jobs")
	default:
		details = append(details, "waits "+words.Duration(*s.WaitForJobs)+" for Jobs")
	}
	if s.GracePeriod != nil {
		details = append(details, "grace period "+words.Duration(*s.GracePeriod))
	}
	return details
}
