package tui

import (
	"context"
	"errors"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/test/terminal"
)

// session is show on a pseudo-terminal, with the test in the place of the run.
type session struct {
	*terminal.Terminal
	t                  *testing.T
	ctx                context.Context
	events             chan event.Event
	orders             chan string
	ended, leave, kill chan struct{}
	returned           chan error
}

func (s *session) Confirm()  { s.orders <- "confirm" }
func (s *session) Pause()    { panic("a fault in the screen") }
func (s *session) Continue() { s.orders <- "continue" }
func (s *session) Abort()    { s.orders <- "abort" }

func newSession(t *testing.T, colours terminal.Colours) *session {
	t.Setenv("TERM", "xterm-256color")
	t.Setenv("COLORTERM", "truecolor")
	t.Setenv("NO_COLOR", "")
	term, err := terminal.Open(80, 24, colours)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(func() { cancel(); _ = term.Close() })
	return &session{
		Terminal: term, t: t, ctx: ctx, events: make(chan event.Event, 10), orders: make(chan string, 10),
		ended: make(chan struct{}), leave: make(chan struct{}), kill: make(chan struct{}), returned: make(chan error, 1),
	}
}

func (s *session) show(data ...event.Data) *session {
	s.emit(data...)
	// A program that was given up as frozen outlives show, so it gets a file that only the collector closes.
	tty, err := os.OpenFile(s.TTY.Name(), os.O_RDWR|syscall.O_NOCTTY, 0)
	s.must(err)
	go func() {
		s.returned <- show(s, s.events, s.ended, Options{In: tty, Out: tty, Leave: s.leave, Kill: s.kill})
	}()
	return s
}

func (s *session) running() *session {
	s.show(standardPreview(), event.Started{At: time.Now()}, gates()).sees("RUNNING")
	return s
}

func (s *session) emit(data ...event.Data) {
	for _, d := range data {
		s.events <- event.Event{Time: time.Now(), Data: d}
		if _, last := d.(event.Result); last {
			close(s.events)
			close(s.ended)
		}
	}
}

func (s *session) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *session) sees(texts ...string) { s.t.Helper(); s.must(s.Await(s.ctx, texts...)) }

func (s *session) until(what string, done func() bool) {
	s.t.Helper()
	for !done() {
		if s.ctx.Err() != nil {
			s.t.Fatalf("gave up waiting for %s:\n%s", what, s.Text())
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func (s *session) result() error {
	s.t.Helper()
	s.until("show to return", func() bool { return len(s.returned) > 0 })
	return <-s.returned
}

func (s *session) killed() {
	s.t.Helper()
	close(s.kill)
	s.must(s.result())
	s.until("the terminal to be restored", s.Restored)
}

func TestAKeyTypedInAdvanceStartsNothing(t *testing.T) {
	s := newSession(t, terminal.Dark())
	s.must(s.Type("y\n"))
	s.show(standardPreview()).sees("y start")
	s.must(s.Type("n"))
	s.until("an order", func() bool { return len(s.orders) > 0 })
	if order := <-s.orders; order != "abort" {
		t.Errorf("the first order is %s", order)
	}
	s.emit(event.Result{Outcome: event.Declined})
	s.must(s.result())
}

func TestAStreamWithNoPreviewReturnsByItself(t *testing.T) {
	s := newSession(t, terminal.Dark()).show(event.Result{Outcome: event.Refused})
	s.must(s.result())
	s.until("the terminal to be restored", s.Restored)
}

func TestClosingTheScreenLeavesTheEventsToTheCaller(t *testing.T) {
	s := newSession(t, terminal.Dark()).running()
	s.must(s.Type("qy"))
	s.must(s.result())
	s.emit(event.Result{Outcome: event.Succeeded})
	if e := <-s.events; e.Data == nil || len(s.orders) > 0 {
		t.Errorf("the caller got %v, and the run %d orders", e, len(s.orders))
	}
}

func TestThePaletteSuitsTheBackground(t *testing.T) {
	for colours, green := range map[terminal.Colours]string{terminal.Dark(): "#6bd089", terminal.Light(): "#17752f"} {
		s := newSession(t, colours).running()
		s.until(green, func() bool { return strings.Contains(s.SVG(), green) })
		s.killed()
	}
}

func TestNoColor(t *testing.T) {
	colour := regexp.MustCompile(`\x1b\[(\d*;)*(3[0-8]|4[0-8]|9[0-7]|10[0-7])[;:m]`)
	for value, wantColour := range map[string]bool{"": true, "1": false, "yes": false} {
		s := newSession(t, terminal.Dark())
		t.Setenv("NO_COLOR", value)
		s.running().sees("✓ all gates clean", "· 4 untouched")
		s.killed()
		if colour.MatchString(s.Output()) != wantColour {
			t.Errorf("NO_COLOR=%q: colours are %q", value, colour.FindAllString(s.Output(), 3))
		}
	}
}

func TestTheTerminalIsRestoredAfterAPanic(t *testing.T) {
	s := newSession(t, terminal.Dark())
	stderr := os.Stderr
	os.Stderr = s.TTY
	defer func() { os.Stderr = stderr }()
	s.must(s.running().Type("p"))
	if s.result() == nil {
		t.Error("no error")
	}
	s.until("the terminal to be restored", s.Restored)
}

func TestAFrozenTerminalDoesNotKeepShowFromReturning(t *testing.T) {
	for name, end := range map[string]func(*session){
		"killed":    func(s *session) { close(s.kill) },
		"signalled": func(s *session) { close(s.leave); s.emit(event.Result{Outcome: event.RolledBack}) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t, terminal.Dark()).running()
			thaw := s.Freeze()
			defer thaw()
			end(s)
			if err := s.result(); !errors.Is(err, errFrozen) || !s.Cooked() {
				t.Errorf("error %v, cooked %t", err, s.Cooked())
			}
			thaw()
			s.until("the terminal to be restored", s.Restored)
		})
	}
}
