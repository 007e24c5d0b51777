package kind_test

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/taintctl/taintctl/test/kind/harness"
)

// answer runs the command on a terminal, types the keys once it asks, and checks its exit code.
func answer(t *testing.T, c *harness.Cluster, cmd *exec.Cmd, question, keys string, code int) {
	t.Helper()
	c.ForgetRequests()
	s := startScreen(t, cmd, 120, 50).sees(question + " [y/N]")
	harness.Equal(t, "node writes before the answer", c.Requests().Writes().To("nodes"), nil)
	s.types(keys).ends(code)
	if strings.Contains(s.Output(), "\x1b") {
		t.Errorf("plain lines have escape sequences:\n%q", s.Output())
	}
}

func TestOnlyYesAtThePromptChangesAnything(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	plan := firstNodePlan(c)
	const rollOut, rollBack = "Roll out reserve on 1 node in sandbox?", "Roll back reserve on 1 node in sandbox?"

	for name, keys := range map[string]string{"n": "n\n", "Enter": "\n", "another word": "yolo\n", "Ctrl-D": "\x04", "Ctrl-C": "\x03"} {
		answer(t, c, c.Command("rollout", plan, "--no-tui"), rollOut, keys, 3)
		harness.Equal(t, "writes after "+name, c.Requests().Writes(), nil)
	}
	dumb := c.WithEnv("TERM=dumb")
	answer(t, c, dumb.Command("rollout", plan), rollOut, "y\n", 0)
	answer(t, c, dumb.Command("rollback", "reserve"), rollBack, "n\n", 3)
	c.ExpectTaints("n1", batchHard)
	answer(t, c, c.Command("rollback", "reserve", "-o", "json"), rollBack, " YES\n", 0)
	c.ExpectTaints("n1")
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
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			defer time.AfterFunc(harness.Patience, func() { _ = cmd.Process.Kill() }).Stop()
			if err := cmd.Wait(); err != nil {
				t.Fatalf("the run failed, or stalled until it was killed: %v", err)
			}
			c.ExpectTaints("n1", batchHard)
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
	c.ExpectTaints("n1", batchHard)
	runSuggested(t, cli, left.Stdout, "To roll back", "--yes").ExpectExit(0)
	c.ExpectTaints("n1")
}
