package tui

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/taintctl/taintctl/executor/event"
)

func TestTheScreenHasOneCountOfProgress(t *testing.T) {
	count := regexp.MustCompile(`(Step|Batch|wave) \d+ of \d+|\b\d+/\d+\b`)
	for name, want := range map[string]string{"draining": "Step 5 of 5", "soak": "Step 4 of 5", "hooks": "Batch 3 of 6"} {
		for _, size := range [][2]int{{80, 24}, {160, 45}} {
			s := newScene(size[0], size[1])
			screens[name](s)
			if got := count.FindAllString(s.text(), -1); !slices.Equal(got, []string{want}) {
				t.Errorf("%s at %v counts %q, want only %q", name, size, got, want)
			}
		}
	}
}

func TestTheEstimateGivesWayToTheDeadline(t *testing.T) {
	budget := event.Wait{Reason: event.ReasonBudget, Message: "PodDisruptionBudget shop/api"}
	for name, c := range map[string]struct {
		wait     event.Wait
		spent    time.Duration
		pause    event.PauseState
		estimate bool
		deadline string
	}{
		"on time":     {budget, 10 * time.Second, event.PauseOver, true, "times out in 5m"},
		"held up":     {budget, 2 * time.Minute, event.PauseOver, false, "times out in 5m"},
		"a long soak": {soak, 2 * time.Minute, event.PauseOver, true, "5m left"},
		"paused":      {event.Wait{Reason: event.ReasonOperator}, time.Second, event.PauseHolding, false, "times out in 5m"},
	} {
		s := newScene(80, 24).start(standardPreview()).through(8).emit(event.PauseChanged{State: c.pause})
		got := s.wait(c.spent, 5*time.Minute, c.wait).text()
		if strings.Contains(got, "left in this step") != c.estimate || !strings.Contains(got, c.deadline) {
			t.Errorf("%s: want %q, and an estimate: %t\n%s", name, c.deadline, c.estimate, got)
		}
	}
}

func TestAStoppedRunSaysWhatToTypeNext(t *testing.T) {
	s := newScene(80, 24)
	s.invocation.Plan = "patch.yaml"
	s.start(standardPreview()).through(1).emit(event.Result{Outcome: event.Stopped, Name: "patch", UnfinishedHooks: []string{"batch-1"}})
	for _, want := range []string{"taintctl rollout patch.yaml --retry-hooks", "taintctl rollback patch"} {
		if !strings.Contains(s.text(), want) {
			t.Errorf("want %q in:\n%s", want, s.text())
		}
	}
}

func TestAStoppedRunShowsNoCommandThatWouldWrap(t *testing.T) {
	s := newScene(80, 24)
	s.invocation.Connection = []string{"--context=arn:aws:eks:eu-west-1:123456789012:cluster/prod-eu-1"}
	s.start(standardPreview()).through(1).emit(event.Result{Outcome: event.Stopped, Name: "patch"})
	if text := s.text(); !strings.Contains(text, "STOPPED") || strings.Contains(text, "taintctl rollback") {
		t.Errorf("want no command that is parted from its context:\n%s", text)
	}
}

func TestTheClockOfAResumedRunAgreesWithItsSummary(t *testing.T) {
	s, p := newScene(80, 24), standardPreview()
	p.Resumes = &event.Status{}
	s.emit(p).keys("y").emit(event.Started{At: s.now.Add(-time.Hour)}).after(5 * time.Second)
	if !strings.Contains(s.text(), " 5s elapsed") {
		t.Errorf("want the time since the resume:\n%s", s.text())
	}
}

func TestACutBesideAnEllipsisAddsNoSecond(t *testing.T) {
	if got := clip("cluste…-node-7", 8); got != "cluste…" {
		t.Errorf("got %q", got)
	}
}
