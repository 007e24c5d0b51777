package kind_test

import (
	"encoding/json"
	"testing"
	"time"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// runStatus is what `status NAME -o json` prints.
type runStatus struct {
	Run, State, By string
	Started        time.Time
	Waves          int
	Cause          struct{ Reason string }
	Changed        []struct{ Node string }
}

func statusOf(cli h.CLI) runStatus {
	var status runStatus
	cli.Run("status", "reserve-batch", "-o", "json").ExpectExit(0).JSON(&status)
	return status
}

// runOutcome is the last line of `-o json`.
type runOutcome struct {
	Moved   int
	Cause   struct{ Reason, Message string }
	Changed []struct {
		Node string
		Undo [][]string
	}
}

func outcomeOf(t *testing.T, r h.Result) runOutcome {
	t.Helper()
	events := r.Events()
	if len(events) == 0 {
		t.Fatal("taintctl printed no event")
	}
	var outcome runOutcome
	if err := json.Unmarshal([]byte(events[len(events)-1].Line), &outcome); err != nil {
		t.Fatal(err)
	}
	return outcome
}
