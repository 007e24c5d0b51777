package executor

import "github.com/taintctl/taintctl/executor/event"

// The types of package [event] that this package's functions and its example use. The rest are only there.
//
//nolint:revive // One comment serves them all.
type (
	Event       = event.Event
	EventData   = event.Data
	Preview     = event.Preview
	NodeState   = event.NodeState
	NodeChanged = event.NodeChanged
	Outcome     = event.Outcome
	Result      = event.Result
	State       = event.State
	Status      = event.Status
	RunReport   = event.RunReport
	Command     = event.Command
)

// Stopped is the outcome of a run that has ended with its changes in place.
const Stopped = event.Stopped
