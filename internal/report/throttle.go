package report

import (
	"slices"
	"time"

	"github.com/taintctl/taintctl/executor/event"
)

const loadingInterval = 2 * time.Second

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

// waitThrottle decides which reports of one wave's waits get a line.
type waitThrottle struct {
	reasons []event.Reason
	message string
	last    time.Time
}

// due passes a new kind of wait at once, a changed one after five seconds, and
// the same one ever more rarely, though often enough for a CI job to look alive.
func (p *waitThrottle) due(w event.Waiting, now time.Time) bool {
	if len(w.Waits) == 0 {
		return false
	}
	first := w.Waits[0]
	// The executor repeats a wait every ten seconds, so each interval falls just short of a multiple.
	var interval time.Duration
	switch waited := now.Sub(w.Since); {
	case !slices.Contains(p.reasons, first.Reason):
		p.reasons = append(p.reasons, first.Reason)
	case first.Message != p.message:
		interval = 5 * time.Second
	case waited <= time.Minute:
		interval = 9 * time.Second
	case waited <= 30*time.Minute:
		interval = 29 * time.Second
	default:
		interval = 299 * time.Second
	}
	if now.Sub(p.last) < interval {
		return false
	}
	p.message, p.last = first.Message, now
	return true
}
