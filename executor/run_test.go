package executor

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/taintctl/taintctl/executor/event"
)

func TestAReaderThatComesLateLosesOnlyHookOutput(t *testing.T) {
	q := newQueue()
	for i := range 2 * maxBacklog {
		q.put(event.HookOutput{})
		q.put(event.WaveFinished{Index: i})
	}
	q.put(Result{})
	q.put(event.Notice{})

	var waves, lines int
	var last EventData
	for e := range q.channel() {
		switch data := e.Data.(type) {
		case event.WaveFinished:
			if data.Index != waves {
				t.Fatalf("wave %d came in place %d", data.Index, waves)
			}
			waves++
		case event.HookOutput:
			lines++
		}
		last = e.Data
	}
	if _, ok := last.(Result); !ok || waves != 2*maxBacklog || lines != maxBacklog/2 {
		t.Errorf("got %d waves and %d lines, ending with %T", waves, lines, last)
	}
}

func TestAnUnreadQueueIsBoundedAndSaysWhatItDropped(t *testing.T) {
	q, line := newQueue(), strings.Repeat("x", 4096)
	for range 3 * maxBacklog {
		q.put(event.HookOutput{Line: line})
		q.put(event.Waiting{})
	}
	q.put(Result{})
	want := event.Notice{Reason: event.ReasonHook, Message: "dropped 27952 lines of hook output and 12048 updates on waits and gates, which came faster than this output was read"}
	if got := q.backlog[len(q.backlog)-2].Data; got != want || len(q.backlog) != 2*maxBacklog+2 {
		t.Errorf("%d events are kept, with %v before the result", len(q.backlog), got)
	}
}

func TestEventIsOneFlatObject(t *testing.T) {
	got, err := json.Marshal(Event{Time: time.Unix(0, 0), Data: Result{Outcome: event.RolledBack, Name: "test"}})
	if want := `{"time":"1970-01-01T00:00:00Z","type":"result","outcome":"rolled-back","name":"test","moved":0}`; err != nil || string(got) != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}
