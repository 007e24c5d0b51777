package prometheus

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/taintctl/taintctl/plan"
)

const emptyVector = `{"status":"success","data":{"resultType":"vector","result":[]}`

func serve(t *testing.T, handler http.HandlerFunc) plan.PrometheusGate {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	t.Setenv("TEST_SECRET", "s3cret\n")
	return plan.PrometheusGate{Name: "errors", URL: server.URL, Query: "up == 0"}
}

// read gives "clean", "holding" or the error.
func read(t *testing.T, gate plan.PrometheusGate, dir string) string {
	t.Helper()
	gates, err := Gates(&plan.Plan{Dir: dir, Gates: plan.Gates{Prometheus: []plan.PrometheusGate{gate}}})
	var series []string
	if err == nil {
		series, err = gates[0].Read(t.Context())
	}
	switch {
	case err != nil:
		return "error: " + err.Error()
	case len(series) > 0:
		return "holding"
	}
	return "clean"
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) || strings.Contains(got, "s3cret") {
		t.Errorf("got %.300q, want %q and no secret", got, want)
	}
}

func TestOnlyAWholeAndEmptyAnswerIsClean(t *testing.T) {
	const hint = `"PromQL info: metric might not be a counter, name does not end in _total/_sum/_count/_bucket: \"errors\" (1:6)"`
	const firing = `{"status":"success","data":{"resultType":"vector","result":[{"metric":{"job":"a"},"value":[1,"0"]}]}`
	for _, c := range []struct{ body, want string }{
		{emptyVector + `}`, "clean"},
		{emptyVector + `,"isPartial":false}`, "clean"},
		{emptyVector + `,"warnings":[` + hint + `]}`, "clean"},
		{emptyVector + `,"infos":[` + hint + `]}`, "clean"},
		{emptyVector + `,"isPartial":true}`, "may be partial"},
		{emptyVector + `,"warnings":[` + hint + `,"a store is down"]}`, "may be partial: a store is down"},
		{emptyVector + `,"warnings":["PromQL warning: encountered a mix of histograms and floats"]}`, "may be partial"},
		{strings.Replace(emptyVector, "[]", "null", 1) + `}`, "clean"},
		{strings.Replace(emptyVector, `"status":"success",`, "", 1) + `}`, "may be partial"},
		{firing + `}`, "holding"},
		{firing + `,"isPartial":true}`, "holding"},
		{`{"status":"success","data":{"resultType":"scalar","result":[1,"0"]}}`, "never empty"},
		{`{"status":"success"}`, "error"},
		{`<html>Please log in</html>`, "error"},
		{emptyVector + strings.Repeat(" ", maxAnswer) + "}", "too large"},
	} {
		expect(t, read(t, serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, c.body) }), ""), c.want)
	}
}

func TestSecretsAreNeitherQuotedNorRedirected(t *testing.T) {
	echo := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "got <"+r.Header.Get("Authorization")+r.Header.Get("X-Scope-OrgID")+">", http.StatusUnauthorized)
	})
	redirect := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, echo.URL, http.StatusTemporaryRedirect)
	})
	for want, gate := range map[string]plan.PrometheusGate{
		"<Bearer (token)>":   {BearerTokenEnv: "TEST_SECRET"},
		"<Basic (password)>": {BasicAuth: &plan.BasicAuth{Username: "ci", PasswordEnv: "TEST_SECRET"}},
		"<(X-Scope-OrgID)>":  {Headers: &[]plan.Header{{Name: "X-Scope-OrgID", ValueEnv: "TEST_SECRET"}}},
	} {
		gate.URL = echo.URL
		expect(t, read(t, gate, ""), want)
		gate.URL = redirect.URL
		expect(t, read(t, gate, ""), "got <>")
	}
	echo.Headers = &[]plan.Header{{Name: "X-Scope-OrgID", ValueEnv: "TEST_UNSET"}}
	expect(t, read(t, echo, ""), `gate "errors" takes its X-Scope-OrgID from $TEST_UNSET, which is not set`)
}

func TestEveryFormOfASecretIsHidden(t *testing.T) {
	var taken secrets
	taken.add(`Token a"b<cd`, "key")
	taken.add("1", "tenant")
	if got, want := taken.hide(`401: Token a\"b\u003ccd, Token a\"b<cd or a"b<cd`), "401: (key), (key) or (key)"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheURLsParametersAreSentAlsoWherePostIsRefused(t *testing.T) {
	gate := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			w.WriteHeader(http.StatusMethodNotAllowed)
		} else if r.URL.String() == "/select/0/api/v1/query?extra_label=a%3D1&extra_label=b%3D2&query=up+%3D%3D+0" {
			fmt.Fprint(w, emptyVector+"}")
		}
	})
	gate.URL += "/select/0?extra_label=a%3D1&extra_label=b%3D2"
	expect(t, read(t, gate, ""), "clean")
}

func TestCAFileIsRelativeToThePlan(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, emptyVector+"}") }))
	defer server.Close()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "ca.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{"": "certificate", "ca.pem": "clean", "other.pem": "cannot use its caFile"} {
		expect(t, read(t, plan.PrometheusGate{URL: server.URL, CAFile: file}, dir), want)
	}
}
