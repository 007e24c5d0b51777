package kind_test

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/taintctl/taintctl/test/kind/harness"
	"github.com/taintctl/taintctl/test/terminal"
)

// answered runs the command on a terminal, types the keys once it asks, and returns its exit code.
func answered(t *testing.T, c *harness.Cluster, cmd *exec.Cmd, question, keys string) int {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	screen, err := terminal.Open(120, 50, terminal.Dark())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = screen.Close() }()
	c.ForgetRequests()
	if err := screen.Start(cmd); err != nil {
		t.Fatal(err)
	}
	if err := screen.Await(ctx, question+" [y/N]"); err != nil {
		t.Fatal(err)
	}
	harness.Equal(t, "node writes before the answer", c.Requests().Writes().To("nodes"), nil)
	if err := screen.Type(keys); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait()
	if strings.Contains(screen.Output(), "\x1b") {
		t.Errorf("plain lines have escape sequences:\n%q", screen.Output())
	}
	return cmd.ProcessState.ExitCode()
}

func TestOnlyYesAtThePromptChangesAnything(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	plan := firstNodePlan(c)
	const rollOut, rollBack = "Roll out reserve on 1 node in sandbox?", "Roll back reserve on 1 node in sandbox?"

	for name, keys := range map[string]string{"n": "n\n", "Enter": "\n", "another word": "yolo\n", "Ctrl-D": "\x04", "Ctrl-C": "\x03"} {
		harness.Equal(t, "exit code after "+name, answered(t, c, c.Command("rollout", plan, "--no-tui"), rollOut, keys), 3)
		harness.Equal(t, "writes after "+name, c.Requests().Writes(), nil)
	}
	dumb := c.WithEnv("TERM=dumb")
	harness.Equal(t, "exit code after y", answered(t, c, dumb.Command("rollout", plan), rollOut, "y\n"), 0)
	harness.Equal(t, "exit code of a declined rollback", answered(t, c, dumb.Command("rollback", "reserve"), rollBack, "n\n"), 3)
	harness.Equal(t, "taints", c.Taints("n1"), []string{firstNodeTaint})
	harness.Equal(t, "exit code of the rollback", answered(t, c, c.Command("rollback", "reserve", "-o", "json"), rollBack, " YES\n"), 0)
	harness.Equal(t, "taints", c.Taints("n1"), nil)
}

func TestRunOutlivesItsReaders(t *testing.T) {
	t.Parallel()
	for name, closed := range map[string]bool{"closed": true, "blocked": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t)
			plan := firstNodePlan(c)
			r, w, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			defer r.Close()
			defer w.Close()
			if closed {
				r.Close()
			} else {
				// The write fills the pipe, and then has to give up.
				_ = w.SetWriteDeadline(time.Now().Add(time.Second))
				_, _ = w.Write(make([]byte, 1<<20))
			}
			cmd := c.Command("rollout", plan, "--yes")
			cmd.Stdout, cmd.Stderr = w, w
			if err := cmd.Run(); err != nil {
				t.Fatal(err)
			}
			harness.Equal(t, "taints", c.Taints("n1"), []string{firstNodeTaint})
		})
	}
}

func TestSecondSignalLeavesAtOnceAndEndsTheHook(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	// The hook will not be asked to stop, so the first signal cannot end the run.
	c.Script("stubborn", `
		[ ! -e pid ] || exit 0
		echo $$ > pid
		trap 'echo not now' INT TERM
		echo begun
		while :; do sleep 0.1 || :; done`)
	plan := firstNodePlan(c, "  - run: {command: [./stubborn]}")
	cli := onPath(t, c.CLI, map[string]string{"taintctl": harness.Binary(t)})
	run := cli.Start("rollout", plan, "--yes")
	run.AwaitOutput("n1: begun")
	run.Signal(syscall.SIGTERM)
	run.AwaitOutput("n1: not now")
	run.Await("it to leave", func() bool {
		run.Signal(os.Interrupt)
		return strings.Contains(run.Stdout(), "a second signal")
	})
	left := run.Wait().ExpectExit(5).ExpectOutput("taintctl rollout "+plan, "taintctl rollback reserve")

	text, _ := os.ReadFile(c.Path("pid"))
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, "the hook to end", func() bool {
		// An orphan stays a zombie where the first process reaps none.
		state, _ := exec.CommandContext(t.Context(), "ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
		return len(state) == 0 || state[0] == 'Z'
	})
	harness.Equal(t, "taints", c.Taints("n1"), []string{firstNodeTaint})
	runSuggested(t, cli, left.Stdout, "To roll back", "--yes").ExpectExit(0)
	harness.Equal(t, "taints", c.Taints("n1"), nil)
}

func TestLeavingAWatchDoesNothingToTheRun(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	run := c.Start("rollout", firstNodePlan(c, "  - pause"), "--yes", "-o", "json")
	run.AwaitEvent("pause", "holding")
	watch := c.Start("status", "reserve", "--watch")
	watch.AwaitOutput("paused")
	watch.Signal(os.Interrupt)
	if left := watch.Wait().ExpectExit(0); strings.Contains(left.Output(), "Stopped") {
		t.Errorf("the watcher said that the run stopped:\n%s", left.Output())
	}
	c.Run("continue", "reserve").ExpectExit(0)
	run.Wait().ExpectExit(0)
}
