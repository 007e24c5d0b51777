package plan

import (
	"encoding/json"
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
	// Soak is the step's own, or else that of the each around it, or else gates.soak.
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
	// OutOfService declares the node off, so that Kubernetes frees its pods and volumes.
	OutOfService bool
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
		{StepRun, "Runs a command on this machine, once for each node.", runOptions()},
		{StepUntaint, "Removes the taints, cordon and marks that this plan added.", untaintOptions(inEach)},
	}
	if !inEach {
		kinds = append(kinds, stepKind{StepEach, "Runs its steps on one batch of nodes after another.", eachOptions()})
	}
	return kinds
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
		return "each: " + strings.Join(convert(s.Steps, Step.String), "; ")
	case StepPrecheck:
	}
	return string(s.Kind)
}

func effectField(f codec[corev1.TaintEffect], description string) field[Step] {
	return newField("effect", f, func(s *Step) *corev1.TaintEffect { return &s.Effect }, description)
}

func timeoutField(description string) field[Step] {
	return newField("timeout", positiveDuration(), func(s *Step) *time.Duration { return &s.Timeout }, description)
}

func taintOptions(inEach bool) codec[Step] {
	effect := enum(corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoSchedule).reject(string(corev1.TaintEffectNoExecute),
		"NoExecute deletes pods without regard to their budgets: use - drain: {effect: NoExecute}, which evicts them first")
	return waveOptions(inEach, "all", "options such as {effect: NoSchedule}",
		effectField(effect, "The effect to write. For NoExecute, use drain.").required("NoSchedule"))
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
	if s.Surge {
		details = append(details, "restarts single-replica Deployments")
	}
	if s.OutOfService {
		details = append(details, "declares the node out of service")
	}
	if s.WaitForJobs > 0 {
		details = append(details, "waits "+words.Duration(s.WaitForJobs)+" for Jobs")
	}
	if s.GracePeriod != nil {
		details = append(details, "grace period "+words.Duration(*s.GracePeriod))
	}
	return details
}

func drainOptions(inEach bool) codec[Step] {
	effect := enum(corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute).reject(string(corev1.TaintEffectPreferNoSchedule),
		"under PreferNoSchedule an evicted pod could land back: use NoSchedule or NoExecute")
	evictChoice := enum(evictIntolerant, evictAll)
	evict := codec[bool]{
		read:   func(in input) bool { return evictChoice.read(in) == evictAll },
		write:  func(all bool) json.RawMessage { return evictChoice.write(Step{EvictAll: all}.evict()) },
		schema: evictChoice.schema,
	}
	cordon := newField("cordon", boolean(), func(s *Step) *bool { return &s.Cordon }, "Cordons the node too. By default, only with evict: all.")
	cordon.absent = func(_ input, s *Step) { s.Cordon = s.EvictAll }
	grace := duration().validate(func(in input, d *time.Duration) {
		if *d%time.Second != 0 {
			in.failf("Kubernetes counts it in whole seconds: round %s", words.Duration(*d))
		}
	})
	hold := duration().reject("true", "it takes the time to hold before the first eviction: give a duration such as 30s").
		reject("false", "to keep the node in its load balancers, leave the field out")
	return waveOptions(inEach, "1", "options such as {evict: all} or {effect: NoExecute}",
		effectField(effect, "The effect that the node ends with. NoExecute is written last.").withDefault(string(corev1.TaintEffectNoSchedule)),
		timeoutField("How long one wave may take.").withDefault("15m"),
		newField("evict", evict, func(s *Step) *bool { return &s.EvictAll },
			"Which pods leave: those that do not tolerate the effect, or all but DaemonSet, mirror and finished pods.").withDefault(evictIntolerant),
		cordon,
		newField("surge", boolean(), func(s *Step) *bool { return &s.Surge },
			"Moves a single-replica Deployment by a rollout restart, so that the new pod starts first.").withDefault("false"),
		newField("waitForJobs", duration(), func(s *Step) *time.Duration { return &s.WaitForJobs },
			"How long run-once pods, such as those of Jobs, get to finish before they are evicted.").withDefault("0s"),
		newField("gracePeriod", optional(grace), func(s *Step) **time.Duration { return &s.GracePeriod },
			"Replaces each pod's own termination grace period."),
		newField("excludeFromLoadBalancers", optional(hold), func(s *Step) **time.Duration { return &s.ExcludeFromLoadBalancers },
			"Takes the node out of external load balancers, and holds this long before the first eviction."),
		newField("outOfService", boolean(), func(s *Step) *bool { return &s.OutOfService },
			"For a machine that is known to be off: has Kubernetes delete its pods and detach their volumes.").withDefault("false").omittedAtDefault(),
	)
}

func pauseOptions() codec[Step] {
	timeout := timeoutField("Without for: how long to wait for the operator before stopping with exit 5.").withDefault("1h")
	byDefault := timeout.absent
	timeout.absent = func(in input, s *Step) {
		if s.For == 0 {
			byDefault(in, s)
		}
	}
	return stepOptions("options such as {for: 10m}",
		newField("for", positiveDuration(), func(s *Step) *time.Duration { return &s.For },
			"How long to wait. Without it, the pause lasts until the operator continues."),
		timeout,
	).validateAlways(func(in input, _ *Step) {
		if in.has("for") && in.has("timeout") {
			in.get("timeout").failf("it bounds the wait for an operator, and a pause with for does not wait for one: keep for or timeout")
		}
	})
}

func runOptions() codec[Step] {
	return stepOptions("options such as {command: [./patch.sh]}",
		newField("command", command(), func(s *Step) *[]string { return &s.Command },
			"The program and its arguments, run without a shell in the plan's folder, with TAINTCTL_NODE and TAINTCTL_PLAN set.").required("[./patch.sh]"),
		timeoutField("How long the command, and the reboot after it, may take.").withDefault("30m"),
		newField("reboot", boolean(), func(s *Step) *bool { return &s.Reboot },
			"The command reboots the node: make sure first that it is empty, and wait afterwards for a new boot ID and Ready.").withDefault("false"),
	)
}

func untaintOptions(inEach bool) codec[Step] {
	return waveOptions(inEach, "all", "options such as {adopt: true}",
		newField("adopt", boolean(), func(s *Step) *bool { return &s.Adopt },
			"Removes the plan's taints whoever set them.").withDefault("false"))
}

func eachOptions() codec[Step] {
	return waveOptions(false, "1", "options such as {steps: [drain, untaint]}",
		newField("steps", stepsCodec(true), func(s *Step) *[]Step { return &s.Steps },
			"What to do to each batch. These steps take no nodes or batch.").required("[drain, untaint]"))
}
