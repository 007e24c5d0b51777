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

// maxPendingTold is how many Pending pods are remembered as told. A run of days sees any number.
const maxPendingTold = 20_000

// Log prints a run as plain lines: the preview and the summary as results, and
// all between them as progress. Its only clock is the time of the events and of Tick.
// Write errors are dropped, since a run outlives its display.
type Log struct {
	// Following says that another process drives the run. This one then has no check to
	// report, and learns of the waves that are over without seeing them start.
	Following bool

	results, progress io.Writer
	invocation        Invocation

	now   time.Time
	total int
	// unannounced is a wave that has started but may yet turn out to be skipped.
	unannounced *event.Event
	skipped     int
	sawStart    bool
	// lastWait is what the run waited for while another display showed it.
	lastWait event.Waiting

	loadingSaid time.Time
	waits       waitThrottle
	throttles   [throttledKinds]throttle
	nodes       map[string]event.NodeState
	notClean    map[string]checks.GateState
	pending     map[checks.PendingPod]bool
	// moving says, of each pod whose move is under way, whether it gets lines.
	moving map[string]bool
}

// NewLog returns a Log that has printed nothing.
func NewLog(results, progress io.Writer, i Invocation) *Log {
	return &Log{
		results: results, progress: progress, invocation: i,
		nodes: map[string]event.NodeState{}, notClean: map[string]checks.GateState{}, pending: map[checks.PendingPod]bool{},
		moving: map[string]bool{},
	}
}

// Print shows the event, unless it would only repeat or flood.
func (l *Log) Print(happened event.Event) {
	l.now = happened.Time
	if finished, ok := happened.Data.(event.WaveFinished); ok && finished.Skipped && l.unannounced != nil {
		l.unannounced = nil
		l.skipped++
		return
	}
	// A drain with nothing to do still looks at the gates, and says that its nodes are drained. Neither shows that it has work.
	switch e := happened.Data.(type) {
	case event.GatesChanged:
		l.printGates(e)
		return
	case event.NodeChanged:
		if l.unannounced != nil && e.State == event.NodeDrained && len(e.Changes) == 0 && !e.HookSucceeded {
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
			_ = Write(l.results, l.invocation.Preview(e))
		}
	case event.RollbackPreview:
		_ = Write(l.results, RollbackPreview(e))
	case event.WaveStarted:
		l.unannounced, l.waits, l.sawStart = &happened, waitThrottle{}, true
	case event.WaveFinished:
		if l.sawStart || !l.Following {
			l.say(say(GlyphGood, l.waveNumber(e.Index)+" done"))
		}
	case event.NodeChanged:
		if len(e.Changes) > 0 || e.HookSucceeded || l.nodes[e.Node] != e.State {
			l.nodes[e.Node] = e.State
			l.sayThrottled(nodeLines, Event(e))
		}
	case event.PodChanged:
		l.printPod(e)
	case event.ClusterEvent:
		l.sayThrottled(remarkLines, Event(e))
	case event.Waiting:
		l.waits.observe(e, l.now)
		l.Tick(l.now)
	case event.RollbackStarted:
		l.say(Event(e))
		l.waits, l.throttles = waitThrottle{}, [throttledKinds]throttle{}
	case event.Result:
		l.catchUp(l.now)
		_ = Write(l.results, append([]Line{{}}, Summary(e, l.invocation)...))
	default:
		l.say(Event(e))
	}
}

// Tick prints the wait in progress, if that is due. A wait may last with no event to say so.
func (l *Log) Tick(now time.Time) {
	if l.waits.due(now) {
		l.now = now
		l.say(l.invocation.Adapt(Waiting(withoutRoutine(l.waits.current), now)))
	}
}

func (l *Log) announceWave() {
	if l.unannounced == nil {
		return
	}
	wave := l.unannounced.Data.(event.WaveStarted).Wave
	l.catchUp(l.unannounced.Time)
	l.write(l.unannounced.Time, say(GlyphStart, l.waveNumber(wave.Index)+": "+Wave(wave)))
	l.unannounced, l.throttles = nil, [throttledKinds]throttle{}
}

func (l *Log) waveNumber(index int) string {
	if l.total == 0 {
		return fmt.Sprintf("wave %d", index+1)
	}
	return fmt.Sprintf("wave %d/%d", index+1, l.total)
}

// printPod shows every phase of a move or none, so that a move which is left out counts once.
func (l *Log) printPod(e event.PodChanged) {
	shown, known := l.moving[e.Pod]
	if !known {
		shown = l.throttles[podLines].admit(l.now)
		l.moving[e.Pod] = shown
	}
	if e.State == event.PodGone {
		delete(l.moving, e.Pod)
	}
	// A pod that is given back has not moved after all, which is always worth a line.
	if shown || e.State == event.PodReturned {
		l.say(Event(e))
	}
}

// printGates leaves out a gate that only holds, which is what the wait says.
func (l *Log) printGates(e event.GatesChanged) {
	for _, gate := range e.Gates {
		was, notClean := l.notClean[gate.Name]
		switch {
		case gate.State == checks.GateClean && notClean:
			delete(l.notClean, gate.Name)
			l.sayThrottled(remarkLines, gateLines(gate))
		case gate.State == checks.GateFailed && was != gate.State:
			l.notClean[gate.Name] = gate.State
			l.say(gateLines(gate))
		case gate.State == checks.GateUnknown && was != gate.State:
			l.notClean[gate.Name] = gate.State
			l.sayThrottled(remarkLines, gateLines(gate))
		}
	}
	for _, pod := range e.Pending {
		if key := (checks.PendingPod{Pod: pod.Pod, Counts: pod.Counts}); !l.pending[key] {
			if len(l.pending) >= maxPendingTold {
				clear(l.pending)
			}
			l.pending[key] = true
			l.sayThrottled(remarkLines, pendingLines(pod))
		}
	}
}

func (l *Log) sayThrottled(kind int, lines []Line) {
	l.announceWave()
	if l.throttles[kind].admit(l.now) {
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
	for kind, noun := range [throttledKinds]string{nodeLines: "more node change", podLines: "more pod move", remarkLines: "more cluster message"} {
		if n := l.throttles[kind].held; n > 0 {
			l.write(at, say(GlyphChange, "and "+words.Count(n, noun)))
			l.throttles[kind].held = 0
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

// Overhear notes an event that another display showed, in case the log has to take over from it.
func (l *Log) Overhear(happened event.Event) {
	switch e := happened.Data.(type) {
	case event.Preview:
		l.total = e.Total
	case event.WaveStarted:
		l.unannounced, l.lastWait, l.sawStart = &happened, event.Waiting{}, true
	case event.WaveFinished, event.RollbackStarted:
		l.unannounced, l.lastWait = nil, event.Waiting{}
	case event.Waiting:
		l.lastWait = e
	}
}

// TakeOver says where the run stands, since its next event may be long in coming.
func (l *Log) TakeOver(name string, now time.Time) {
	l.write(now, say(GlyphStart, name+" goes on here, in plain lines; Ctrl-C interrupts it"))
	if l.unannounced != nil {
		l.unannounced.Time = now
	}
	l.announceWave()
	l.waits.observe(l.lastWait, now.Add(-worthSaying))
	l.Tick(now)
}

const loadingInterval = 2 * time.Second
