package event

import (
	"encoding/json"
	"time"

	"github.com/taintctl/taintctl/checks"
)

// RunReport is the account of one run. Its times are the API server's.
type RunReport struct {
	Name    string    `json:"name"`
	Run     string    `json:"run"`
	State   State     `json:"state"`
	Cluster string    `json:"cluster,omitempty"`
	Cause   *Cause    `json:"cause,omitempty"`
	By      string    `json:"by"`
	Started time.Time `json:"started"`
	Updated time.Time `json:"updated"`
	// Plan is in the plan format, with the waivers of the command line among its own.
	Plan    json.RawMessage `json:"plan,omitempty"`
	Targets int             `json:"targets"`
	Moved   int             `json:"moved"`
	Skipped []checks.Skip   `json:"skipped,omitempty"`
	// DoneEarlier lists the targets that it left out because an earlier run had finished them.
	DoneEarlier []string `json:"doneEarlier,omitempty"`
	RunLog
}

// RunLog is what a run notes as it goes.
type RunLog struct {
	Actions []Action        `json:"actions"`
	Nodes   []NodeTimes     `json:"nodes"`
	Moves   []WorkloadMoves `json:"moves"`
	// Downtime has the workloads with one replica that were down while the run moved them.
	Downtime []Downtime `json:"downtime,omitempty"`
	// Trimmed says that some of the report was left out, for the record to fit its ConfigMap.
	Trimmed bool `json:"trimmed,omitempty"`
}

// Action is something that an operator did to a run.
type Action struct {
	Time time.Time `json:"time"`
	// Action is start, resume, pause, continue, abort or rollback.
	Action string `json:"action"`
	By     string `json:"by"`
	// Changed says how the plan of a resume differed from the one before.
	Changed string `json:"changed,omitempty"`
}

// NodeTimes says when a run did what to a target. A time is zero for what did not happen.
type NodeTimes struct {
	Node        string    `json:"node"`
	State       NodeState `json:"state"`
	Closed      time.Time `json:"closed,omitzero"`
	Drained     time.Time `json:"drained,omitzero"`
	HookStarted time.Time `json:"hookStarted,omitzero"`
	HookEnded   time.Time `json:"hookEnded,omitzero"`
	Opened      time.Time `json:"opened,omitzero"`
	Zone        string    `json:"zone,omitempty"`
	// Before is from before the run touched the node, and After from when the run last ended.
	Before Versions `json:"before,omitzero"`
	After  Versions `json:"after,omitzero"`
}

// Versions are those that a node reports.
type Versions struct {
	Kernel  string `json:"kernel,omitempty"`
	Kubelet string `json:"kubelet,omitempty"`
}

// WorkloadMoves says where a workload's pods went.
type WorkloadMoves struct {
	Kind string `json:"kind"`
	// Workload is the namespace/name of the top owner.
	Workload string `json:"workload"`
	Pods     int    `json:"pods"`
	// From has the nodes that they left, and To those where its new pods were when the drains ended.
	From []string `json:"from"`
	To   []string `json:"to"`
}

// Downtime says how long a workload had no available replica, over all its moves in a run.
type Downtime struct {
	Kind string `json:"kind"`
	// Workload is the namespace/name of the top owner.
	Workload string `json:"workload"`
	// Seconds is rounded up.
	Seconds int `json:"seconds"`
	// StillDownAt is zero for a workload that is back. For any other, it is the time up to which Seconds counts.
	StillDownAt time.Time `json:"stillDownAt,omitzero"`
}
