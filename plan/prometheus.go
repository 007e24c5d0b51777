package plan

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// PrometheusGate is clean when its query returns nothing.
type PrometheusGate struct {
	Name, URL, Query string
	// BearerTokenEnv names the environment variable that holds the token.
	BearerTokenEnv string
	// BasicAuth and Headers are nil for none. They are pointers so that gates can be compared with ==.
	BasicAuth *BasicAuth
	Headers   *[]Header
	// CAFile has the certificates to trust, in place of the system's. It is relative to the plan's folder.
	CAFile string
}

// Variables names the environment variables whose values the gate sends to its server.
func (g PrometheusGate) Variables() []string {
	var names []string
	if g.BearerTokenEnv != "" {
		names = append(names, g.BearerTokenEnv)
	}
	if g.BasicAuth != nil {
		names = append(names, g.BasicAuth.PasswordEnv)
	}
	if g.Headers != nil {
		names = append(names, convert(*g.Headers, func(h Header) string { return h.ValueEnv })...)
	}
	return names
}

// BasicAuth is a user's name, and the environment variable that holds the password.
type BasicAuth struct{ Username, PasswordEnv string }

// Header is an HTTP header, and the environment variable that holds its value.
type Header struct{ Name, ValueEnv string }

// No message here repeats a value that may be a secret.
func prometheusGateCodec() codec[PrometheusGate] {
	return object("{name: errors, url: http://prometheus:9090, query: up == 0}",
		newField("name", checkedText("a name", checkGateName), func(g *PrometheusGate) *string { return &g.Name },
			"What the output calls this gate.").required("errors"),
		newField("url", checkedText("a URL such as http://prometheus:9090", checkURL).withPattern(`^https?://[^@?#]+(\?[^#]*)?$`),
			func(g *PrometheusGate) *string { return &g.URL },
			"The server's base URL, without /api/v1 and without credentials. Its parameters are sent with the query.").required("http://prometheus:9090"),
		newField("query", checkedText("PromQL, in quotes if it starts with {", func(string) error { return nil }),
			func(g *PrometheusGate) *string { return &g.Query },
			"PromQL that returns series only when something is wrong, like an alert's expression.").required("up == 0"),
		newField("bearerTokenEnv", variableName("PROMETHEUS_TOKEN", "token"), func(g *PrometheusGate) *string { return &g.BearerTokenEnv },
			"The environment variable that holds a bearer token. The token is never printed or stored."),
		newField("basicAuth", optional(basicAuthCodec()), func(g *PrometheusGate) **BasicAuth { return &g.BasicAuth },
			"A user and password for HTTP basic authentication."),
		newField("headers", optional(unique(listOf(headerCodec()), func(h Header) string { return http.CanonicalHeaderKey(h.Name) })),
			func(g *PrometheusGate) **[]Header { return &g.Headers },
			"HTTP headers to send, such as a tenant's. Their values are never printed or stored."),
		newField("caFile", checkedText("the path of a PEM file", oneLine), func(g *PrometheusGate) *string { return &g.CAFile },
			"A PEM file with the certificates to trust, relative to the plan's folder."),
	).validate(func(in input, g *PrometheusGate) {
		own := g.Headers != nil && slices.ContainsFunc(*g.Headers, func(h Header) bool { return strings.EqualFold(h.Name, "Authorization") })
		if g.BasicAuth != nil && g.BearerTokenEnv != "" || own && (g.BasicAuth != nil || g.BearerTokenEnv != "") {
			in.failf("bearerTokenEnv, basicAuth and an Authorization header all set the same header: keep one")
		}
	})
}

func basicAuthCodec() codec[BasicAuth] {
	return object("{username: ci, passwordEnv: PROMETHEUS_PASSWORD}",
		newField("username", checkedText("a name", oneLine), func(b *BasicAuth) *string { return &b.Username },
			"The user's name.").required("ci"),
		newField("passwordEnv", variableName("PROMETHEUS_PASSWORD", "password"), func(b *BasicAuth) *string { return &b.PasswordEnv },
			"The environment variable that holds the password.").required("PROMETHEUS_PASSWORD"),
	)
}

func headerCodec() codec[Header] {
	checkName := func(name string) error {
		if !httpguts.ValidHeaderFieldName(name) {
			return errors.New("give the header's name alone, such as X-Scope-OrgID, and its value by valueEnv")
		}
		return nil
	}
	return object("{name: X-Scope-OrgID, valueEnv: MIMIR_TENANT}",
		newField("name", checkedText("a header's name", checkName), func(h *Header) *string { return &h.Name },
			"The header's name.").required("X-Scope-OrgID"),
		newField("valueEnv", variableName("MIMIR_TENANT", "value"), func(h *Header) *string { return &h.ValueEnv },
			"The environment variable that holds its value.").required("MIMIR_TENANT"),
	)
}

// variableName names the environment variable that holds a secret.
func variableName(example, secret string) codec[string] {
	const pattern = `^[A-Za-z_][A-Za-z0-9_]*$`
	return checkedText("the name of an environment variable", func(name string) error {
		if !regexp.MustCompile(pattern).MatchString(name) {
			return fmt.Errorf("give the name of an environment variable, such as %s: no $, and not the %s itself", example, secret)
		}
		return nil
	}).withPattern(pattern)
}

func checkURL(text string) error {
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return errors.New("it is not an http or https URL: write one such as http://prometheus:9090")
	case u.User != nil:
		return errors.New("it holds credentials, and a plan is stored in the cluster: remove them, and use basicAuth or bearerTokenEnv")
	case u.Fragment != "":
		return errors.New("it has a part after #: give the server's base URL, with the PromQL in query")
	case regexp.MustCompile(`/api/v1(/query(_range)?)?/?$`).MatchString(u.Path):
		return errors.New("it ends in the API's path: give the server's base URL, without /api/v1")
	}
	parameters, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return errors.New("its part after ? is not valid: write name=value, with & between two")
	}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		switch {
		case name == "query" || name == "time" || strings.HasSuffix(name, ".expr"):
			return fmt.Errorf("it has the parameter %s: a gate asks about now, with the PromQL in query", quote(name))
		case regexp.MustCompile(`(?i)token|key|pass|secret|auth|sig`).MatchString(name):
			return fmt.Errorf("its parameter %s looks like a secret, and a plan is stored in the cluster: give the base URL, and use bearerTokenEnv or headers", quote(name))
		}
	}
	return nil
}
