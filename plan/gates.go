package plan

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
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

// PrometheusGate is clean when its query returns nothing.
type PrometheusGate struct {
	Name, URL, Query string
	// BearerTokenEnv names the environment variable that holds the token.
	BearerTokenEnv string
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

func prometheusGateCodec() codec[PrometheusGate] {
	const variable = `^[A-Za-z_][A-Za-z0-9_]*$`
	// These messages never repeat the value, which may be the secret itself.
	checkVariable := func(name string) error {
		if !regexp.MustCompile(variable).MatchString(name) {
			return errors.New("give the name of an environment variable, such as PROMETHEUS_TOKEN: no $, and not the token itself")
		}
		return nil
	}
	return object("{name: errors, url: http://prometheus:9090, query: up == 0}",
		newField("name", checkedText("a name", checkGateName), func(g *PrometheusGate) *string { return &g.Name },
			"What the output calls this gate.").required("errors"),
		newField("url", checkedText("a URL such as http://prometheus:9090", checkURL).withPattern(`^https?://[^@?#]+$`),
			func(g *PrometheusGate) *string { return &g.URL },
			"The server's base URL, without /api/v1 and without credentials.").required("http://prometheus:9090"),
		newField("query", checkedText("PromQL, in quotes if it starts with {", func(string) error { return nil }),
			func(g *PrometheusGate) *string { return &g.Query },
			"PromQL that returns series only when something is wrong, like an alert's expression.").required("up == 0"),
		newField("bearerTokenEnv", checkedText("the name of an environment variable", checkVariable).withPattern(variable),
			func(g *PrometheusGate) *string { return &g.BearerTokenEnv },
			"The environment variable that holds a bearer token. The token is never printed or stored."),
	)
}

func checkGateName(name string) error {
	if slices.Contains(catalog.Gates(), name) {
		return fmt.Errorf("a built-in gate is called %s: choose another name, so that a failure says which it was", quote(name))
	}
	return oneLine(name)
}

func checkURL(text string) error {
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return errors.New("it is not an http or https URL: write one such as http://prometheus:9090")
	case u.User != nil:
		return errors.New("it holds credentials, and a plan is stored in the cluster: remove them, and name a token's environment variable in bearerTokenEnv")
	case u.RawQuery != "" || u.Fragment != "":
		return errors.New("it has a part after ? or #: give the server's base URL, with the PromQL in query and any token by bearerTokenEnv")
	case regexp.MustCompile(`/api/v1(/query(_range)?)?/?$`).MatchString(u.Path):
		return errors.New("it ends in the API's path: give the server's base URL, without /api/v1")
	}
	return nil
}
