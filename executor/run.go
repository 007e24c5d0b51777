package executor

import (
	"context"
	"sync"

	"github.com/taintctl/taintctl/internal/process"
)

// Run is a rollout or a rollback in progress. Its methods may be called at any
// time and from any goroutine, and only Result blocks.
type Run struct {
	events    *queue
	steer     func(Command)
	processes process.Runner

	confirm   sync.Once
	confirmed chan struct{}

	ended  chan struct{}
	result Result
}

func newRun() *Run {
	return &Run{events: newQueue(), steer: func(Command) {}, confirmed: make(chan struct{}), ended: make(chan struct{})}
}

// start does the work in the background and ends the stream with its result.
func (r *Run) start(work func() Result) *Run {
	go func() {
		r.result = work()
		r.events.put(r.result)
		close(r.ended)
	}()
	return r
}

// awaitConfirm returns once the operator has agreed, or with the cause of ctx ending.
func (r *Run) awaitConfirm(ctx context.Context, already bool) error {
	if !already {
		select {
		case <-r.confirmed:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// Events delivers the events in order, and closes after the Result. The run never waits for the reader.
func (r *Run) Events() <-chan Event { return r.events.channel() }

// Result waits for the end.
func (r *Run) Result() Result {
	<-r.ended
	return r.result
}

// Confirm starts the work that the preview showed.
func (r *Run) Confirm() { r.confirm.Do(func() { close(r.confirmed) }) }

// Pause holds the run at its next safe point, with the gates watching.
func (r *Run) Pause() { r.steer(Pause) }

// Continue ends a pause.
func (r *Run) Continue() { r.steer(Continue) }

// Abort rolls the run back, whatever onFailure says. Before Confirm it declines.
func (r *Run) Abort() { r.steer(Abort) }

// Kill ends the running hooks and gate commands at once. It is for a process that is about to exit.
func (r *Run) Kill() { r.processes.Kill() }
