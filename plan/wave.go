package plan

// Wave is one step applied to one batch of nodes: the unit that the pre-check
// simulates, the executor runs and the screen draws.
type Wave struct {
	// Index is the wave's place in the whole list, from 0.
	Index int
	// Step is the place in Plan.Steps of the step, or of the each around it.
	Step int
	// Action is what to do. It is never an each.
	Action Step
	// Nodes is empty for a precheck or a pause outside an each.
	Nodes []string
	// Upcoming, on a drain, lists the nodes that the step or its each drains in later waves.
	// Nodes and Upcoming are slices of the targets, not copies.
	Upcoming []string
	// Batch counts the batches of an each from 1, and is 0 outside one.
	// The waves of a batch are consecutive and share their Nodes.
	Batch int
	// Inner is the place of Action among the steps of its each.
	Inner int
	// Returns says that an untaint follows in the same batch of an each.
	Returns bool
}

// Waves expands the plan over its targets, which are in rollout order.
// A run outside an each takes one node a wave; limits.maxUnavailable caps the batch of an each.
func (p *Plan) Waves(targets []string) []Wave { panic("contract") }
