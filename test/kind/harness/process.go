package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"
)

// runLimit bounds a whole run of taintctl.
const runLimit = 2 * Patience

// Process is a taintctl that has been started. It is killed when the test ends.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr output
	took           time.Duration
	exited         chan struct{}
}

// output is a buffer that can be read while a process writes to it.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Start starts taintctl and returns at once.
func (cli CLI) Start(args ...string) *Process {
	cli.t.Helper()
	p := &Process{t: cli.t, cmd: cli.Command(args...), exited: make(chan struct{})}
	p.cmd.Stdin = strings.NewReader(cli.stdin)
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	p.cmd.WaitDelay = 10 * time.Second // A killed run's hook may hold the pipes open.
	started := time.Now()
	cli.must(p.cmd.Start())
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // The exit code is read from ProcessState.
		p.took = time.Since(started)
	}()
	cli.t.Cleanup(func() {
		<-p.exited
		if cli.t.Failed() {
			cli.t.Logf("taintctl %s: %s after %s\n--- stdout\n%s--- stderr\n%s",
				strings.Join(args, " "), p.cmd.ProcessState, p.took.Round(time.Millisecond), abridge(p.Stdout()), abridge(p.Stderr()))
		}
	})
	return p
}

func abridge(text string) string {
	const keep = 6000
	if len(text) <= 2*keep {
		return text
	}
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", text[:keep], len(text)-2*keep, text[len(text)-keep:])
}

// Stdout returns what the process has printed there so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns what the process has printed there so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Signal sends the process a signal.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		p.t.Fatalf("sending taintctl %v: %v", signal, err)
	}
}

// Kill ends the process with SIGKILL, unless it has ended, and waits for that.
func (p *Process) Kill() Result {
	p.t.Helper()
	_ = p.cmd.Process.Kill()
	return p.Wait()
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Await is [Eventually], but ends the test as soon as taintctl exits with the condition unmet.
func (p *Process) Await(what string, condition func() bool) {
	p.t.Helper()
	Eventually(p.t, what, func() bool {
		p.t.Helper()
		exited, met := p.Exited(), condition()
		if exited && !met {
			p.t.Fatalf("waiting for %s: taintctl ended first (%s)", what, p.cmd.ProcessState)
		}
		return met
	})
}

// AwaitOutput waits until the text has appeared on stdout or stderr.
func (p *Process) AwaitOutput(text string) {
	p.t.Helper()
	p.Await(fmt.Sprintf("taintctl to print %q", text), func() bool {
		return strings.Contains(p.Stdout(), text) || strings.Contains(p.Stderr(), text)
	})
}

// AwaitEvent waits until `-o json` has printed an event of this type whose line
// contains all of the texts, and returns the first.
func (p *Process) AwaitEvent(kind string, containing ...string) Event {
	p.t.Helper()
	var found Event
	p.Await(fmt.Sprintf("an event of type %q with %q", kind, containing), func() bool {
		for _, found = range parseEvents(p.t, p.Stdout()) {
			if found.Type == kind && len(missing(found.Line, containing)) == 0 {
				return true
			}
		}
		return false
	})
	return found
}

// Wait waits for the process to end.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(runLimit):
		p.t.Fatalf("taintctl is still running after %s", runLimit)
	}
	return Result{t: p.t, Code: p.cmd.ProcessState.ExitCode(), Stdout: p.Stdout(), Stderr: p.Stderr(), Took: p.took}
}
