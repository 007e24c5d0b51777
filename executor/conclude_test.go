package executor

import (
	"io"
	"testing"

	"github.com/taintctl/taintctl/executor/event"

	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/plan"
)

func TestWhichFailuresRollBack(t *testing.T) {
	for name, c := range map[string]struct {
		err                 error
		byDefault, withHalt bool
	}{
		"a gate":                       {failure.Because(event.ReasonGate, "failed"), true, false},
		"a request":                    {io.EOF, true, false},
		"a signal":                     {failure.Because(event.ReasonInterrupted, "interrupted"), true, false},
		"an abort, whatever the plan":  {failure.Because(event.ReasonAborted, "aborted"), true, true},
		"not the loss of the lock":     {failure.Because(event.ReasonLock, "taken"), false, false},
		"nor a window that has closed": {failure.Stop(event.ReasonWindow, "closed"), false, false},
	} {
		for fields, want := range map[string]bool{"": c.byDefault, "onFailure: halt\n": c.withHalt} {
			p := newScene(t, fields+maintenance, nil).plan
			if got := rollsBack(p.OnFailure, &state.Record{}, c.err, failure.CauseOf(t.Context(), c.err).Reason); got != want {
				t.Errorf("%s, with onFailure %s: got %t", name, p.OnFailure, got)
			}
		}
	}
}

func TestOnlyAnAbortRollsBackUnderAHookPod(t *testing.T) {
	record := &state.Record{Hooks: []*state.Hook{{Node: "n1", Pod: "hook"}}}
	for reason, want := range map[event.Reason]bool{event.ReasonAPI: false, event.ReasonAborted: true} {
		if got := rollsBack(plan.Rollback, record, failure.Because(reason, "failed"), reason); got != want {
			t.Errorf("%s: got %t", reason, got)
		}
	}
	record.Gone = []string{"n1"}
	if !rollsBack(plan.Rollback, record, io.EOF, event.ReasonAPI) {
		t.Error("the pod of a node that has gone prevents a rollback")
	}
}
