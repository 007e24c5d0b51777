package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
)

// family is a process group that cannot outlive this program. Its leader is a
// shell that waits on a pipe and kills the group when the pipe closes, which
// happens even if this program is killed with SIGKILL.
type family struct {
	leader *exec.Cmd
	pipe   io.Closer
}

func newFamily() (*family, error) {
	leader := exec.Command("/bin/sh", "-c", "read -r _; kill -KILL 0")
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := leader.StdinPipe()
	if err == nil {
		err = leader.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting the watchdog: %w", err)
	}
	return &family{leader: leader, pipe: pipe}, nil
}

func (f *family) adopt(cmd *exec.Cmd) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: f.leader.Process.Pid}
	return cmd
}

func (f *family) end() {
	_ = f.pipe.Close()
	_ = f.leader.Wait() // It kills itself with the rest.
}

// server is a child that is meant to keep running.
type server struct {
	cmd    *exec.Cmd
	killed atomic.Bool
	exited chan struct{}
}

// startServer runs cmd with its output in logPath, and reports on crashed if
// it exits unasked.
func startServer(cmd *exec.Cmd, logPath string, crashed chan<- error) (*server, error) {
	logFile, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer logFile.Close()
	cmd.Stdout, cmd.Stderr = logFile, logFile
	if err := cmd.Start(); err != nil {
		return nil, err
	}

	s := &server{cmd: cmd, exited: make(chan struct{})}
	go func() {
		defer close(s.exited)
		_ = cmd.Wait()
		if s.killed.Load() {
			return
		}
		select {
		case crashed <- &exitError{name: filepath.Base(cmd.Path), state: cmd.ProcessState, log: tail(logPath)}:
		default: // The first crash explains the others.
		}
	}()
	return s, nil
}

func (s *server) kill() {
	s.killed.Store(true)
	_ = s.cmd.Process.Kill()
	<-s.exited
}

// exitError says that a server ended by itself.
type exitError struct {
	name  string
	state *os.ProcessState
	log   string
}

func (e *exitError) Error() string {
	return fmt.Sprintf("%s ended (%s). Its last words:\n%s", e.name, e.state, e.log)
}

func tail(path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-15):], "\n")
}
