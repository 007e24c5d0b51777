package harness

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// Proxy stands on loopback between taintctl and the API server, and makes the
// network and the server misbehave. Its [CLI] runs taintctl through it.
type Proxy struct {
	CLI
	upstream http.Handler

	mu        sync.Mutex
	intercept func(Call) Fault
	calls     []Call
	// writing counts the writes that the server has yet to answer.
	writing int
	watches watches
}

// Call is one request, as the proxy sees it.
type Call struct {
	Method string
	// Resource is "nodes" or "pods/eviction", say; it is empty for discovery.
	Resource, Name string
	Query          url.Values
}

// Watch reports whether the call starts a watch.
func (c Call) Watch() bool { return c.Query.Get("watch") == "true" }

// List reports whether the call reads a collection once.
func (c Call) List() bool {
	return c.Method == http.MethodGet && c.Resource != "" && c.Name == "" && !c.Watch()
}

// Write reports whether the call can change something. Dry runs and access reviews cannot.
func (c Call) Write() bool {
	return c.Method != http.MethodGet && !c.Query.Has("dryRun") && !strings.HasSuffix(c.Resource, "reviews")
}

func (c Call) String() string { return strings.TrimSpace(c.Method + " " + c.Resource + " " + c.Name) }

func callOf(r *http.Request) Call {
	call := Call{Method: r.Method, Query: r.URL.Query()}
	parts := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	switch {
	case parts[0] == "api" && len(parts) > 2:
		parts = parts[2:]
	case parts[0] == "apis" && len(parts) > 3:
		parts = parts[3:]
	default:
		return call
	}
	if parts[0] == "namespaces" && len(parts) > 2 {
		parts = parts[2:]
	}
	call.Resource = parts[0]
	if len(parts) > 1 {
		call.Name = parts[1]
	}
	if len(parts) > 2 {
		call.Resource += "/" + parts[2]
	}
	return call
}

// Fault answers a request in place of the server, which it may still ask. Nil is no fault.
type Fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// Drop calls then, if it is not nil, and cuts the connection. The server never hears of the request.
func Drop(then func()) Fault {
	return func(http.ResponseWriter, *http.Request, http.Handler) {
		if then != nil {
			then()
		}
		panic(http.ErrAbortHandler)
	}
}

// LoseReply lets the request take effect, and then acts like [Drop].
func LoseReply(then func()) Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		server.ServeHTTP(httptest.NewRecorder(), r)
		Drop(then)(w, r, server)
	}
}

// Hold lets the request through once before has returned.
func Hold(before func()) Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		before()
		server.ServeHTTP(w, r)
	}
}

// Delay has every request from now on take that much longer, as from far away.
func (p *Proxy) Delay(roundTrip time.Duration) {
	p.Intercept(func(Call) Fault { return Hold(func() { time.Sleep(roundTrip) }) })
}

// Refuse answers with the error as the API server would, Retry-After included.
func Refuse(err *apierrors.StatusError) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		status := err.Status()
		status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
		if seconds, ok := apierrors.SuggestsClientDelay(err); ok {
			w.Header().Set("Retry-After", strconv.Itoa(seconds))
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(int(status.Code))
		_ = json.NewEncoder(w).Encode(status) // The client may have gone.
	}
}

// Proxy starts a proxy that lasts until the test ends, and passes everything until told otherwise.
func (cli CLI) Proxy() *Proxy {
	cli.t.Helper()
	config := cli.RESTConfig()
	target, err := url.Parse(config.Host)
	cli.must(err)
	transport, err := rest.TransportFor(config)
	cli.must(err)
	p := &Proxy{upstream: &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
		ErrorHandler:  func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}}
	server := httptest.NewServer(http.HandlerFunc(p.serve))
	cli.t.Cleanup(func() {
		p.Intercept(func(Call) Fault { return Drop(nil) })
		p.CutWatches()
		server.CloseClientConnections()
		server.Close()
	})
	p.CLI = cli.Via(server.URL)
	return p
}

// Intercept has decide choose the fault for every request from now on, one
// request at a time. It must not call the proxy, though its faults may. Nil ends it.
func (p *Proxy) Intercept(decide func(Call) Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intercept = decide
}

// Calls returns the requests so far that match, whatever became of them.
func (p *Proxy) Calls(match func(Call) bool) []Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.calls), func(c Call) bool { return !match(c) })
}

// AwaitWrites waits until the server has answered every write that was let through, even those of a dead process.
func (p *Proxy) AwaitWrites() {
	p.t.Helper()
	Eventually(p.t, "the writes in flight to end", func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.writing == 0
	})
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	call := callOf(r)
	var fault Fault
	p.mu.Lock()
	p.calls = append(p.calls, call)
	if p.intercept != nil {
		fault = p.intercept(call)
	}
	if call.Write() {
		p.writing++
		// A write that has left the client goes on without it.
		r = r.WithContext(context.WithoutCancel(r.Context()))
		defer func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.writing--
		}()
	}
	if call.List() && !call.Query.Has("fieldSelector") && call.Query.Get("limit") != "1" {
		delete(p.watches.expired, call.Resource)
	}
	p.mu.Unlock()

	switch {
	case fault != nil:
		fault(w, r, p.upstream)
	case call.Watch():
		p.serveWatch(w, r, call)
	default:
		p.upstream.ServeHTTP(w, r)
	}
}
