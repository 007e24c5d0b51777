package monitor

import (
	"slices"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/internal/catalog"
)

const (
	maxPendingShown = 50
	// maxQuoted is how many of the cluster's events are remembered as told. A run of days sees any number.
	maxQuoted = 20_000
)

// display remembers what the operator has been told of the gates.
type display struct {
	shown  event.GatesChanged
	quoted map[event.ClusterEvent]bool
}

// update emits what is new. Of the plan's own gates, it is given the names of all, and of those that could not be read.
func (d *display) update(status Status, failed *gates.Hold, own, unreadable []string, emit func(event.Data)) {
	if d.quoted == nil || len(d.quoted) > maxQuoted {
		d.quoted = map[event.ClusterEvent]bool{}
	}
	for _, h := range status.Holds {
		for _, e := range h.Events {
			if quote := (event.ClusterEvent{Object: h.About.String(), Reason: e.Reason, Message: e.Message}); !d.quoted[quote] {
				d.quoted[quote] = true
				emit(quote)
			}
		}
	}

	now := event.GatesChanged{Pending: append([]checks.PendingPod{}, status.Pending[:min(len(status.Pending), maxPendingShown)]...)}
	for _, name := range append(catalog.Gates(), own...) {
		gate := checks.Gate{Name: name, State: checks.GateClean}
		first := slices.IndexFunc(status.Holds, func(h gates.Hold) bool { return h.Gate == name })
		switch {
		case failed != nil && failed.Gate == name:
			gate.State, gate.Detail = checks.GateFailed, failed.Problem
		case status.Unknown && !slices.Contains(own, name):
			gate.State, gate.Detail = checks.GateUnknown, status.Holds[0].Problem
		case slices.Contains(unreadable, name):
			gate.State, gate.Detail = checks.GateUnknown, status.Holds[first].Problem
		case first >= 0:
			gate.State, gate.Detail = checks.GateHolding, status.Holds[first].Problem
		}
		now.Gates = append(now.Gates, gate)
	}
	if !slices.Equal(now.Gates, d.shown.Gates) || !slices.Equal(now.Pending, d.shown.Pending) {
		d.shown = now
		emit(now)
	}
}
