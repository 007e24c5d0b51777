package tui

import (
	"fmt"
	"time"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/report"
)

// historySize bounds the memory that a talkative hook can take.
const historySize = 2000

// entry is an event that is worth a line in the log.
type entry struct {
	time  time.Time
	lines []report.Line
	// opens says that it is the start of a wave.
	opens bool
}

// record words an event for the log. It must see the event before the rest of the state does.
func (s *state) record(e event.Event) {
	next := entry{time: e.Time, lines: report.Event(e.Data)}
	switch d := e.Data.(type) {
	case event.Loading:
		return
	case event.WaveStarted:
		text := fmt.Sprintf("wave %d/%d: %s", d.Wave.Index+1, s.steps.total, report.Wave(d.Wave))
		next.lines, next.opens = []report.Line{{Head: report.GlyphStart + " ", Text: text}}, true
	case event.WaveFinished:
		if s.steps.wave == nil || s.steps.wave.Index != d.Index {
			// A follower is told of the waves that ended before it came.
			return
		}
		if last := len(s.history) - 1; d.Skipped && last >= 0 && s.history[last].opens {
			// A second run may skip a thousand waves, and none is news.
			s.history = s.history[:last]
			return
		}
		next.lines = []report.Line{{Head: report.GlyphGood + " ", Text: fmt.Sprintf("wave %d/%d done", d.Index+1, s.steps.total), Tone: report.Good}}
	case event.NodeChanged:
		if len(d.Changes) == 0 && d.State == s.nodes.stateOf(d.Node) {
			return
		}
	case event.PodChanged:
		if d.State == event.PodGone {
			return
		}
	}
	if len(next.lines) > 0 {
		s.history = keepLast(s.history, next, historySize)
	}
}

func keepLast[T any](list []T, item T, size int) []T {
	list = append(list, item)
	return list[max(0, len(list)-size):]
}
