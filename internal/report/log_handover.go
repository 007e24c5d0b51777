package report

import (
	"time"

	"github.com/taintctl/taintctl/executor"
)

// Overhear notes an event that another display showed, in case the log has to take over from it.
func (l *Log) Overhear(event executor.Event) {
	switch e := event.Data.(type) {
	case executor.Preview:
		l.total = e.Total
	case executor.WaveStarted:
		l.unsaid, l.overheard, l.sawStart = &event, executor.Waiting{}, true
	case executor.WaveFinished, executor.RollbackStarted:
		l.unsaid, l.overheard = nil, executor.Waiting{}
	case executor.Waiting:
		l.overheard = e
	}
}

// TakeOver says where the run stands, since its next event may be long in coming.
func (l *Log) TakeOver(name string, now time.Time) {
	l.write(now, say(GlyphStart, name+" goes on here, in plain lines; Ctrl-C interrupts it"))
	if l.unsaid != nil {
		l.unsaid.Time = now
	}
	l.Print(executor.Event{Time: now, Data: l.overheard})
}
