//go:build !windows

package process

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func script(t *testing.T, body string) Command {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "hook"), []byte("#!/bin/sh\n"+body), 0o700); err != nil {
		t.Fatal(err)
	}
	return Command{Argv: []string{"./hook"}, Dir: dir}
}

func TestArgumentsReachTheCommandAsTyped(t *testing.T) {
	c := script(t, `echo "$1"; echo "$NODE" >&2; printf 'no line end'`)
	c.Argv, c.Env = append(c.Argv, "$HOME; *"), []string{"NODE=n1"}
	var lines []string
	c.Line = func(line string) { lines = append(lines, line) }
	if _, err := new(Runner).Run(t.Context(), c); err != nil {
		t.Fatal(err)
	}
	if want := []string{"$HOME; *", "n1", "no line end"}; !slices.Equal(lines, want) {
		t.Errorf("got %q, want %q", lines, want)
	}
}

func TestFailureComesWithTheLastLines(t *testing.T) {
	tail, err := new(Runner).Run(t.Context(), script(t, "seq 1 100; exit 3"))
	if got := strings.Join(tail, " "); err == nil || got != "91 92 93 94 95 96 97 98 99 100" {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestEndingACommandEndsWhatItStarted(t *testing.T) {
	for _, how := range []string{"cancel", "kill"} {
		t.Run(how, func(t *testing.T) {
			// The child ignores SIGTERM, and holds a pipe open for as long as it lives.
			c := script(t, `(trap '' TERM; exec >alive 2>&1; echo up; exec sleep 600) & wait`)
			pipe := filepath.Join(c.Dir, "alive")
			if err := syscall.Mkfifo(pipe, 0o600); err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			var runner Runner
			ended := make(chan error)
			go func() {
				_, err := runner.Run(ctx, c)
				ended <- err
			}()
			alive, err := os.Open(pipe)
			if err != nil {
				t.Fatal(err)
			}
			defer alive.Close()

			why := errors.New("timed out")
			if how == "cancel" {
				cancel(why)
			} else {
				runner.Kill()
			}
			if err := <-ended; err == nil || how == "cancel" && !errors.Is(err, why) {
				t.Errorf("it ended with %v", err)
			}
			if _, err := io.ReadAll(alive); err != nil {
				t.Error(err)
			}
		})
	}
}
