package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// logIn runs the credential plugin, if there is one, while it still has the terminal and no
// deadline: it may ask for a code or open a browser. client-go keeps the answer for the requests.
func logIn(config *rest.Config) error {
	if config.ExecProvider == nil {
		return nil
	}
	transport, err := config.TransportConfig()
	if err == nil && transport.HasCertCallback() {
		_, err = transport.TLS.GetCertHolder.GetCert()
	}
	if err != nil {
		return errors.Join(fmt.Errorf("getting credentials from the kubeconfig's plugin: %w", err),
			errors.New("log in again, and check that kubectl works with this context"))
	}
	return nil
}

// newClient returns a client whose requests keep their deadlines while a credential is being renewed.
func newClient(config *rest.Config) (*kubernetes.Clientset, error) {
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	if config.ExecProvider != nil {
		client.Transport = cancelOnContext{client.Transport}
	}
	return kubernetes.NewForConfigAndClient(config, client)
}

// cancelOnContext abandons a request when its context ends. client-go runs the plugin again in the middle
// of one, with no deadline, and a plugin that waits for a person may never return.
type cancelOnContext struct{ next http.RoundTripper }

func (t cancelOnContext) RoundTrip(request *http.Request) (*http.Response, error) {
	type reply struct {
		response *http.Response
		err      error
	}
	ctx, replies := request.Context(), make(chan reply)
	go func() {
		response, err := t.next.RoundTrip(request)
		select {
		case replies <- reply{response, err}:
		case <-ctx.Done():
			if err == nil {
				_ = response.Body.Close()
			}
		}
	}()
	select {
	case r := <-replies:
		return r.response, r.err
	case <-ctx.Done():
		return nil, fmt.Errorf("no answer from the server or the kubeconfig's credential plugin: %w", context.Cause(ctx))
	}
}

// WrappedRoundTripper lets client-go reach the transport, to close its idle connections.
func (t cancelOnContext) WrappedRoundTripper() http.RoundTripper { return t.next }

// limitRequests applies --request-timeout. The timeout in rest.Config would cut every watch too.
func limitRequests(config *rest.Config, timeout time.Duration) {
	config.Timeout = 0
	if timeout > 0 {
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return timeLimit{next, timeout} })
	}
}

type timeLimit struct {
	next    http.RoundTripper
	timeout time.Duration
}

func (t timeLimit) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Query().Get("watch") == "true" {
		return t.next.RoundTrip(request)
	}
	ctx, cancel := context.WithTimeout(request.Context(), t.timeout)
	response, err := t.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		cancel()
		return nil, err
	}
	response.Body = timedBody{response.Body, cancel}
	return response, nil
}

// WrappedRoundTripper lets client-go reach the transport, to close its idle connections.
func (t timeLimit) WrappedRoundTripper() http.RoundTripper { return t.next }

type timedBody struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (b timedBody) Close() error {
	defer b.cancel()
	return b.ReadCloser.Close()
}
