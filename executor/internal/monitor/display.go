package monitor

import (
	"fmt"
	"slices"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/internal/catalog"
	"github.com/taintctl/taintctl/internal/words"
)

const maxPendingShown = 50

// display remembers what the operator has been told of the gates.
type display struct {
	shown  event.GatesChanged
	quoted map[event.ClusterEvent]bool
}

// update emits what is new. Of the plan's own gates, it is given the names of all, and of those that could not be read.
func (d *display) update(v Verdict, failed *gates.Hold, own, unreadable []string, emit func(event.Data)) {
	if d.quoted == nil {
		d.quoted = map[event.ClusterEvent]bool{}
	}
	for _, h := range v.Holds {
		for _, e := range h.Events {
			if quote := (event.ClusterEvent{Object: h.About.String(), Reason: e.Reason, Message: e.Message}); !d.quoted[quote] {
				d.quoted[quote] = true
				emit(quote)
			}
		}
	}

	now := event.GatesChanged{Pending: append([]checks.PendingPod{}, v.Pending[:min(len(v.Pending), maxPendingShown)]...)}
	for _, name := range append(catalog.Gates(), own...) {
		gate := checks.Gate{Name: name, State: checks.GateClean}
		first := slices.IndexFunc(v.Holds, func(h gates.Hold) bool { return h.Gate == name })
		switch {
		case failed != nil && failed.Gate == name:
			gate.State, gate.Detail = checks.GateFailed, failed.Problem
		case v.Unknown && !slices.Contains(own, name):
			gate.State, gate.Detail = checks.GateUnknown, v.Holds[0].Problem
		case slices.Contains(unreadable, name):
			gate.State, gate.Detail = checks.GateUnknown, v.Holds[first].Problem
		case first >= 0:
			gate.State, gate.Detail = checks.GateHolding, v.Holds[first].Problem
		}
		now.Gates = append(now.Gates, gate)
	}
	if !slices.Equal(now.Gates, d.shown.Gates) || !slices.Equal(now.Pending, d.shown.Pending) {
		d.shown = now
		emit(now)
	}
}

func gateFailure(h gates.Hold) error {
	headline := fmt.Sprintf("gate %q failed", h.Gate)
	if h.Gate == "" {
		headline = "the gates stayed unknown"
	}
	if h.Patience > 0 {
		headline += " after " + words.Duration(h.Patience)
	}
	lines := append([]string{headline + ": " + h.Problem}, h.Details...)
	for _, e := range h.Events {
		lines = append(lines, e.Reason+": "+e.Message)
	}
	return failure.Because(event.ReasonGate, lines...)
}
