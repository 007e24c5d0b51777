package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/taintctl/taintctl/internal/catalog"
)

// Gates says what must hold after each wave.
type Gates struct {
	// Soak is the default that the loader copies to each step. A run reads only Step.Soak.
	Soak                  time.Duration
	Timeout, PendingGrace time.Duration
	Commands              []CommandGate
	Prometheus            []PrometheusGate
}

// CommandGate is clean when its command exits 0.
type CommandGate struct {
	Name    string
	Command []string
}

func gatesCodec() codec[Gates] {
	return object("a map such as {soak: 1m}",
		newField("soak", duration(), func(g *Gates) *time.Duration { return &g.Soak },
			"How long the gates must stay clean after each wave.").withDefault("30s"),
		newField("timeout", positiveDuration(), func(g *Gates) *time.Duration { return &g.Timeout },
			"How long the gates may take to become clean.").withDefault("5m"),
		newField("pendingGrace", duration(), func(g *Gates) *time.Duration { return &g.PendingGrace },
			"How long a pod that this rollout left with no possible node may stay Pending, and a target NotReady.").withDefault("30s"),
		newField("commands", listOf(commandGateCodec()), func(g *Gates) *[]CommandGate { return &g.Commands },
			"Your own gates, each clean when its command exits 0."),
		newField("prometheus", listOf(prometheusGateCodec()), func(g *Gates) *[]PrometheusGate { return &g.Prometheus },
			"Your own gates, each clean when its query returns nothing."),
	).validateAlways(func(in input, _ *Gates) {
		seen := map[string]bool{}
		for _, gate := range append(in.get("commands").list(), in.get("prometheus").list()...) {
			name := gate.get("name")
			text := strings.TrimSpace(name.text)
			if seen[text] && text != "" {
				name.failf("two gates are called %s: rename one, so that a failure says which it was", quote(text))
			}
			seen[text] = true
		}
	})
}

func commandGateCodec() codec[CommandGate] {
	return object("{name: smoke, command: [./smoke.sh]}",
		newField("name", checkedText("a name", checkGateName), func(g *CommandGate) *string { return &g.Name },
			"What the output calls this gate.").required("smoke"),
		newField("command", command(), func(g *CommandGate) *[]string { return &g.Command },
			"The program and its arguments, run without a shell in the plan's folder.").required("[./smoke.sh]"),
	)
}

func checkGateName(name string) error {
	if slices.Contains(catalog.Gates(), name) {
		return fmt.Errorf("a built-in gate is called %s: choose another name, so that a failure says which it was", quote(name))
	}
	return oneLine(name)
}
