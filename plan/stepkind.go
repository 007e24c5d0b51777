package plan

import (
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/words"
)

// stepKind is a kind of step with the options that it takes.
type stepKind struct {
	kind    StepKind
	about   string
	options form[Step]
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

// stepOptions adds soak, which every step takes.
func stepOptions(example string, fields ...field[Step]) form[Step] {
	soak := newField("soak", duration(), func(s *Step) *time.Duration { return &s.Soak }, "Overrides gates.soak for this step.")
	soak.absent = func(_ input, s *Step) { s.Soak = inherited }
	return object(example, append(fields, soak)...)
}

// waveOptions adds nodes and batch, unless an each around the step has already chosen them.
func waveOptions(inEach bool, batch, example string, fields ...field[Step]) form[Step] {
	if !inEach {
		return stepOptions(example, append(fields,
			newField("nodes", amount(), func(s *Step) *Amount { return &s.Nodes },
				"Covers only the first so many targets: a count, or a percentage rounded up.").byDefault("all"),
			newField("batch", amount(), func(s *Step) *Amount { return &s.Batch },
				"How many nodes a wave takes: a count, or a percentage of the targets rounded down.").byDefault(batch),
		)...)
	}
	f := stepOptions(example, fields...)
	read := f.read
	f.read = func(in input) Step {
		rest := *in.value
		rest.entries = nil
		for _, e := range in.entries {
			if e.key.text == "nodes" || e.key.text == "batch" {
				in.addf(e.key.at, "a step inside each takes no %s: set it on the each", e.key.text)
			} else {
				rest.entries = append(rest.entries, e)
			}
		}
		return read(input{&rest, in.name, in.collector})
	}
	return f
}

func effectField(f form[corev1.TaintEffect], about string) field[Step] {
	return newField("effect", f, func(s *Step) *corev1.TaintEffect { return &s.Effect }, about)
}

func timeoutField(about string) field[Step] {
	return newField("timeout", positiveDuration(), func(s *Step) *time.Duration { return &s.Timeout }, about)
}

func taintOptions(inEach bool) form[Step] {
	effect := choice(corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoSchedule).except(string(corev1.TaintEffectNoExecute),
		"NoExecute deletes pods without regard to their budgets: use - drain: {effect: NoExecute}, which evicts them first")
	return waveOptions(inEach, "all", "options such as {effect: NoSchedule}",
		effectField(effect, "The effect to write. For NoExecute, use drain.").required("NoSchedule"))
}

func drainOptions(inEach bool) form[Step] {
	effect := choice(corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute).except(string(corev1.TaintEffectPreferNoSchedule),
		"under PreferNoSchedule an evicted pod could land back: use NoSchedule or NoExecute")
	who := choice(evictIntolerant, evictAll)
	evict := form[bool]{
		read:   func(in input) bool { return who.read(in) == evictAll },
		write:  func(all bool) json.RawMessage { return who.write(Step{EvictAll: all}.evict()) },
		schema: who.schema,
	}
	cordon := newField("cordon", boolean(), func(s *Step) *bool { return &s.Cordon }, "Cordons the node too. By default, only with evict: all.")
	cordon.absent = func(_ input, s *Step) { s.Cordon = s.EvictAll }
	grace := duration().then(func(in input, d *time.Duration) {
		if *d%time.Second != 0 {
			in.failf("Kubernetes counts it in whole seconds: round %s", words.Duration(*d))
		}
	})
	hold := duration().except("true", "it takes the time to hold before the first eviction: give a duration such as 30s").
		except("false", "to keep the node in its load balancers, leave the field out")
	return waveOptions(inEach, "1", "options such as {evict: all} or {effect: NoExecute}",
		effectField(effect, "The effect that the node ends with. NoExecute is written last.").byDefault(string(corev1.TaintEffectNoSchedule)),
		timeoutField("How long one wave may take.").byDefault("15m"),
		newField("evict", evict, func(s *Step) *bool { return &s.EvictAll },
			"Which pods leave: those that do not tolerate the effect, or all but DaemonSet, mirror and finished pods.").byDefault(evictIntolerant),
		cordon,
		newField("surge", boolean(), func(s *Step) *bool { return &s.Surge },
			"Moves a single-replica Deployment by a rollout restart, so that the new pod starts first.").byDefault("false"),
		newField("waitForJobs", duration(), func(s *Step) *time.Duration { return &s.WaitForJobs },
			"How long the pods of Jobs get to finish before they are evicted.").byDefault("0s"),
		newField("gracePeriod", optional(grace), func(s *Step) **time.Duration { return &s.GracePeriod },
			"Replaces each pod's own termination grace period."),
		newField("excludeFromLoadBalancers", optional(hold), func(s *Step) **time.Duration { return &s.ExcludeFromLoadBalancers },
			"Takes the node out of external load balancers, and holds this long before the first eviction."),
	)
}

func pauseOptions() form[Step] {
	timeout := timeoutField("Without for: how long to wait for the operator before stopping with exit 5.").byDefault("1h")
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
	).check(func(in input, _ *Step) {
		if in.has("for") && in.has("timeout") {
			in.get("timeout").failf("it bounds the wait for an operator, and a pause with for does not wait for one: keep for or timeout")
		}
	})
}

func runOptions() form[Step] {
	return stepOptions("options such as {command: [./patch.sh]}",
		newField("command", command(), func(s *Step) *[]string { return &s.Command },
			"The program and its arguments, run without a shell in the plan's folder, with TAINTCTL_NODE and TAINTCTL_PLAN set.").required("[./patch.sh]"),
		timeoutField("How long the command, and the reboot after it, may take.").byDefault("30m"),
		newField("reboot", boolean(), func(s *Step) *bool { return &s.Reboot },
			"The command reboots the node: make sure first that it is empty, and wait afterwards for a new boot ID and Ready.").byDefault("false"),
	)
}

func untaintOptions(inEach bool) form[Step] {
	return waveOptions(inEach, "all", "options such as {adopt: true}",
		newField("adopt", boolean(), func(s *Step) *bool { return &s.Adopt },
			"Removes the plan's taints whoever set them.").byDefault("false"))
}

func eachOptions() form[Step] {
	return waveOptions(false, "1", "options such as {steps: [drain, untaint]}",
		newField("steps", stepsForm(true), func(s *Step) *[]Step { return &s.Steps },
			"What to do to each batch. These steps take no nodes or batch.").required("[drain, untaint]"))
}
