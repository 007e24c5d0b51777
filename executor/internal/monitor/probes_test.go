package monitor

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/taintctl/taintctl/plan"
)

func serve(t *testing.T, handler http.HandlerFunc) plan.PrometheusGate {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	t.Setenv("TEST_TOKEN", "s3cret\n")
	return plan.PrometheusGate{Name: "errors", URL: server.URL, Query: "up == 0", BearerTokenEnv: "TEST_TOKEN"}
}

const emptyVector = `{"status":"success","data":{"resultType":"vector","result":[]}`

func TestOnlyAWholeAndEmptyAnswerIsClean(t *testing.T) {
	for body, want := range map[string]string{
		emptyVector + `}`: "clean",
		emptyVector + `,"warnings":["a store is down"]}`:                                                        "unknown",
		`{"status":"success","data":{"resultType":"vector","result":[{"metric":{"job":"a"},"value":[1,"0"]}]}}`: "holding",
		`{"status":"success","data":{"resultType":"scalar","result":[1,"0"]}}`:                                  "unknown",
		`<html>Please log in</html>`: "unknown",
	} {
		got := prometheusProbe(serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }))(t.Context())
		state := "clean"
		if got.unknown {
			state = "unknown"
		} else if got.problem != "" {
			state = "holding"
		}
		if state != want {
			t.Errorf("%s is %s (%s), want %s", body, state, got.problem, want)
		}
	}
}

func TestTokenIsNeitherQuotedNorRedirected(t *testing.T) {
	echo := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"status":"error","errorType":"bad_data","error":"got <%s>"}`, r.Header.Get("Authorization"))
	})
	if got := prometheusProbe(echo)(t.Context()).problem; !strings.Contains(got, "<Bearer (token)>") {
		t.Errorf("the server's echo reads %q", got)
	}
	redirect := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, echo.URL, http.StatusTemporaryRedirect)
	})
	if got := prometheusProbe(redirect)(t.Context()).problem; !strings.Contains(got, "got <>") {
		t.Errorf("after a redirect the echo reads %q", got)
	}
}
