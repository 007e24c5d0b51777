package checks

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/plan"
)

// Verdict says whether a plan may start.
type Verdict string

// The verdicts.
const (
	Pass    Verdict = "pass"
	Blocked Verdict = "blocked"
)

// Report is the pre-check's answer. The same plan and cluster give the same report; no list is nil.
type Report struct {
	Verdict Verdict `json:"verdict"`
	// Nodes are the targets, in rollout order.
	Nodes []string `json:"nodes"`
	// Waves is the work that remains.
	Waves    []plan.Wave `json:"waves"`
	Moves    []Move      `json:"moves"`
	Findings []Finding   `json:"findings"`
	Room     []Room      `json:"room"`
	// Landings sums up Moves by where they have room.
	Landings []Landing `json:"landings"`
	// MinDuration is what the plan's own soaks, pauses and holds add up to. Moving pods and running hooks come on top.
	MinDuration metav1.Duration `json:"minDuration"`
	// Skipped has the targets that limits.maxSkipped sets aside. Waves leaves them out, and their blockers are warnings.
	Skipped []Skip `json:"skipped,omitempty"`
	// Stays lists the pods on targets that are not in Moves.
	Stays []Stay `json:"-"`
}

// Skip is a target that is set aside because its own pods block its drain.
type Skip struct {
	Node string `json:"node"`
	// Cause is one line.
	Cause string `json:"cause"`
}

// Move is a pod that a drain takes off a target.
type Move struct {
	// Pod and Workload are namespace/name.
	Pod      string `json:"pod"`
	Workload string `json:"workload"`
	Kind     string `json:"kind"`
	From     string `json:"from"`
	// To is a node with room for its replacement, or empty. The scheduler may choose another.
	To string `json:"to,omitempty"`
	// Wave is the Index of the wave that moves it.
	Wave int `json:"wave"`
	// Method is how it leaves: surge if its replacement starts first, and otherwise evict, await, follow or out-of-service.
	Method string `json:"method"`
	// Age is how long the pod has run, if it is a Job's and the drain waits for it to finish.
	Age *metav1.Duration `json:"age,omitempty"`
}

// Landing counts the moving pods that have room in one pool and zone. Either is empty where no label names it.
type Landing struct {
	Pool string `json:"pool"`
	Zone string `json:"zone"`
	Pods int    `json:"pods"`
}

// Stay is a pod that no drain takes off its target.
type Stay struct {
	Pod, Node string
	// Why is a phrase such as "tolerates the taint" or "moves at its next restart".
	Why string
}

// Room is one resource, summed over the nodes that keep taking ordinary pods
// while the plan has the most nodes out. CPU is in millicores, memory in bytes.
type Room struct {
	Resource    string `json:"resource"`
	Nodes       int    `json:"nodes"`
	Allocatable int64  `json:"allocatable"`
	// Before and After are what pods request there now, and once the displaced pods have landed.
	Before int64 `json:"before"`
	After  int64 `json:"after"`
}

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
