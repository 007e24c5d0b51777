package monitor

import (
	"slices"
	"testing"
	"time"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/cluster"
)

func TestWhatAHoldIsWaitedForAs(t *testing.T) {
	for name, c := range map[string]struct {
		hold gates.Hold
		want []event.Wait
	}{
		"a Pending pod":       {gates.Hold{Gate: checks.GatePending, Awaits: "it"}, []event.Wait{{Reason: event.ReasonPending, Message: "it"}}},
		"a workload":          {gates.Hold{Gate: checks.GateWorkloads, Awaits: "it"}, []event.Wait{{Reason: event.ReasonReplacement, Message: "it"}}},
		"the plan's gate":     {gates.Hold{Gate: "errors", Awaits: "it"}, []event.Wait{{Reason: event.ReasonGate, Message: "it"}}},
		"its first answer":    {gates.Hold{Gate: "errors", Awaits: "it", Unanswered: true}, []event.Wait{{Reason: event.ReasonAnswer, Message: "it"}}},
		"a scheduler's event": {gates.Hold{Gate: checks.GateEvents}, nil},
	} {
		if got := holding(c.hold).Waits(); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestHowAFailedGateIsWorded(t *testing.T) {
	for want, hold := range map[string]gates.Hold{
		`gate "nodes" failed: n1 is not Ready`:         {Gate: checks.GateNodes, Problem: "n1 is not Ready"},
		"the gates stayed unknown after 30s: no watch": {Problem: "no watch", Patience: 30 * time.Second},
		"gate \"errors\" failed after 5s: exit status 1\nits output\nBackOff: again": {
			Gate: "errors", Problem: "exit status 1", Patience: 5 * time.Second,
			Details: []string{"its output"}, Events: []cluster.Event{{Reason: "BackOff", Message: "again"}},
		},
	} {
		if got := gateFailure(hold).Error(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
