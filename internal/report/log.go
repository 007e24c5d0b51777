package report

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/words"
)

// Log prints a run as plain lines: the preview and the summary as results, and
// all between them as progress. Its only clock is the time of the events.
// Write errors are dropped, since a run outlives its display.
type Log struct {
	// Following says that another process drives the run. This one then has no check to
	// report, and learns of the waves that are over without seeing them start.
	Following bool

	results, progress io.Writer
	invocation        Invocation

	now   time.Time
	total int
	// unsaid is a wave that has started but may yet turn out to be skipped.
	unsaid   *event.Event
	skipped  int
	sawStart bool
	// overheard is what the run waited for while another display showed it.
	overheard event.Waiting

	loadingSaid time.Time
	waits       waitPace
	floods      [floodKinds]flood
	nodes       map[string]event.NodeState
	troubled    map[string]checks.GateState
	pending     map[checks.PendingPod]bool
}

// NewLog returns a Log that has printed nothing.
func NewLog(results, progress io.Writer, i Invocation) *Log {
	return &Log{
		results: results, progress: progress, invocation: i,
		nodes: map[string]event.NodeState{}, troubled: map[string]checks.GateState{}, pending: map[checks.PendingPod]bool{},
	}
}

// Print shows the event, unless it would only repeat or flood.
func (l *Log) Print(happened event.Event) {
	l.now = happened.Time
	if finished, ok := happened.Data.(event.WaveFinished); ok && finished.Skipped && l.unsaid != nil {
		l.unsaid = nil
		l.skipped++
		return
	}
	// A drain with nothing to do still looks at the gates, and says that its nodes are drained. Neither shows that it has work.
	switch e := happened.Data.(type) {
	case event.GatesChanged:
		l.printGates(e)
		return
	case event.NodeChanged:
		if l.unsaid != nil && e.State == event.NodeDrained && len(e.Changes) == 0 && !e.HookSucceeded {
			return
		}
	}
	l.announceWave()

	switch e := happened.Data.(type) {
	case event.Loading:
		if l.now.Sub(l.loadingSaid) >= loadingInterval {
			l.loadingSaid = l.now
			l.say(Event(e))
		}
	case event.Preview:
		l.total = e.Total
		if l.Following {
			_ = Write(l.results, outline(e))
		} else {
			_ = Write(l.results, l.invocation.Adapt(Preview(e)))
		}
	case event.RollbackPreview:
		_ = Write(l.results, RollbackPreview(e))
	case event.WaveStarted:
		l.unsaid, l.waits, l.sawStart = &happened, waitPace{}, true
	case event.WaveFinished:
		if l.sawStart || !l.Following {
			l.say(say(GlyphGood, l.waveNumber(e.Index)+" done"))
		}
	case event.NodeChanged:
		if len(e.Changes) > 0 || e.HookSucceeded || l.nodes[e.Node] != e.State {
			l.nodes[e.Node] = e.State
			l.ration(nodeFlood, Event(e))
		}
	case event.PodChanged:
		if e.State != event.PodGone {
			l.ration(podFlood, Event(e))
		}
	case event.ClusterEvent:
		l.ration(remarkFlood, Event(e))
	case event.Waiting:
		if l.waits.due(e, l.now) {
			l.say(l.invocation.Adapt(Waiting(e, l.now)))
		}
	case event.RollbackStarted:
		l.say(Event(e))
		l.waits, l.floods = waitPace{}, [floodKinds]flood{}
	case event.Result:
		l.catchUp(l.now)
		_ = Write(l.results, append([]Line{{}}, Summary(e, l.invocation)...))
	default:
		l.say(Event(e))
	}
}

func (l *Log) announceWave() {
	if l.unsaid == nil {
		return
	}
	wave := l.unsaid.Data.(event.WaveStarted).Wave
	l.catchUp(l.unsaid.Time)
	l.write(l.unsaid.Time, say(GlyphStart, l.waveNumber(wave.Index)+": "+Wave(wave)))
	l.unsaid, l.floods = nil, [floodKinds]flood{}
}

func (l *Log) waveNumber(index int) string {
	if l.total == 0 {
		return fmt.Sprintf("wave %d", index+1)
	}
	return fmt.Sprintf("wave %d/%d", index+1, l.total)
}

// printGates leaves out a gate that only holds, which is what the wait says.
func (l *Log) printGates(e event.GatesChanged) {
	for _, gate := range e.Gates {
		was, troubled := l.troubled[gate.Name]
		switch {
		case gate.State == checks.GateClean && troubled:
			delete(l.troubled, gate.Name)
			l.ration(remarkFlood, gateLines(gate))
		case gate.State == checks.GateFailed && was != gate.State:
			l.troubled[gate.Name] = gate.State
			l.say(gateLines(gate))
		case gate.State == checks.GateUnknown && was != gate.State:
			l.troubled[gate.Name] = gate.State
			l.ration(remarkFlood, gateLines(gate))
		}
	}
	for _, pod := range e.Pending {
		if key := (checks.PendingPod{Pod: pod.Pod, Counts: pod.Counts}); !l.pending[key] {
			l.pending[key] = true
			l.ration(remarkFlood, pendingLines(pod))
		}
	}
}

func (l *Log) ration(kind int, lines []Line) {
	l.announceWave()
	if l.floods[kind].admit(l.now) {
		l.say(lines)
	}
}

func (l *Log) say(lines []Line) {
	l.announceWave()
	l.catchUp(l.now)
	l.write(l.now, lines)
}

// catchUp accounts for what was left out since the last line.
func (l *Log) catchUp(at time.Time) {
	if l.skipped > 0 {
		l.write(at, say(GlyphGood, words.Count(l.skipped, "wave")+" skipped: nothing to change"))
		l.skipped = 0
	}
	for kind, noun := range [floodKinds]string{nodeFlood: "more node change", podFlood: "more pod move", remarkFlood: "more cluster message"} {
		if n := l.floods[kind].held; n > 0 {
			l.write(at, say(GlyphChange, "and "+words.Count(n, noun)))
			l.floods[kind].held = 0
		}
	}
}

func (l *Log) write(at time.Time, lines []Line) {
	lines = slices.Clone(lines)
	for i := range lines {
		lines[i].Head = at.Format(time.TimeOnly) + " " + lines[i].Head
	}
	_ = Write(l.progress, lines)
}
