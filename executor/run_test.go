package executor

import (
	"encoding/json"
	"testing"
	"time"
)

func TestAReaderThatComesLateLosesOnlyHookOutput(t *testing.T) {
	q := newQueue()
	for i := range 2 * maxBacklog {
		q.put(HookOutput{})
		q.put(WaveFinished{Index: i})
	}
	q.put(Result{})
	q.put(Notice{})

	var waves, lines int
	var last EventData
	for e := range q.channel() {
		switch data := e.Data.(type) {
		case WaveFinished:
			if data.Index != waves {
				t.Fatalf("wave %d came in place %d", data.Index, waves)
			}
			waves++
		case HookOutput:
			lines++
		}
		last = e.Data
	}
	if _, ok := last.(Result); !ok || waves != 2*maxBacklog || lines != maxBacklog/2 {
		t.Errorf("got %d waves and %d lines, ending with %T", waves, lines, last)
	}
}

func TestEventIsOneFlatObject(t *testing.T) {
	got, err := json.Marshal(Event{Time: time.Unix(0, 0), Data: Result{Outcome: RolledBack, Name: "test"}})
	if want := `{"time":"1970-01-01T00:00:00Z","type":"result","outcome":"rolled-back","name":"test","moved":0}`; err != nil || string(got) != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}
