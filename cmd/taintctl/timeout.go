package main

import (
	"context"
	"io"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
)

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
