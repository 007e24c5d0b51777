// Package tui draws a run's events on a terminal and sends the operator's commands back.
package tui

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"golang.org/x/term"

	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/report"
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
	// Invocation says how the program was called, so that fixes and waivers suit its flags. The zero value words them for a plan's file.
	Invocation report.Invocation
	// Observe, if set, is called with each event that Show takes from the run. It must not block.
	Observe func(event.Event)
}

// Show draws the run until it has ended and the operator has left. It handles no signals itself, and
// restores the terminal before it returns. If it returns early the run goes on, and the caller takes over its events.
func Show(run *executor.Run, o Options) error {
	ended := make(chan struct{})
	go func() {
		run.Result()
		close(ended)
	}()
	return show(run, run.Events(), ended, o)
}

const (
	// typeAhead is how long the screen reads keys before it shows anything that they could
	// answer, so that a y typed in advance does not start a rollout that nobody has seen.
	typeAhead = 150 * time.Millisecond
	// frameEvery lets a burst of events cost one frame.
	frameEvery = 50 * time.Millisecond
	// patience is how long a terminal may take to accept the sequences that restore it.
	patience = time.Second
)

func show(run controls, events <-chan event.Event, ended <-chan struct{}, o Options) error {
	options := []tea.ProgramOption{tea.WithInput(o.In), tea.WithOutput(o.Out), tea.WithoutSignalHandler(), tea.WithFPS(30)}
	// Bubble Tea heeds only a NO_COLOR that reads as true; the convention is any value.
	if os.Getenv("NO_COLOR") != "" {
		options = append(options, tea.WithColorProfile(colorprofile.ASCII))
	}
	m := newModel(run, o.Following, time.Now())
	m.invocation = o.Invocation
	program := tea.NewProgram(m, options...)
	restoreModes := saveModes(o.In)

	closed := make(chan error, 1)
	go func() {
		_, err := program.Run()
		closed <- err
	}()

	// The feed has stopped by the time that show returns, so the caller alone reads what follows.
	var feeding sync.WaitGroup
	defer feeding.Wait()
	stop := make(chan struct{})
	defer close(stop)
	batches := make(chan eventsMsg)
	feeding.Go(func() { gather(events, o, batches, stop) })
	go func() {
		for batch := range batches {
			program.Send(batch)
		}
	}()

	// A frozen terminal blocks the program in a write, so nothing here waits for it without a limit.
	leave, kill := o.Leave, o.Kill
	var over <-chan struct{}
	var giveUp <-chan time.Time
	for {
		select {
		case err := <-closed:
			if err != nil {
				return fmt.Errorf("drawing the screen: %w", err)
			}
			return nil
		case <-leave:
			leave = nil
			over = ended
			go program.Send(signalMsg{})
		case <-over:
			over = nil
			giveUp = time.After(2 * patience)
		case <-kill:
			kill = nil
			giveUp = time.After(patience)
			go program.Send(tea.Quit())
		case <-giveUp:
			go program.Send(tea.Quit())
			return errors.Join(errFrozen, restoreModes())
		}
	}
}

var errFrozen = errors.New("the terminal takes no output")

// gather passes events on in batches, until they end or it is stopped.
func gather(events <-chan event.Event, o Options, batches chan<- eventsMsg, stop <-chan struct{}) {
	defer close(batches)
	var batch eventsMsg
	due := time.After(typeAhead)
	for events != nil || len(batch) > 0 {
		var in <-chan event.Event
		if len(batch) < historySize {
			in = events
		}
		var out chan<- eventsMsg
		if due == nil && len(batch) > 0 {
			out = batches
		}
		select {
		case e, ok := <-in:
			if !ok {
				events = nil
				continue
			}
			e = o.Invocation.AdaptEvent(e)
			batch = append(batch, e)
			if o.Observe != nil {
				o.Observe(e)
			}
		case <-due:
			due = nil
		case out <- batch:
			batch = nil
			due = time.After(frameEvery)
		case <-stop:
			return
		}
	}
}

// saveModes returns a function that takes the terminal out of raw mode without writing to it.
func saveModes(in io.Reader) (restore func() error) {
	if f, ok := in.(*os.File); ok {
		if modes, err := term.GetState(int(f.Fd())); err == nil {
			return func() error { return term.Restore(int(f.Fd()), modes) }
		}
	}
	return func() error { return nil }
}
