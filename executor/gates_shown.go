package executor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/internal/words"
)

func (r *rollout) quote(holds []gates.Hold) {
	for _, h := range holds {
		for _, e := range h.Events {
			event := ClusterEvent{Object: h.About.String(), Reason: e.Reason, Message: e.Message}
			if r.gates.quoted == nil {
				r.gates.quoted = map[ClusterEvent]bool{}
			}
			if !r.gates.quoted[event] {
				r.gates.quoted[event] = true
				r.emit(event)
			}
		}
	}
}

// show emits the state of the gates if it has changed. unknown names the plan's own gates that could not be read.
func (r *rollout) show(v verdict, failed *gates.Hold, unknown []string) {
	builtIn := []string{checks.GatePending, checks.GateEvents, checks.GateWorkloads, checks.GateNodes}
	e := GatesChanged{Pending: append([]checks.PendingPod{}, v.Pending[:min(len(v.Pending), maxPendingShown)]...)}
	for i, name := range append(builtIn, r.gates.probes.names()...) {
		gate := checks.Gate{Name: name, State: checks.GateClean}
		first := slices.IndexFunc(v.Holds, func(h gates.Hold) bool { return h.Gate == name })
		switch {
		case failed != nil && failed.Gate == name:
			gate.State, gate.Detail = checks.GateFailed, failed.Problem
		case v.blind && i < len(builtIn):
			gate.State, gate.Detail = checks.GateUnknown, v.Holds[0].Problem
		case slices.Contains(unknown, name):
			gate.State, gate.Detail = checks.GateUnknown, v.Holds[first].Problem
		case first >= 0:
			gate.State, gate.Detail = checks.GateHolding, v.Holds[first].Problem
		}
		e.Gates = append(e.Gates, gate)
	}
	if !slices.Equal(e.Gates, r.gates.shown.Gates) || !slices.Equal(e.Pending, r.gates.shown.Pending) {
		r.gates.shown = e
		r.emit(e)
	}
}

func gateFailure(h gates.Hold) *Cause {
	var headline strings.Builder
	if h.Gate == "" {
		headline.WriteString("the gates stayed unknown")
	} else {
		fmt.Fprintf(&headline, "gate %q failed", h.Gate)
	}
	if h.Patience > 0 {
		fmt.Fprintf(&headline, " after %s", words.Duration(h.Patience))
	}
	lines := append([]string{headline.String() + ": " + h.Problem}, h.Details...)
	for _, e := range h.Events {
		lines = append(lines, e.Reason+": "+e.Message)
	}
	return because(ReasonGate, lines...)
}
