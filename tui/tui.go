// Package tui draws a run's events on a terminal and sends the operator's commands back.
package tui

import (
	"io"

	"github.com/taintctl/taintctl/executor"
)

// Options says where to draw.
type Options struct {
	In  io.Reader
	Out io.Writer
	// Following says that another process drives the run, so q just leaves.
	Following bool
	// Leave, once closed, makes the screen close by itself when the run ends: a signal has come, and nobody may be there to press q.
	Leave <-chan struct{}
	// Kill, once closed, restores the terminal and returns at once.
	Kill <-chan struct{}
}

// Show draws the run until it has ended and the operator has left. It handles no signals itself, and
// restores the terminal before it returns. If it returns early the run goes on, and the caller takes over its events.
func Show(run *executor.Run, o Options) error { panic("contract") }
