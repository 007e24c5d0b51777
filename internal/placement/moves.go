package placement

import (
	"github.com/taintctl/taintctl/internal/cluster"
)

// Stage is how far a move has come.
type Stage int

// The stages of a move.
const (
	// Ready may go now.
	Ready Stage = iota
	// Leaving has been evicted, and its replacement has no node yet.
	Leaving
	// Held will be ready soon, whether or not other pods go.
	Held
	// Later goes only after the pods that are ready or held.
	Later
)

// Move is a pod that a drain takes, and its replacement.
type Move struct {
	Old, New *cluster.Pod
	Stage    Stage
	// Wave orders the moves of a rehearsal.
	Wave int
	// To selects the nodes that it is meant for, and Steer allows steering it away from the room that another needs.
	To    string
	Steer bool
	// HoldsRoom says that the old pod stays until the new one runs.
	HoldsRoom bool
	// MayStray lets it go to a node outside To.
	MayStray bool
	Pends    Pends
	Room     Room
}

// Pends is when a pod may go although its replacement would be Pending.
type Pends int

// The cases in which it may.
const (
	Never Pends = iota
	// ForItsNode is when it lacks something other than room, and so can wait until its own node is given back.
	ForItsNode
	Always
)

// Room is how a drain sees to the room of a replacement.
type Room int

// The ways to see to it.
const (
	// RoomKept keeps other pods out of it.
	RoomKept Room = iota
	// RoomAdded does too, and gets a new node if there is none.
	RoomAdded
	// RoomNotKept lets other pods take it.
	RoomNotKept
)

// Foreseen is the move as seen ahead of its wave. No room need be kept that early for a pod that can get a new node.
func (m Move) Foreseen() Move {
	if m.Room == RoomAdded {
		m.Room = RoomNotKept
	}
	return m
}

// Step is what to do next. It names moves by their index.
type Step struct {
	// Go has the moves that can be made now, hardest first, and Waits says what each other ready one waits for.
	Go    []int
	Waits map[int]Wait
	// Steer has, for a move that goes, the nodes that the steering taint must keep it off, since others need that room.
	Steer map[int][]string
	// Away has the nodes that the moves are not meant for.
	Away []string
}

// Wait is why a move cannot be made yet.
type Wait struct {
	// For is the move whose replacement must get a node first, or -1 if this one's would find none.
	For int
	// Fit then says why, of the nodes that it is meant for.
	Fit Fit
}
