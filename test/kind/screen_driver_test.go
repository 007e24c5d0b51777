package kind_test

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/taintctl/taintctl/test/kind/harness"
	"github.com/taintctl/taintctl/test/terminal"
)

var screensDir = flag.String("screens", "", "save pictures of the screens that the tests reach in this `folder`")

// screen is taintctl on a pseudo-terminal, with the test as its operator.
type screen struct {
	*terminal.Terminal
	t      *testing.T
	cmd    *exec.Cmd
	exited chan struct{}
}

func openScreen(t *testing.T, cli harness.CLI, width, height int, args ...string) *screen {
	t.Helper()
	return startScreen(t, cli.Command(args...), width, height)
}

func startScreen(t *testing.T, cmd *exec.Cmd, width, height int) *screen {
	t.Helper()
	term, err := terminal.Open(width, height, terminal.Dark())
	s := &screen{Terminal: term, t: t, cmd: cmd, exited: make(chan struct{})}
	s.must(err)
	// Of two values for a variable the later counts, so the test's own win.
	s.cmd.Env = append([]string{"TERM=xterm-256color", "COLORTERM=truecolor"}, s.cmd.Env...)
	s.must(term.Start(s.cmd))
	go func() {
		_ = s.cmd.Wait() // The exit code is read from ProcessState.
		close(s.exited)
	}()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the screen of taintctl %v:\n%s", cmd.Args[1:], term.Text())
		}
		<-s.exited
		_ = term.Close()
	})
	return s
}

func (s *screen) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *screen) sees(texts ...string) *screen {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), harness.Patience)
	defer cancel()
	s.must(s.Await(ctx, texts...))
	return s
}

func (s *screen) types(keys string) *screen {
	s.t.Helper()
	s.must(s.Type(keys))
	return s
}

func (s *screen) confirms() *screen {
	s.t.Helper()
	return s.sees("y start").types("y")
}

func (s *screen) signal(signal os.Signal) *screen {
	s.t.Helper()
	s.must(s.cmd.Process.Signal(signal))
	return s
}

func (s *screen) saves(name string) *screen {
	s.t.Helper()
	if *screensDir != "" {
		s.must(os.WriteFile(filepath.Join(*screensDir, name+".svg"), []byte(s.SVG()), 0o600))
	}
	return s
}

func (s *screen) running() bool {
	select {
	case <-s.exited:
		return false
	default:
		return true
	}
}

func (s *screen) ends(code int) {
	s.t.Helper()
	harness.Eventually(s.t, "taintctl to exit", func() bool { return !s.running() })
	if s.cmd.ProcessState.ExitCode() != code {
		s.t.Fatalf("%s, want exit status %d", s.cmd.ProcessState, code)
	}
}

// exits checks the exit code, that the terminal is fit for a shell again, and what is left in its scrollback.
func (s *screen) exits(code int, scrollback ...string) *screen {
	s.t.Helper()
	s.ends(code)
	harness.Eventually(s.t, "the terminal to be restored", s.Restored)
	return s.sees(scrollback...)
}
