package plan

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"
)

// TestMain fixes the seed of the property tests; -rapid.seed=0 picks a random one.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// anyPlan draws a valid plan with its defaults filled in.
func anyPlan(t *rapid.T) *Plan {
	text := func(pattern string) string { return rapid.StringMatching(pattern).Draw(t, "text") }
	texts := func(pattern string) []string {
		return append([]string(nil), rapid.SliceOfNDistinct(rapid.StringMatching(pattern), 0, 3, unchanged).Draw(t, "texts")...)
	}
	const value, prose = `([a-zA-Z0-9]([-_.]?[a-z0-9]){0,4}|true|null|010|)`, `[ -~\n\té🚀“\x{a0}\x{2028}]{0,30}`
	p := &Plan{
		Name:        text(`[a-z0-9](-?[a-z0-9]){0,8}`),
		Description: strings.TrimSpace(text(prose)),
		Owner:       strings.TrimSpace(text(prose)),
		ReviewBy:    text(`(2027-0[1-9]-1[0-9])?`),
		Context:     text(`[!-~]{0,12}`),
		Taints:      []Taint{{"example.com/first", text(value)}},
		Nodes:       Nodes{Selector: text(`(!spot,)?pool(=a|!=b| in \(a,b\))`), Names: texts(`n[0-9]`)},
		Intended:    texts(`(\*|shop)/(\*|web)`),
		Gates:       Gates{Soak: anyDuration(t, 0), Timeout: anyDuration(t, 1), PendingGrace: anyDuration(t, 0)},
		OnFailure:   OnFailure(text("rollback|halt")),
		Purpose:     Purpose(text("lasting|maintenance")),
		Steps:       anySteps(t, false),
	}
	slices.Sort(p.Nodes.Names)
	if len(p.Nodes.Names) > 0 {
		p.Nodes.Canary = p.Nodes.Names[0]
	}
	for _, key := range texts(`[a-z]{1,4}`) {
		p.Taints = append(p.Taints, Taint{key, text(value)})
		p.Labels = map[string]string{key: text(value), "null": text(value)}
		p.Gates.Commands = append(p.Gates.Commands, CommandGate{key, anyCommand(t)})
		p.Gates.Prometheus = append(p.Gates.Prometheus, PrometheusGate{
			Name: key + " 2", URL: "http://prometheus:9090", Query: text(`[!-~][ -~\n]{0,20}[!-~]`), BearerTokenEnv: text(`[A-Z_]{0,5}`),
		})
		p.Allow = append(p.Allow, Waiver{Finding: "stranded", Workloads: texts(`shop/[a-z*]`), Kind: text("(Job|Rollout)?"), AcceptPending: rapid.Bool().Draw(t, "accept")})
	}
	if rapid.Bool().Draw(t, "limited") {
		p.Limits.MaxUnavailable, p.Window = new(anyAmount(t)), anyWindow(t)
	}
	return p
}

func anySteps(t *rapid.T, inEach bool) []Step {
	kinds := []StepKind{StepEach, StepDrain, StepUntaint, StepRun, StepTaint, StepPause, StepPrecheck}
	if inEach {
		kinds = kinds[1:]
	}
	anyBool := func() bool { return rapid.Bool().Draw(t, "coin") }
	steps := make([]Step, rapid.IntRange(1, 4).Draw(t, "steps"))
	for i := range steps {
		s := Step{Kind: rapid.SampledFrom(kinds).Draw(t, "kind"), Soak: anyDuration(t, 0)}
		if !inEach && slices.Contains([]StepKind{StepTaint, StepDrain, StepUntaint, StepEach}, s.Kind) {
			s.Nodes, s.Batch = anyAmount(t), anyAmount(t)
		}
		switch s.Kind {
		case StepTaint:
			s.Effect = rapid.SampledFrom([]corev1.TaintEffect{"PreferNoSchedule", "NoSchedule"}).Draw(t, "effect")
		case StepDrain:
			s.Effect = rapid.SampledFrom([]corev1.TaintEffect{"NoSchedule", "NoExecute"}).Draw(t, "effect")
			s.Timeout, s.EvictAll, s.Cordon, s.Surge = anyDuration(t, 1), anyBool(), anyBool(), anyBool()
			if anyBool() {
				s.WaitForJobs = new(anyDuration(t, 0))
			}
			s.EndpointDelay = anyDuration(t, 0)
			s.ScaleUp = anyBool()
			if s.ScaleUp && anyBool() {
				s.PlaceholderImage, s.PlaceholderNamespace = "pause:3.10", "spare"
			}
			s.Steer, s.To = anyBool(), rapid.SampledFrom([]string{"", "pool=new"}).Draw(t, "to")
			s.OutOfService = anyBool()
			if anyBool() {
				s.GracePeriod, s.ExcludeFromLoadBalancers = new(anyDuration(t, 0).Truncate(time.Second)), new(anyDuration(t, 0))
			}
		case StepPause:
			s.For = anyDuration(t, 0)
			if s.For == 0 {
				s.Timeout = anyDuration(t, 1)
			}
		case StepRun:
			s.Command, s.Timeout, s.Reboot = anyCommand(t), anyDuration(t, 1), anyBool()
		case StepUntaint:
			s.Adopt = anyBool()
		case StepEach:
			s.Steps = anySteps(t, true)
		case StepPrecheck:
		}
		steps[i] = s
	}
	return steps
}

func anyCommand(t *rapid.T) []string {
	argument := rapid.StringMatching(`[ -~é🚀]{0,12}|[a-z]+\n\t[a-z]+\n?`)
	return append([]string{"./hook.sh"}, rapid.SliceOfN(argument, 0, 3).Draw(t, "arguments")...)
}

func anyAmount(t *rapid.T) Amount {
	n := rapid.IntRange(0, 99).Draw(t, "amount")
	return Amount{n, n > 0 && rapid.Bool().Draw(t, "percent")}
}

func anyDuration(t *rapid.T, least int) time.Duration {
	unit := rapid.SampledFrom([]time.Duration{time.Microsecond, time.Second, time.Minute, time.Hour}).Draw(t, "unit")
	return unit * time.Duration(rapid.IntRange(least, 130).Draw(t, "duration"))
}
