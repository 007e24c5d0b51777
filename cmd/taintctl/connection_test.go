package main

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

func withFlags(t *testing.T, flags ...string) *app {
	t.Helper()
	a, root := newRoot("taintctl")
	if err := root.ParseFlags(flags); err != nil {
		t.Fatal(err)
	}
	return a
}

// clientOf connects by --server, with an empty kubeconfig, to a server that has only the handler.
func clientOf(t *testing.T, handler http.HandlerFunc, flags ...string) (*app, kubernetes.Interface) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	a := withFlags(t, append(flags, "--kubeconfig", os.DevNull, "--server", server.URL)...)
	config, err := a.connect()
	if err != nil {
		t.Fatal(err)
	}
	return a, config.Client
}

func TestClientNamesItselfAndAsksForProtobuf(t *testing.T) {
	headers := make(chan http.Header, 1)
	_, client := clientOf(t, func(_ http.ResponseWriter, r *http.Request) { headers <- r.Header })
	_, _ = client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	got := <-headers
	if agent := got.Get("User-Agent"); agent != "taintctl/"+buildVersion() {
		t.Errorf("user agent %q", agent)
	}
	if accept := got.Get("Accept"); !strings.HasPrefix(accept, "application/vnd.kubernetes.protobuf") {
		t.Errorf("accepts %q", accept)
	}
}

func TestRequestTimeoutSparesWatches(t *testing.T) {
	listEnded := make(chan struct{})
	_, client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		if !r.URL.Query().Has("watch") {
			<-r.Context().Done()
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.(http.Flusher).Flush()
		<-listEnded
		_, _ = w.Write([]byte(`{"type":"ADDED","object":{"apiVersion":"v1","kind":"Node"}}`))
	}, "--request-timeout=50ms")

	watch, err := client.CoreV1().Nodes().Watch(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer watch.Stop()
	if _, err := client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a list that hangs gave %v, want a timeout", err)
	}
	close(listEnded)
	if event := <-watch.ResultChan(); event.Type != "ADDED" {
		t.Errorf("the watch gave %+v, want it to outlive the timeout", event)
	}
}

func TestWarningsComeOnceAndNotWhileHeld(t *testing.T) {
	a, client := clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Warning", "299 - \"ask \u202eops first\"")
	})
	var out strings.Builder
	a.warnings.out = &out
	a.warnings.hold(true)
	for range 3 {
		_, _ = client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
	}
	if out.Len() > 0 {
		t.Errorf("printed while held: %q", &out)
	}
	a.warnings.hold(false)
	if got, want := out.String(), "warning from the API server: ask ops first\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNextCommandsCarryTheFlagsButNoSecret(t *testing.T) {
	a := withFlags(t, "--context=prod eu", "--as-group=a", "--as-group=b", "--as=ops", "--state-namespace=ops", "--qps=5", "-n=shop",
		"--token=secret", "--username=me", "--password=secret", "-s=https://me:secret@k8s.example.com", "--proxy-url=http://me:secret@proxy.example.com")
	want := "taintctl rollback x --as=ops --as-group=a --as-group=b '--context=prod eu' " +
		"--proxy-url=http://proxy.example.com --server=https://k8s.example.com --state-namespace=ops"
	if got := a.invocation("").Command("rollback", "x"); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestServiceAccountIsUsedOnlyWithoutAKubeconfig(t *testing.T) {
	inPod := func() (*rest.Config, error) {
		return &rest.Config{Host: "https://pod.invalid", BearerToken: "own"}, nil
	}
	missing := filepath.Join(t.TempDir(), "config")
	find := func(flags ...string) (*rest.Config, string, error) {
		rules := &clientcmd.ClientConfigLoadingRules{Precedence: []string{missing}}
		return withFlags(t, flags...).connection.restConfig(rules, inPod)
	}

	t.Setenv("KUBECONFIG", "")
	config, name, err := find("--as=viewer")
	if err != nil || name != "in-cluster" || config.BearerToken != "own" || config.Impersonate.UserName != "viewer" {
		t.Errorf("got %v, context %q, error %v; want the pod's account, acting as viewer", config, name, err)
	}
	if _, _, err := find("--context=prod"); err == nil {
		t.Error("a named context fell back to the pod's cluster")
	}
	t.Setenv("KUBECONFIG", missing)
	if _, _, err := find(); err == nil {
		t.Error("a missing KUBECONFIG fell back to the pod's cluster")
	}
}

func TestOwnPod(t *testing.T) {
	t.Setenv("POD_NAMESPACE", "ci")
	t.Setenv("POD_NAME", "deployer-1")
	hostname, _ := os.Hostname()
	for _, c := range []struct{ variable, value, want string }{
		{"KUBERNETES_SERVICE_HOST", "", ""},
		{"KUBERNETES_SERVICE_HOST", "pod.invalid", "ci/deployer-1"},
		{"POD_NAME", "", "ci/" + hostname},
	} {
		t.Setenv(c.variable, c.value)
		if got := ownPod(); got != c.want {
			t.Errorf("with %s=%q the pod is %q, want %q", c.variable, c.value, got, c.want)
		}
	}
}
