package harness

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
)

// watches is the proxy's state for them. It needs the proxy's lock.
type watches struct {
	open map[*openWatch]struct{}
	// expired has the resources that cannot be watched until they have been listed.
	expired map[string]bool
	// stalled has the resources whose new watches start out silent.
	stalled []string
}

// openWatch is the reply to a watch. While silent it swallows what the server sends.
type openWatch struct {
	http.ResponseWriter
	resource string
	silent   atomic.Bool
	cut      context.CancelFunc
}

func (w *openWatch) Write(data []byte) (int, error) {
	if w.silent.Load() {
		return len(data), nil
	}
	return w.ResponseWriter.Write(data)
}

// Unwrap lets the reply be flushed.
func (w *openWatch) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (p *Proxy) serveWatch(w http.ResponseWriter, r *http.Request, call Call) {
	ctx, cut := context.WithCancel(r.Context())
	defer cut()
	watch := &openWatch{ResponseWriter: w, resource: call.Resource, cut: cut}
	r = r.WithContext(ctx)

	p.mu.Lock()
	if p.watches.open == nil {
		p.watches.open = map[*openWatch]struct{}{}
	}
	p.watches.open[watch] = struct{}{}
	watch.silent.Store(slices.Contains(p.watches.stalled, call.Resource))
	expired := p.watches.expired[call.Resource]
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.watches.open, watch)
	}()
	if expired {
		TooOld(w, r, nil)
		return
	}
	p.upstream.ServeHTTP(watch, r)
}

// TooOld is the [Fault] of an expired watch, as the server does it: the watch is accepted, and its one event is the refusal.
func TooOld(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintln(w, `{"type":"ERROR","object":{"apiVersion":"v1","kind":"Status","status":"Failure",`+
		`"message":"too old resource version","reason":"Expired","code":410}}`)
}

// CutWatches breaks the connection of every watch.
func (p *Proxy) CutWatches() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for watch := range p.watches.open {
		watch.cut()
	}
}

// ExpireWatches breaks the watches of these resources, and refuses to resume them.
func (p *Proxy) ExpireWatches(resources ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watches.expired = map[string]bool{}
	for _, resource := range resources {
		p.watches.expired[resource] = true
	}
	for watch := range p.watches.open {
		if p.watches.expired[watch.resource] {
			watch.cut()
		}
	}
}

// StallWatches has the watches of these resources, open and to come, stay
// connected and deliver nothing. A later call replaces the resources for watches
// to come, but a watch that has stalled never recovers.
func (p *Proxy) StallWatches(resources ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watches.stalled = resources
	for watch := range p.watches.open {
		if slices.Contains(resources, watch.resource) {
			watch.silent.Store(true)
		}
	}
}
