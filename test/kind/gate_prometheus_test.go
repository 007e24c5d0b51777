//go:build tools

package kind_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// monitoring is a real Prometheus that scrapes the gauge shop_errors. Prometheus checks no
// bearer tokens, so it stands behind a proxy that does, as it would in production.
type monitoring struct {
	t          *testing.T
	direct     *url.URL
	url, token string
	errors     atomic.Int64
}

// startPrometheus starts a real one that scrapes the metrics, and returns its address.
func startPrometheus(t *testing.T, c *h.Cluster, metrics func() string) *url.URL {
	t.Helper()
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprint(w, metrics())
	}))
	t.Cleanup(target.Close)

	config := c.File("prometheus.yaml", fmt.Sprintf(
		"scrape_configs: [{job_name: shop, scrape_interval: 200ms, static_configs: [{targets: [%q]}]}]", target.Listener.Addr()))
	// Older releases do not say which port they got for port 0, so borrow a free one.
	free := httptest.NewServer(nil)
	address := &url.URL{Scheme: "http", Host: free.Listener.Addr().String()}
	free.Close()
	var log strings.Builder
	server := exec.CommandContext(t.Context(), "prometheus", "--config.file="+config, "--storage.tsdb.path="+c.Path("tsdb"), "--web.listen-address="+address.Host)
	server.Stderr = &log
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = server.Wait() // The test's context kills it.
		if t.Failed() {
			t.Log(&log)
		}
	})
	return address
}

func startMonitoring(t *testing.T, c *h.Cluster) *monitoring {
	t.Helper()
	m := &monitoring{t: t, token: rand.Text()}
	m.direct = startPrometheus(t, c, func() string { return fmt.Sprintf("shop_errors{service=\"checkout\"} %d\n", m.errors.Load()) })

	forward := httputil.NewSingleHostReverseProxy(m.direct)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if given := r.Header.Get("Authorization"); given != "Bearer "+m.token {
			// Some proxies repeat what they were sent.
			http.Error(w, "refused: "+given, http.StatusUnauthorized)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	m.url = proxy.URL
	return m
}

// setErrors returns once Prometheus has scraped the new value.
func (m *monitoring) setErrors(n int64) {
	m.t.Helper()
	m.errors.Store(n)
	h.Eventually(m.t, "Prometheus to scrape", func() bool {
		reply, err := http.PostForm(m.direct.JoinPath("api/v1/query").String(), url.Values{"query": {fmt.Sprint("shop_errors == ", n)}})
		if err != nil {
			return false
		}
		defer reply.Body.Close()
		body, err := io.ReadAll(reply.Body)
		return err == nil && strings.Contains(string(body), "checkout")
	})
}

func (m *monitoring) plan(c *h.Cluster, timeout, query string) string {
	return gatedPlan(c, fmt.Sprintf("soak: 0s, timeout: %s, prometheus: [{name: errors, url: %q, query: %q, bearerTokenEnv: TOKEN}]", timeout, m.url, query))
}

func TestAPrometheusGate(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	m, found := startMonitoring(t, c), c.NodeStates()
	wrong := rand.Text()
	var printed strings.Builder

	m.setErrors(0)
	for _, unknown := range []struct{ token, query, says string }{
		{wrong, "shop_errors > 0", "401"},
		{m.token, "shop_errors >", "parse error"},
	} {
		result := c.WithEnv("TOKEN="+unknown.token).Run("rollout", m.plan(c, "3s", unknown.query), "--yes").ExpectExit(3).ExpectOutput("gate-unreadable", unknown.says)
		printed.WriteString(result.Output())
		c.ExpectNoWrites()
	}

	m.setErrors(5)
	withToken := c.WithEnv("TOKEN=" + m.token)
	firing := m.plan(c, "3s", "shop_errors > 0")
	withToken.Run("rollout", firing, "--yes").ExpectExit(3).ExpectOutput("gate-firing", "checkout")
	c.ExpectNoWrites()
	printed.WriteString(withToken.Run("rollout", firing, "--yes", "--allow=gate-firing").ExpectExit(4).ExpectOutput("checkout").Output())
	c.ExpectNodeStates(found)

	run := withToken.Start("rollout", m.plan(c, "2m", "shop_errors > 0"), "--yes", "--allow=gate-firing", "-o", "json")
	run.AwaitEvent("gates", "checkout")
	c.ExpectTaints("n2")
	m.setErrors(0)
	printed.WriteString(run.Wait().ExpectExit(0).Output())
	c.ExpectTaints("n2", maintenanceTaint)

	var sent strings.Builder
	for _, request := range c.Requests() {
		sent.WriteString(request.URI + request.Body)
	}
	for where, text := range map[string]string{
		"printed":                printed.String() + withToken.Run("status", "gated", "-o", "json").ExpectExit(0).Output(),
		"sent to the API server": sent.String(),
		"stored":                 c.Kubectl("get", "--all-namespaces", "--output=yaml", "nodes,configmaps,leases,events"),
	} {
		if strings.Contains(text, m.token) || strings.Contains(text, wrong) {
			t.Errorf("a token was %s", where)
		}
	}
}

func TestAGateOnAMetricThatDoesNotExistIsBlind(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	m := startMonitoring(t, c)
	m.setErrors(0)
	output := c.WithEnv("TOKEN="+m.token).Run("rollout", m.plan(c, "1m", "shop_errors > 0 or shop_faults > 0 or ALERTS"), "--yes").ExpectExit(0)
	output.ExpectOutput("gate-blind", "no series of shop_faults\n")
}
