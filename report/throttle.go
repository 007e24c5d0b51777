package report

import (
	"slices"
	"time"

	"github.com/taintctl/taintctl/executor/event"
)

// The kinds of line that a large cluster can produce by the thousand.
const (
	nodeLines = iota
	podLines
	remarkLines
	throttledKinds
)

// throttle lets a burst of lines through, and after it one at every interval.
type throttle struct {
	said, held int
	last       time.Time
}

func (f *throttle) admit(now time.Time) bool {
	const (
		burst    = 12
		interval = 2 * time.Second
	)
	if f.said >= burst && now.Sub(f.last) < interval {
		f.held++
		return false
	}
	f.said++
	f.last = now
	return true
}

// worthSaying is how long a cause must last to get a line. Most waits of a drain are over sooner.
const worthSaying = 2 * time.Second

// withoutRoutine leaves out the drain's own requests where the run waits for anything else. They are over by the time that a line is read.
func withoutRoutine(w event.Waiting) event.Waiting {
	others := slices.DeleteFunc(slices.Clone(w.Waits), func(wait event.Wait) bool { return wait.Reason == event.ReasonDrain })
	if len(others) > 0 {
		w.Waits = others
	}
	return w
}

// waitThrottle decides when one wave's waits get a line.
type waitThrottle struct {
	current event.Waiting
	// began is when the current wait's first reason came to be that.
	began time.Time
	said  event.Wait
	last  time.Time
}

func (p *waitThrottle) observe(w event.Waiting, now time.Time) {
	if len(w.Waits) > 0 && (len(p.current.Waits) == 0 || w.Waits[0].Reason != p.current.Waits[0].Reason) {
		p.began = now
	}
	p.current = w
}

// due passes a cause once it has lasted, a change in its wording after five seconds, and
// the same one ever more rarely, though often enough for a CI job to look alive.
func (p *waitThrottle) due(now time.Time) bool {
	if len(p.current.Waits) == 0 {
		return false
	}
	first, waited := p.current.Waits[0], now.Sub(p.current.Since)
	// One that is meant to last is said at once, and so is a wait for the operator.
	planned := EndsWell(first) && p.current.Deadline.Sub(now) >= worthSaying || first.Reason == event.ReasonOperator
	// Causes that keep changing must not leave a long wait unsaid.
	lasted := now.Sub(p.began) >= worthSaying || min(waited, now.Sub(p.last)) >= 5*worthSaying
	interval := 5 * time.Minute
	switch {
	case !planned && !lasted:
		return false
	case first.Reason != p.said.Reason:
		interval = 0
	case first.Message != p.said.Message:
		interval = 5 * time.Second
	case waited <= 30*time.Minute:
		interval = 30 * time.Second
	}
	if now.Sub(p.last) < interval {
		return false
	}
	p.said, p.last = first, now
	return true
}
