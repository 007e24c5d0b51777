package checks

// GateState is how a gate stands.
type GateState string

// The states of a gate. Only a clean gate passes.
const (
	GateClean   GateState = "clean"
	GateHolding GateState = "holding"
	GateUnknown GateState = "unknown"
	GateFailed  GateState = "failed"
)

// The names of the built-in gates.
const (
	GatePending   = "pending pods"
	GateEvents    = "scheduler events"
	GateWorkloads = "workloads"
	GateNodes     = "nodes"
)

// Gate is one condition that must hold after a wave.
type Gate struct {
	// Name is that of a built-in gate, or of a gate in the plan.
	Name  string    `json:"name"`
	State GateState `json:"state"`
	// Detail is one line on why it is not clean.
	Detail string `json:"detail,omitempty"`
}

// PendingPod is a pod that the scheduler could not place.
type PendingPod struct {
	Pod      string `json:"pod"`
	Workload string `json:"workload"`
	Reason   string `json:"reason"`
	// Counts says that this rollout is to blame, so the pod holds the gates.
	Counts bool `json:"counts"`
}
