package report

import (
	"time"

	"github.com/taintctl/taintctl/executor/event"
)

// Overhear notes an event that another display showed, in case the log has to take over from it.
func (l *Log) Overhear(happened event.Event) {
	switch e := happened.Data.(type) {
	case event.Preview:
		l.total = e.Total
	case event.WaveStarted:
		l.unsaid, l.overheard, l.sawStart = &happened, event.Waiting{}, true
	case event.WaveFinished, event.RollbackStarted:
		l.unsaid, l.overheard = nil, event.Waiting{}
	case event.Waiting:
		l.overheard = e
	}
}

// TakeOver says where the run stands, since its next event may be long in coming.
func (l *Log) TakeOver(name string, now time.Time) {
	l.write(now, say(GlyphStart, name+" goes on here, in plain lines; Ctrl-C interrupts it"))
	if l.unsaid != nil {
		l.unsaid.Time = now
	}
	l.Print(event.Event{Time: now, Data: l.overheard})
}
