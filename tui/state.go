package tui

import (
	"maps"
	"slices"
	"time"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/plan"
	"github.com/taintctl/taintctl/report"
)

// phase is how far a run has come.
type phase int

const (
	loading phase = iota
	// asking is a preview that waits for the operator's answer.
	asking
	// starting lies between that answer and the first write.
	starting
	running
	rollingBack
	ended
)

const noticesSize = 3

// state is the view model: all that the screen knows, built from events alone.
// It knows nothing of terminals, and holds text as it came, unsafe to print.
type state struct {
	invocation report.Invocation
	phase      phase
	loading    event.Loading
	cluster    event.Cluster
	name       string

	// A rollout has a preview and a rollback command an undo; never both.
	preview *event.Preview
	undo    *event.RollbackPreview

	started, ended time.Time
	steps          steps
	nodes          nodes
	waiting        event.Waiting
	pause          event.PauseState
	gates          event.GatesChanged
	rollback       *event.RollbackStarted
	result         *event.Result

	history []entry
	// quotes holds the latest ClusterEvents.
	quotes []event.Event
	// notices are those that came before the preview, while there was no log in sight.
	notices []event.Notice
}

func (s *state) apply(e event.Event) {
	s.record(e)
	switch d := e.Data.(type) {
	case event.Loading:
		s.loading = d
	case event.Preview:
		s.preview, s.name, s.cluster, s.phase = &d, d.Plan.Name, d.Cluster, asking
		s.steps, s.nodes, s.waiting = stepsOf(d), targetsOf(d), event.Waiting{}
	case event.RollbackPreview:
		s.undo, s.name, s.cluster, s.phase = &d, d.Name, d.Cluster, asking
		s.nodes, s.waiting = changedNodesOf(d), event.Waiting{}
	case event.Started:
		s.phase, s.started, s.waiting = running, d.At, event.Waiting{}
		if s.preview != nil && s.preview.Resumes != nil {
			// The summary gives the time of this process alone.
			s.started = e.Time
		}
	case event.WaveStarted:
		s.steps.start(d.Wave, e.Time)
		s.waiting = event.Waiting{}
	case event.WaveFinished:
		s.steps.finish(d, e.Time)
		s.waiting = event.Waiting{}
	case event.NodeChanged:
		s.nodes.change(d)
	case event.PodChanged:
		s.nodes.movePod(d)
	case event.Waiting:
		s.waiting = d
	case event.GatesChanged:
		s.gates = d
	case event.PauseChanged:
		s.pause = d.State
	case event.HookOutput:
		n := s.nodes.named(d.Node)
		n.output = keepLast(n.output, d.Line, outputSize)
	case event.ClusterEvent:
		s.quotes = keepLast(s.quotes, e, historySize)
	case event.RollbackStarted:
		s.phase, s.rollback, s.pause, s.waiting = rollingBack, &d, event.PauseOver, event.Waiting{}
		if s.started.IsZero() {
			s.started = e.Time
		}
	case event.Result:
		s.phase, s.result, s.ended, s.waiting = ended, &d, e.Time, event.Waiting{}
		if s.rollback != nil {
			// The gates do not report on a rollback, so only the result knows who is still Pending.
			s.gates.Pending = slices.DeleteFunc(slices.Clone(s.gates.Pending), func(p checks.PendingPod) bool {
				return !slices.Contains(d.StillPending, p.Pod)
			})
		}
	case event.Notice:
		if !s.previewed() {
			s.notices = keepLast(s.notices, d, noticesSize)
		}
	}
}

// previewed reports whether there is anything to look at once the run has ended.
func (s *state) previewed() bool { return s.preview != nil || s.undo != nil }

// begun reports whether the run got as far as its work.
func (s *state) begun() bool { return !s.started.IsZero() }

// paused reports whether the run holds, or will at its next safe point.
func (s *state) paused() bool {
	return s.pause == event.PauseRequested || s.pause == event.PauseHolding
}

// waitsForGate reports whether the first thing that the run waits for is one of its gates.
func (s *state) waitsForGate() bool {
	waits := s.waiting.Waits
	return len(waits) > 0 && slices.Contains([]event.Reason{event.ReasonGate, event.ReasonAnswer, event.ReasonPending}, waits[0].Reason)
}

func (s *state) elapsed(now time.Time) time.Duration {
	switch {
	case !s.begun():
		return 0
	case s.phase == ended:
		return s.ended.Sub(s.started)
	}
	return max(0, now.Sub(s.started))
}

// focus is the place of the node that most deserves the cursor, which stays where it is if none does.
func (s *state) focus(cursor int) int {
	var names []string
	switch {
	case s.phase == ended:
		if i := slices.IndexFunc(s.nodes.list, func(n *node) bool { return n.state == event.NodeKept }); i >= 0 {
			return i
		}
	case s.rollback != nil:
		names = s.rollback.Nodes
	case s.steps.wave != nil:
		names = s.steps.wave.Nodes
	}
	busy := slices.IndexFunc(names, func(name string) bool {
		switch s.nodes.stateOf(name) {
		case event.NodeDrained, event.NodeDone, event.NodeRestored, event.NodeGone, event.NodeSkipped, event.NodePassedOver:
			return false
		default:
			return true
		}
	})
	if busy >= 0 {
		if i, ok := s.nodes.index[names[busy]]; ok {
			return i
		}
	}
	return cursor
}

// restored counts the nodes that a rollback has dealt with, out of all that it must.
func (s *state) restored() (done, total int) {
	for _, name := range s.rollback.Nodes {
		switch s.nodes.stateOf(name) {
		case event.NodeRestored, event.NodeKept, event.NodeGone:
			done++
		default:
		}
	}
	return done, len(s.rollback.Nodes)
}

// taints gives the plan's taints, which a rollback command does not know.
func (s *state) taints() []plan.Taint {
	if s.preview == nil {
		return nil
	}
	return s.preview.Plan.Taints
}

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
		next.lines, next.opens = []report.Line{{Head: report.GlyphStart + " ", Text: report.Wave(d.Wave)}}, true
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
		next.lines = []report.Line{{Head: report.GlyphGood + " ", Text: "finished " + report.Wave(*s.steps.wave), Tone: report.Good}}
	case event.NodeChanged:
		if len(d.Changes) == 0 && d.State == s.nodes.stateOf(d.Node) {
			next.lines = nil
		}
		for _, pod := range slices.Sorted(maps.Keys(d.Replaced)) {
			next.lines = append(next.lines, report.Line{Head: report.GlyphGood + " ", Text: pod + " " + replacement(d.Node, d.Replaced[pod], d.Replaced[pod]), Tone: report.Good})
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
