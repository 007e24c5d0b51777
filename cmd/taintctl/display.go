package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/taintctl/taintctl/executor/event"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/report"
	"github.com/taintctl/taintctl/tui"
)

// display shows one run from its start to its exit code: on the TUI, as plain lines or as JSON.
type display struct {
	*app
	// name is the plan's.
	name string
	// called is how the command was given.
	called    report.Invocation
	json      bool
	useTUI    bool
	confirmed bool
	// following says that another process drives the run.
	following bool

	run    *executor.Run
	stdout *spool
	log    *report.Log
	// pendingPreview is a preview that went to the TUI, until the run goes past it.
	pendingPreview *executor.Event
	// notices are those that went to the TUI, while there is no preview to show them under.
	notices   []report.Line
	previewed bool
	ended     bool
}

func (d *display) show(parent context.Context, start func(context.Context) *executor.Run) error {
	ctx, secondSignal, stop := onSignals(parent)
	defer stop()
	d.stdout = newSpool(d.out)
	defer flushAll(d.stdout, d.err)
	d.log = report.NewLog(d.stdout, d.err, d.called)
	if d.json {
		// People still need the question and the next commands.
		d.log = report.NewLog(d.err, io.Discard, d.called)
	}
	d.log.Following = d.following
	d.run = start(ctx)
	// Hooks end first, whatever the terminal does.
	killed := make(chan struct{})
	defer context.AfterFunc(secondSignal, func() {
		d.run.Kill()
		close(killed)
	})()

	if d.usesTUI() {
		err := d.draw(ctx, killed)
		switch {
		case d.following && ctx.Err() != nil:
			return nil
		case d.ended:
			return d.close(d.run.Result())
		case err != nil:
			fmt.Fprintf(d.err, "The screen failed (%s); going on in plain lines.\n", report.Clean(err.Error()))
			if d.pendingPreview != nil {
				d.print(*d.pendingPreview)
			}
		case d.following:
			return nil
		case d.pendingPreview == nil && secondSignal.Err() == nil:
			d.log.TakeOver(d.name, time.Now())
		}
	}
	return d.printEvents(ctx, secondSignal, killed)
}

// printEvents prints the rest of the run in plain lines, or as JSON.
func (d *display) printEvents(ctx, secondSignal context.Context, killed <-chan struct{}) error {
	// A reader that has stalled holds up the printing, but never the exit.
	over, end := context.WithCancel(secondSignal)
	defer end()
	go func() {
		d.run.Result()
		end()
	}()
	for tick := time.Tick(time.Second / 4); ; {
		d.stdout.awaitRoom(over.Done())
		d.err.awaitRoom(over.Done())
		select {
		case <-killed:
			return d.abandon()
		case now := <-tick:
			d.log.Tick(now)
		case event, open := <-d.run.Events():
			if !open {
				return d.close(d.run.Result())
			}
			result, last := event.Data.(executor.Result)
			if last && d.following && ctx.Err() != nil {
				return nil
			}
			d.print(d.called.AdaptEvent(event))
			if last {
				return exitFor(result.Outcome)
			}
		}
	}
}

func (d *display) draw(ctx context.Context, killed <-chan struct{}) error {
	d.warnings.hold(true)
	defer d.warnings.hold(false)
	return tui.Show(d.run, tui.Options{
		In: d.in, Out: d.out, Following: d.following, Leave: ctx.Done(), Kill: killed, Observe: d.observe,
		Invocation: d.called,
	})
}

func (d *display) observe(e executor.Event) {
	d.log.Overhear(e)
	switch e.Data.(type) {
	case event.Notice:
		if !d.previewed {
			d.notices = append(d.notices, report.Event(e.Data)...)
		}
	case executor.Preview, event.RollbackPreview:
		d.pendingPreview, d.notices, d.previewed = &e, nil, true
	case event.Started, event.RollbackStarted:
		d.pendingPreview = nil
	case executor.Result:
		d.ended = true
	}
}

// close prints what was only on the TUI, so that it stays in the scrollback.
func (d *display) close(result executor.Result) error {
	if d.followFailed(result) {
		d.printError(result.Cause)
		return exitFor(result.Outcome)
	}
	lines := d.notices
	if d.pendingPreview != nil {
		if preview, ok := d.pendingPreview.Data.(executor.Preview); ok && preview.Verdict == checks.Blocked {
			lines = append(d.called.Preview(preview), report.Line{})
		}
	}
	_ = report.Write(d.stdout, append(lines, report.Summary(result, d.called)...))
	return exitFor(result.Outcome)
}

func (d *display) print(e executor.Event) {
	question := d.question(e.Data)
	result, last := e.Data.(executor.Result)
	if d.json {
		if err := report.JSONLine(d.stdout, e); err != nil {
			d.printError(err)
		}
	}
	switch {
	case last && d.followFailed(result):
		d.printError(result.Cause)
	case !d.json, question != "", last && result.Outcome != event.Succeeded:
		d.log.Print(e)
	}
	if question == "" {
		return
	}
	if !d.json && goesToFile(d.out) {
		// Nobody should have to answer for a preview that went to a file.
		report.NewLog(d.err, io.Discard, d.called).Print(e)
	}
	// Events go on meanwhile, so a signal at the prompt ends the run.
	go func() {
		if d.ask(question) {
			d.run.Confirm()
		} else {
			d.run.Abort()
		}
	}()
}

// followFailed reports whether following failed, and not the run. A summary would then be mistaken for the run's.
func (d *display) followFailed(result executor.Result) bool {
	return d.following && result.Cause != nil && (result.Outcome == event.Failed || result.Outcome == event.Refused)
}

// question is what the run waits to be told after the event, if anything.
func (d *display) question(data executor.EventData) string {
	if d.confirmed || d.following {
		return ""
	}
	ask := func(verb string, nodes int, c event.Cluster) string {
		return report.Clean(fmt.Sprintf("%s %s on %s in %s?", verb, d.name, words.Count(nodes, "node"), cmp.Or(c.Context, c.Server)))
	}
	switch e := data.(type) {
	case event.RollbackPreview:
		return ask("Roll back", len(e.Nodes), e.Cluster)
	case executor.Preview:
		switch {
		case e.Verdict == checks.Blocked:
		case e.Resumes != nil:
			return ask("Resume", len(e.Nodes), e.Cluster)
		default:
			return ask("Roll out", len(e.Nodes), e.Cluster)
		}
	}
	return ""
}

// abandon leaves the run as it stands, for another process to resume or roll back.
func (d *display) abandon() error {
	if d.following {
		return nil
	}
	d.stdout.shortenTimeout()
	d.err.shortenTimeout()
	d.print(executor.Event{Time: time.Now(), Data: executor.Result{
		Outcome: executor.Stopped, Name: d.name, Resumable: d.called.Plan != "" || d.called.Again != nil,
		Cause: &event.Cause{Reason: event.ReasonInterrupted, Message: "a second signal ended the process before it could finish"},
	}})
	return exitStopped
}
