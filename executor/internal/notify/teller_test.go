package notify

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
)

func TestWhichEventsAreWorthAMessage(t *testing.T) {
	start := time.Date(2027, 3, 6, 22, 0, 0, 0, time.UTC)
	waits := func(reason event.Reason, message string, timeout time.Duration) event.Waiting {
		return event.Waiting{Waits: []event.Wait{{Reason: reason, Message: message}}, Since: start, Deadline: start.Add(timeout)}
	}
	budget, other := waits(event.ReasonBudget, "budget web", time.Hour), waits(event.ReasonBudget, "budget api", time.Hour)
	// The events come three minutes apart.
	for name, c := range map[string]struct {
		events []event.Data
		want   []string
	}{
		"a wait that lasts is told once a wave": {[]event.Data{budget, budget, budget, budget, event.WaveStarted{}, budget}, []string{"has waited 6m for budget web", "has waited 15m for budget web"}},
		"a drain that gets on is not blocked":   {[]event.Data{budget, budget, other, other, budget}, nil},
		"half of a short timeout is long":       {[]event.Data{waits(event.ReasonPending, "p", 5*time.Minute), waits(event.ReasonPending, "p", 5*time.Minute)}, []string{"has waited 3m for p"}},
		"a hook may take its time":              {[]event.Data{waits(event.ReasonHook, "h", time.Minute), waits(event.ReasonHook, "h", time.Minute)}, nil},
		"a pause":                               {[]event.Data{event.PauseChanged{State: event.PauseRequested}, event.PauseChanged{State: event.PauseHolding}}, []string{"is paused, and waits for an operator: taintctl continue patch"}},
		"a plan that was declined":              {[]event.Data{event.Result{Outcome: event.Declined}}, nil},
		"others' text mentions nobody": {
			[]event.Data{event.Result{Outcome: event.Stopped, Cause: &event.Cause{Message: "<!channel> & co\na hook's output"}, Skipped: []checks.Skip{{Node: "n1", Cause: "why"}}}},
			[]string{"finished: stopped\n&lt;!channel&gt; &amp; co\nskipped n1: why"},
		},
	} {
		tell := teller{plan: "patch", context: "prod"}
		var got []string
		for i, data := range c.events {
			if m, due := tell.tell(data, start.Add(time.Duration(i)*3*time.Minute)); due {
				got = append(got, m.Text[len("taintctl: patch in prod "):])
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
