package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// TestMain lets the test binary stand in for the program.
func TestMain(m *testing.M) {
	if os.Getenv("BE_THE_SANDBOX") != "" || role() != nil {
		main()
		return
	}
	os.Exit(m.Run())
}

// sandbox returns the program, set to keep its files in dir.
func sandbox(t *testing.T, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), "BE_THE_SANDBOX=1", "TMPDIR="+dir)
	return cmd
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestNothingIsLeftBehind(t *testing.T) {
	for name, end := range map[string]func(*exec.Cmd, io.Closer) error{
		"when its parent dies": func(_ *exec.Cmd, stdin io.Closer) error { return stdin.Close() },
		"when it is killed":    func(cmd *exec.Cmd, _ io.Closer) error { return cmd.Process.Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := sandbox(t, t.TempDir(), "-control")
			// Every descendant inherits the write end, so the pipe closes when the last has gone.
			alive, held, err := os.Pipe()
			check(t, err)
			defer alive.Close()
			cmd.ExtraFiles = []*os.File{held}
			stdin, err := cmd.StdinPipe()
			check(t, err)
			stdout, err := cmd.StdoutPipe()
			check(t, err)
			check(t, cmd.Start())
			check(t, held.Close())

			var up coordinates
			check(t, json.NewDecoder(stdout).Decode(&up))
			check(t, end(cmd, stdin))
			_ = cmd.Wait()

			check(t, alive.SetReadDeadline(time.Now().Add(time.Minute)))
			if _, err := alive.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
				t.Errorf("a server is still running: %v", err)
			}
		})
	}
}

func TestCommandGetsTheClusterAndItsExitCodeIsPassedOn(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	cmd := sandbox(t, dir, "sh", "-c", "kubectl get namespace default -o name && exit 7")
	output, _ := cmd.Output()
	if code := cmd.ProcessState.ExitCode(); code != 7 || string(output) != "namespace/default\n" {
		t.Errorf("got exit code %d and output %q", code, output)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

func TestUnknownSourceOfServersIsRefused(t *testing.T) {
	cmd := sandbox(t, t.TempDir(), "-install")
	cmd.Env = append(cmd.Env, "TAINTCTL_SANDBOX_SERVERS=docker")
	if output, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(output), "use conda or source") {
		t.Errorf("got %v and output %q", err, output)
	}
}

func TestInstallRunsOnceAndRedoesAFailedAttempt(t *testing.T) {
	in := installer{cache: t.TempDir()}
	_, err := in.once(t.Context(), "tool", func(dir string) error {
		return errors.Join(writeFiles(dir, map[string]string{"half": ""}), context.Canceled)
	})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("the failed attempt returned %v", err)
	}

	var fills atomic.Int32
	var starts sync.WaitGroup
	for range 8 {
		starts.Go(func() {
			dir, err := in.once(t.Context(), "tool", func(dir string) error {
				fills.Add(1)
				return writeFiles(dir, map[string]string{"whole": ""})
			})
			if files, _ := filepath.Glob(filepath.Join(dir, "[a-z]*")); err != nil || len(files) != 1 || filepath.Base(files[0]) != "whole" {
				t.Errorf("got %v and the files %q", err, files)
			}
		})
	}
	starts.Wait()
	if got := fills.Load(); got != 1 {
		t.Errorf("it was installed %d times", got)
	}
}
