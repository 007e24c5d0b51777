package kind_test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/taintctl/taintctl/test/kind/harness"
)

func TestScreenRestoresTheTerminalAfterASignal(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.AddNodes(3)
	before, plan := c.NodeStates(), c.Plan(holdingPlan)

	openScreen(t, c.CLI, 80, 24, "rollout", plan).sees("y start").signal(syscall.SIGTERM).exits(3, "nothing was changed")
	c.ExpectNoWrites()

	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		s := openScreen(t, c.CLI, 80, 24, "rollout", plan).confirms().sees("PAUSED")
		c.ExpectTaints("n1", batchHard)
		s.signal(signal).exits(4, "Rolled back")
		c.ExpectNodeStates(before)
	}
}

func TestScreenRestoresTheTerminalAfterASecondSignal(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.AddNodes(3)
	s := openScreen(t, c.CLI, 80, 24, "rollout", c.Plan(holdingPlan)).confirms().sees("PAUSED")

	// With no API server the rollback cannot finish.
	c.StopAPIServer()
	s.signal(syscall.SIGTERM).sees("ROLLING BACK", "Cause").saves("rolling-back")
	// Within 20 ms of the first signal, another counts as its echo.
	first := time.Now()
	c.Eventually("the time for an echo to pass", func() bool { return time.Since(first) > 100*time.Millisecond })
	s.signal(syscall.SIGTERM).exits(5, "taintctl rollback reserve")
	c.StartAPIServer()
	c.ExpectTaints("n1", batchHard)
}

func TestClosingTheTerminalRollsBack(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.AddNodes(3)
	before := c.NodeStates()
	s := openScreen(t, c.CLI, 80, 24, "rollout", c.Plan(holdingPlan)).confirms().sees("PAUSED")
	s.must(s.HangUp())
	s.ends(4)
	c.ExpectNodeStates(before)
}

func TestAFrozenTerminalStallsNeitherGatesNorRollback(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	s, before := soakOnScreen(t, c, "2s")

	thaw := s.Freeze()
	defer thaw()
	c.Deployment("shop/report", 1, harness.NodeSelector("pool=batch"), harness.NoWait())
	c.AwaitReady("shop/report", 1)
	c.Eventually("the run to be over", func() bool { return strings.Contains(c.Run("status", "-o", "json").Stdout, "rolled-back") })
	c.ExpectNodeStates(before)
	if strings.Contains(s.Text(), "ROLL") {
		t.Error("the terminal was not frozen")
	}

	thaw()
	s.sees("ROLLED BACK").types("q").exits(4, "Rolled back")
}

func TestASignalEndsTheProgramOnAFrozenTerminal(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.AddNodes(3)
	before := c.NodeStates()
	s := openScreen(t, c.CLI, 80, 24, "rollout", c.Plan(holdingPlan)).confirms().sees("PAUSED")

	defer s.Freeze()()
	s.signal(syscall.SIGTERM).ends(4)
	c.ExpectNodeStates(before)
	if !s.Cooked() {
		t.Error("the terminal is still raw")
	}
}

func TestADumbTerminalGetsPlainLines(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.AddNodes(3)
	s := openScreen(t, c.WithEnv("TERM=dumb"), 80, 50, "rollout", c.Plan(holdingPlan)).sees("[y/N]")
	c.ExpectNoWrites()
	s.types("y\r").sees("paused")
	c.Run("continue", "reserve").ExpectExit(0)
	s.exits(0, "Done")
	c.ExpectTaints("n2", batchHard)
	if strings.Contains(s.Output(), "\x1b") {
		t.Errorf("an escape sequence reached the terminal: %q", s.Output())
	}
}
