package main

import (
	"bytes"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/taintctl/taintctl/report"
)

const (
	// writeTimeout is how long a write waits for its reader. Waiting at all keeps stdout and stderr in order.
	writeTimeout = 200 * time.Millisecond
	// flushTimeout is how long the program waits at exit for a reader that reads nothing.
	flushTimeout = 10 * time.Second
	// spoolSize is how much may wait in a spool before a run's events are left in their own queue, which is bounded.
	spoolSize = 4 << 20
)

// spool is a writer that cannot fail or hang: what its reader is not ready for waits in memory.
// It is safe for concurrent use, and keeps each write whole.
type spool struct {
	out io.Writer

	mu      sync.Mutex
	queue   bytes.Buffer
	written int
	// drained is closed when the queue has been written, and is nil while nothing is being written.
	drained chan struct{}
	timeout time.Duration
}

func newSpool(out io.Writer) *spool { return &spool{out: out, timeout: flushTimeout} }

func (s *spool) Write(p []byte) (int, error) {
	s.mu.Lock()
	s.queue.Write(p)
	if s.drained != nil {
		s.mu.Unlock()
		return len(p), nil
	}
	drained := make(chan struct{})
	s.drained = drained
	s.mu.Unlock()

	go s.drain()
	select {
	case <-drained:
	case <-time.After(writeTimeout):
	}
	return len(p), nil
}

func (s *spool) drain() {
	chunk := make([]byte, 4096)
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.queue.Len() > 0 {
		n, _ := s.queue.Read(chunk)
		s.mu.Unlock()
		_, _ = s.out.Write(chunk[:n]) // A reader that has gone is no reason to stop.
		s.mu.Lock()
		s.written += n
	}
	close(s.drained)
	s.drained = nil
}

// awaitRoom returns once the spool is not full, or stop is closed.
func (s *spool) awaitRoom(stop <-chan struct{}) {
	s.mu.Lock()
	full, drained := s.queue.Len() >= spoolSize, s.drained
	s.mu.Unlock()
	if full {
		select {
		case <-drained:
		case <-stop:
		}
	}
}

// shortenTimeout makes flush give up almost at once.
func (s *spool) shortenTimeout() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timeout = writeTimeout
}

// flush waits for the queue to be written, for as long as its reader keeps reading.
func (s *spool) flush() {
	before := -1
	for {
		s.mu.Lock()
		drained, written, timeout := s.drained, s.written, s.timeout
		s.mu.Unlock()
		if drained == nil {
			return
		}
		if written == before {
			s.shortenTimeout()
			return
		}
		before = written
		select {
		case <-drained:
		case <-time.After(timeout):
		}
	}
}

// flushAll waits for the spools together, as they may share one stuck reader.
func flushAll(spools ...*spool) {
	var flushing sync.WaitGroup
	for _, s := range spools {
		flushing.Go(s.flush)
	}
	flushing.Wait()
}

// warnings prints the API server's warnings as whole lines, each once, and never over the TUI.
type warnings struct {
	out io.Writer

	mu      sync.Mutex
	texts   []string
	printed int
	held    bool
}

// HandleWarningHeader implements rest.WarningHandler.
func (w *warnings) HandleWarningHeader(code int, _, text string) {
	// A policy that names the node would otherwise warn once for each of a thousand.
	const most, miscellaneous = 10, 299
	w.mu.Lock()
	defer w.mu.Unlock()
	if code == miscellaneous && text != "" && len(w.texts) < most && !slices.Contains(w.texts, text) {
		w.texts = append(w.texts, text)
		w.print()
	}
}

// hold keeps warnings back, or lets them out again.
func (w *warnings) hold(held bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.held = held
	w.print()
}

func (w *warnings) print() {
	for ; !w.held && w.printed < len(w.texts); w.printed++ {
		_ = report.Write(w.out, []report.Line{{Head: "warning from the API server: ", Text: report.Clean(w.texts[w.printed])}})
	}
}
