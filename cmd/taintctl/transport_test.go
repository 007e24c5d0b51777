//go:build unix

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
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

func TestRequestEndsWithItsContextWhileThePluginWaitsForAPerson(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"apiVersion":"v1","kind":"NodeList"}`))
	}))
	t.Cleanup(server.Close)
	const api = "client.authentication.k8s.io/v1"
	answered := filepath.Join(t.TempDir(), "answered")
	client, err := newClient(&rest.Config{
		Host: server.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true},
		ExecProvider: &clientcmdapi.ExecConfig{
			APIVersion: api, InteractiveMode: clientcmdapi.NeverExecInteractiveMode, Command: "sh", Args: []string{"-c", `
				: >"$0.asked"
				for _ in $(seq 600); do [ -e "$0" ] || sleep 0.05; done
				echo '{"apiVersion": "` + api + `", "kind": "ExecCredential", "status": {"token": "t"}}'`, answered},
		},
	})
	if err != nil {
		t.Fatal(err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		_ = wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
			_, err := os.Stat(answered + ".asked")
			return err == nil, nil
		})
	}()
	_, err = client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "credential plugin") {
		t.Errorf("with the plugin waiting, a list gave %v", err)
	}
	if err := os.WriteFile(answered, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{}); err != nil {
		t.Errorf("once the plugin had answered, a list gave %v", err)
	}
}
