package monitor

import (
	"fmt"
	"slices"
	"time"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/failure"
	"github.com/taintctl/taintctl/internal/words"
)

// Status is how all the gates stand at one look.
type Status struct {
	*gates.Judgement
	// Unknown says that the snapshot cannot be trusted, so that nothing may be concluded from it.
	Unknown bool
	// FailsAt is when the first gate fails if nothing changes, or zero.
	FailsAt time.Time
}

// Waits lists what the gates wait for.
func (status Status) Waits() []event.Wait {
	var waits []event.Wait
	for _, h := range status.Holds {
		reason := event.ReasonGate
		switch {
		case h.Unanswered:
			reason = event.ReasonAnswer
		case h.Gate == checks.GatePending:
			reason = event.ReasonPending
		case h.Gate == checks.GateWorkloads:
			reason = event.ReasonReplacement
		}
		if h.Awaits != "" {
			waits = append(waits, event.Wait{Reason: reason, Message: h.Awaits})
		}
	}
	return waits
}

// Holding reports whether the gate has a hold.
func (status Status) Holding(gate string) bool {
	return slices.ContainsFunc(status.Holds, func(h gates.Hold) bool { return h.Gate == gate })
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
