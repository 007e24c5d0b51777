package tui

import (
	"slices"
	"strings"
	"testing"

	"github.com/taintctl/taintctl/executor/event"
)

func TestKeys(t *testing.T) {
	for _, c := range []struct {
		screen, keys, orders string
		quits                bool
		shows                string
	}{
		{screen: "loading", keys: "y enter p c r"},
		{screen: "loading", keys: "ctrl+c", orders: "abort"},
		{screen: "loading", keys: "ctrl+c ctrl+c", orders: "abort abort", quits: true},
		{screen: "preview", keys: "enter p c r Y down"},
		{screen: "preview", keys: "y y", orders: "confirm", shows: "STARTING"},
		{screen: "preview", keys: "n y", orders: "abort"},
		{screen: "preview", keys: "q", orders: "abort"},
		{screen: "preview", keys: "ctrl+c", orders: "abort"},
		{screen: "preview", keys: "? y"},
		{screen: "preview", keys: "? q y", orders: "confirm"},
		{screen: "blocked", keys: "y enter c r y", shows: "Blocked"},
		{screen: "blocked", keys: "end", shows: "Room"},
		{screen: "blocked", keys: "q", quits: true},
		{screen: "window", keys: "r y", orders: "abort"},
		{screen: "soak", keys: "p c y n", orders: "pause"},
		{screen: "soak", keys: "r", shows: "Roll back reserve-batch"},
		{screen: "soak", keys: "r r enter p n y"},
		{screen: "soak", keys: "r y", orders: "abort"},
		{screen: "soak", keys: "ctrl+c", shows: "Roll back reserve-batch"},
		{screen: "soak", keys: "ctrl+c ctrl+c", orders: "abort"},
		{screen: "soak", keys: "q", shows: "not finished"},
		{screen: "soak", keys: "q q q"},
		{screen: "soak", keys: "q y", quits: true},
		{screen: "soak", keys: "q r y", orders: "abort"},
		{screen: "soak", keys: "l r y", orders: "abort"},
		{screen: "soak", keys: "v y p", orders: "pause", shows: "Targets"},
		{screen: "soak", keys: "end enter", shows: "shop/api-6d5f9-004"},
		{screen: "soak", keys: "end esc enter", shows: "shop/api-6d5f9-002"},
		{screen: "draining", keys: "l", shows: "waiting for shop/checkout-6d5f9-002 to shut down"},
		{screen: "pending", keys: "l", shows: "ml/train-0 is Pending"},
		{screen: "paused", keys: "p c", orders: "continue"},
		{screen: "rolling-back", keys: "p c r y"},
		{screen: "rolling-back", keys: "ctrl+c", shows: "rollback is not finished"},
		{screen: "done", keys: "p c r y esc enter enter", shows: "DONE"},
		{screen: "done", keys: "q", quits: true},
		{screen: "done", keys: "l ctrl+c", quits: true},
		{screen: "undo", keys: "y p r y", orders: "confirm"},
		{screen: "watching", keys: "y q", quits: true},
		{screen: "watching", keys: "ctrl+c", quits: true},
		{screen: "watching", keys: "p r y", orders: "pause abort"},
		{screen: "1000-nodes", keys: "end left", shows: "node-0999"},
		{screen: "1000-nodes", keys: "home up left down", shows: "node-0079"},
	} {
		t.Run(c.screen+" "+c.keys, func(t *testing.T) {
			s := newScene(80, 24)
			screens[c.screen](s)
			*s.orders = nil
			s.keys(strings.Fields(c.keys)...)
			if got := strings.Join(*s.orders, " "); got != c.orders || s.quit != c.quits {
				t.Errorf("orders %q, quit %t; want %q, %t", got, s.quit, c.orders, c.quits)
			}
			if !strings.Contains(s.text(), c.shows) {
				t.Errorf("the screen lacks %q:\n%s", c.shows, s.text())
			}
		})
	}
}

func TestABlockedPreviewCannotStartEvenBeforeItsResult(t *testing.T) {
	s := newScene(80, 24).emit(standardPreview(stranded)).keys("y", "enter", "c")
	if len(*s.orders) > 0 {
		t.Errorf("orders: %v", *s.orders)
	}
}

func TestTheResultOfABlockedRunLeavesTheOperatorWhereTheyAre(t *testing.T) {
	for _, k := range []string{"?", "end"} {
		s := newScene(80, 24).emit(standardPreview(stranded)).keys(k)
		before := s.text()
		if after := s.emit(event.Result{Outcome: event.Blocked}).text(); after != before {
			t.Errorf("after %s, the screen went from\n%s\nto\n%s", k, before, after)
		}
	}
}

func TestAFollowerNeverConfirms(t *testing.T) {
	s := newScene(80, 24)
	s.following = true
	s.emit(standardPreview()).keys("y", "n", "q")
	if len(*s.orders) > 0 || !s.quit {
		t.Errorf("orders %v, quit %t; want none, and to quit", *s.orders, s.quit)
	}
}

func TestWhenTheScreenClosesByItself(t *testing.T) {
	end := func(o event.Outcome) event.Result { return event.Result{Outcome: o} }
	for name, c := range map[string]struct {
		play  func(*scene)
		quits bool
	}{
		"an error before any preview": {func(s *scene) { s.emit(event.Loading{}, end(event.Failed)) }, true},
		"a decline":                   {func(s *scene) { s.emit(standardPreview()).keys("n").emit(end(event.Declined)) }, true},
		"an error after the preview":  {func(s *scene) { s.emit(standardPreview()).keys("y").emit(end(event.Failed)) }, false},
		"a watcher loses sight":       {func(s *scene) { s.following = true; s.emit(standardPreview(), end(event.Failed)) }, true},
		"success":                     {func(s *scene) { s.start(standardPreview()).emit(end(event.Succeeded)) }, false},
		"a signal, while running":     {func(s *scene) { s.start(standardPreview()).send(signalMsg{}) }, false},
		"a signal, then the end":      {func(s *scene) { s.start(standardPreview()).send(signalMsg{}); s.emit(end(event.RolledBack)) }, true},
		"the end, then a signal":      {func(s *scene) { s.start(standardPreview()).emit(end(event.Succeeded)).send(signalMsg{}) }, true},
	} {
		s := newScene(80, 24)
		c.play(s)
		if s.quit != c.quits {
			t.Errorf("%s: quit %t, want %t", name, s.quit, c.quits)
		}
	}
}

func TestARollbackIsSeenFromAnyPage(t *testing.T) {
	for _, k := range []string{"l", "v", "?", "enter", "r", "q"} {
		s := newScene(80, 24).start(standardPreview()).through(3).keys(k).emit(event.RollbackStarted{Cause: gateFailure})
		if text := s.text(); !strings.Contains(text, "gate pending pods failed") {
			t.Errorf("after %s, the cause is not shown:\n%s", k, text)
		}
		s.keys("y")
		if s.quit || slices.Contains(*s.orders, "abort") {
			t.Errorf("after %s, y answered a question that had gone", k)
		}
	}
}

func TestTheLogFollowsUnlessScrolledBack(t *testing.T) {
	s := newScene(80, 24).start(standardPreview()).through(10).keys("l")
	s.emit(event.Notice{Message: "first notice"})
	if !strings.Contains(s.text(), "first notice") {
		t.Errorf("the log did not follow:\n%s", s.text())
	}
	s.keys("home").emit(event.Notice{Message: "second notice"})
	if !strings.Contains(s.text(), "run k7x2m") {
		t.Errorf("the log jumped:\n%s", s.text())
	}
}
