package state

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/taintctl/taintctl/executor/event"
)

func TestTheEarlierTicketGoesFirst(t *testing.T) {
	rival := func(state event.State, version string, tickets map[string]string) Stored {
		return Stored{Version: version, Record: &Record{State: state, Turns: &queued{Tickets: tickets}}}
	}
	for name, c := range map[string]struct {
		other  Stored
		silent time.Duration
		waits  bool
	}{
		"an earlier ticket":               {other: rival(event.StateRunning, "30", map[string]string{"web": "9"}), waits: true},
		"a later ticket":                  {other: rival(event.StateRunning, "30", map[string]string{"web": "11"})},
		"a first write that came earlier": {other: rival(event.StateRunning, "9", map[string]string{"web": ""}), waits: true},
		"a first write that came later":   {other: rival(event.StateRunning, "11", map[string]string{"web": ""})},
		"a ticket for another workload":   {other: rival(event.StateRunning, "9", map[string]string{"api": "9"})},
		"a run that has stopped":          {other: rival(event.StateStopped, "9", map[string]string{"web": "9"})},
		"a run that has been quiet a bit": {other: rival(event.StateRunning, "9", map[string]string{"web": "9"}), silent: turnsValidFor, waits: true},
		"a run that has ceased to renew":  {other: rival(event.StateRunning, "9", map[string]string{"web": "9"}), silent: turnsLapseAfter},
		"a record that could not be read": {other: Stored{Version: "9"}},
	} {
		now := time.Now()
		turns, records := NewTurns(&Journal{Plan: "own"}, func() time.Time { return now }), map[string]Stored{"other": c.other}
		turns.rivals(records)
		now = now.Add(c.silent)
		want := map[string]string{}
		if c.waits {
			want["web"] = "other"
		}
		if diff := cmp.Diff(want, firstInLine(map[string]string{"web": "10"}, []string{"web"}, turns.rivals(records))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
