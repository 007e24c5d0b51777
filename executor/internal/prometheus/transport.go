package prometheus

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/common/config"
	"golang.org/x/net/http/httpguts"
	"k8s.io/utils/ptr"

	"github.com/taintctl/taintctl/plan"
)

// maxAnswer is far more than a query gives that returns series only when something is wrong.
const maxAnswer = 8 << 20

// transport sends the credentials and the URL's parameters to the plan's server only, not to wherever that redirects.
type transport struct {
	base       *url.URL
	parameters url.Values
	own, other http.RoundTripper
}

// newTransport words its errors to follow the gate's name.
func newTransport(gate plan.PrometheusGate, dir string, taken *secrets) (*transport, error) {
	base, err := url.Parse(gate.URL)
	if err != nil {
		return nil, fmt.Errorf("has a bad url: %w", err)
	}
	t := &transport{base: base, parameters: base.Query()}
	base.RawQuery = ""

	anonymous := config.DefaultHTTPClientConfig
	anonymous.ProxyFromEnvironment = true
	anonymous.TLSConfig.CAFile = config.JoinDir(dir, gate.CAFile)
	authorized, err := withCredentials(anonymous, gate, taken)
	if err != nil {
		return nil, err
	}
	t.other, err = config.NewRoundTripperFromConfig(anonymous, "taintctl")
	if err == nil {
		t.own, err = config.NewRoundTripperFromConfig(authorized, "taintctl")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use its caFile: %w: give a PEM file, relative to the plan's folder", err)
	}
	return t, nil
}

func withCredentials(c config.HTTPClientConfig, gate plan.PrometheusGate, taken *secrets) (_ config.HTTPClientConfig, err error) {
	take := func(what, field, variable string) config.Secret {
		value := strings.TrimSpace(os.Getenv(variable))
		switch {
		case value == "":
			err = cmp.Or(err, fmt.Errorf("takes its %s from $%s, which is not set: set it, or remove %s", what, variable, field))
		case !httpguts.ValidHeaderFieldValue(value):
			err = cmp.Or(err, fmt.Errorf("takes its %s from $%s, which holds a line break or a control character: set it again", what, variable))
		default:
			taken.add(value, what)
		}
		return config.Secret(value)
	}
	if gate.BearerTokenEnv != "" {
		c.Authorization = &config.Authorization{Type: "Bearer", Credentials: take("token", "bearerTokenEnv", gate.BearerTokenEnv)}
	}
	if auth := gate.BasicAuth; auth != nil {
		c.BasicAuth = &config.BasicAuth{Username: auth.Username, Password: take("password", "basicAuth", auth.PasswordEnv)}
		taken.add(base64.StdEncoding.EncodeToString([]byte(auth.Username+":"+string(c.BasicAuth.Password))), "password")
	}
	c.HTTPHeaders = &config.Headers{Headers: map[string]config.Header{}}
	for _, header := range ptr.Deref(gate.Headers, nil) {
		c.HTTPHeaders.Headers[header.Name] = config.Header{Secrets: []config.Secret{take(header.Name, "that header", header.ValueEnv)}}
	}
	return c, err
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	next := t.other
	if request.URL.Scheme == t.base.Scheme && request.URL.Host == t.base.Host {
		next = t.own
		request = request.Clone(request.Context())
		query := request.URL.Query()
		maps.Copy(query, t.parameters)
		request.URL.RawQuery = query.Encode()
	}
	response, err := next.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswer)
	}
	return response, err
}

// secrets are the values that were taken from the environment.
type secrets []secret

type secret struct{ value, what string }

func (s *secrets) add(value, what string) {
	// So short a value is no secret, and hiding it would garble every number.
	const shortest = 4
	escaped, _ := json.Marshal(value) // a string always encodes
	quoted := strconv.Quote(value)
	// A server may echo it escaped, or without the scheme before it.
	for _, form := range []string{value, string(escaped[1 : len(escaped)-1]), quoted[1 : len(quoted)-1], value[strings.LastIndexByte(value, ' ')+1:]} {
		if len(form) >= shortest {
			*s = append(*s, secret{form, what})
		}
	}
	// One may hold another.
	slices.SortFunc(*s, func(a, b secret) int { return len(b.value) - len(a.value) })
}

func (s *secrets) hide(text string) string {
	var pairs []string
	for _, each := range *s {
		pairs = append(pairs, each.value, "("+each.what+")")
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
