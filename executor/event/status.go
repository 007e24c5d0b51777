package event

import (
	"time"

	"github.com/taintctl/taintctl/checks"
)

// State is where a run stands.
type State string

// The states of a run. The last four are finished.
const (
	StateRunning     State = "running"
	StatePaused      State = "paused"
	StateRollingBack State = "rolling-back"
	// StateInterrupted is a run whose process died.
	StateInterrupted State = "interrupted"
	StateStopped     State = "stopped"
	// StateUnknown is a plan that has marks on nodes but no readable record.
	StateUnknown    State = "unknown"
	StateSucceeded  State = "succeeded"
	StatePartial    State = "partial"
	StateRolledBack State = "rolled-back"
	// StateBlocked is a run that a blocker kept from starting.
	StateBlocked State = "blocked"
)

// Finished reports whether the run has let go of its nodes.
func (s State) Finished() bool {
	return s == StateSucceeded || s == StatePartial || s == StateRolledBack || s == StateBlocked
}

// Overview is where the nodes and the runs of a cluster stand.
type Overview struct {
	// Holds is in the order of the nodes' names.
	Holds []Hold   `json:"holds"`
	Runs  []Status `json:"runs"`
	// Nodes names them all.
	Nodes []string `json:"-"`
}

// Hold is one thing that keeps pods off one node. For a cordon that taintctl did not set, it has no plan, run or state.
type Hold struct {
	Node string `json:"node"`
	// Devices names those that are out of service. The node itself is then open.
	Devices []string `json:"devices,omitempty"`
	Plan    string   `json:"plan,omitempty"`
	Run     string   `json:"run,omitempty"`
	// State is that of the plan's latest run.
	State State `json:"state,omitempty"`
	// Lasting says that it is taints which are meant to stay, and no maintenance.
	Lasting bool   `json:"lasting"`
	By      string `json:"by,omitempty"`
	// Reason is the plan's description, or the --reason of its command.
	Reason string    `json:"reason,omitempty"`
	Since  time.Time `json:"since,omitzero"`
	// UnfinishedHook says that the node's hook began and did not succeed, so that it may be half maintained.
	UnfinishedHook bool `json:"unfinishedHook,omitempty"`
	// InHook says that a live run is seeing the node through a hook, which an abort would cut short.
	InHook bool `json:"inHook,omitempty"`
	// RebootDue is when the timeout ends of a command that has yet to take the node down. Until then, nothing opens it.
	RebootDue time.Time `json:"rebootDue,omitzero"`
}

// Status describes the latest run of a plan.
type Status struct {
	Name  string `json:"name"`
	Run   string `json:"run"`
	State State  `json:"state"`
	// Cluster is what the process that last drove it called the cluster.
	Cluster string `json:"cluster,omitempty"`
	// By is who last drove it.
	By      string    `json:"by"`
	Started time.Time `json:"started"`
	Updated time.Time `json:"updated"`
	Taints  []string  `json:"taints"`
	// Returns says that the plan ends by giving its nodes back, so that its taints are not meant to last.
	Returns bool `json:"returns,omitempty"`
	// Recreates says that the plan destroys its machines.
	Recreates bool `json:"recreates,omitempty"`
	// Maintenance says that nothing that the plan writes is meant to last.
	Maintenance bool `json:"maintenance,omitempty"`
	Targets     int  `json:"targets"`
	// Wave counts from 1 to Waves, and Step describes it.
	Wave  int    `json:"wave"`
	Waves int    `json:"waves"`
	Step  string `json:"step"`
	// Batch counts from 1 to Batches while the wave is in an each.
	Batch   int `json:"-"`
	Batches int `json:"-"`
	// AdHoc says that a command built the plan, so that it has no file.
	AdHoc bool `json:"-"`
	// Waiting is what a live run waits for, and Cause why one stopped or was rolled back.
	Waiting *Waiting `json:"waiting,omitempty"`
	Cause   *Cause   `json:"cause,omitempty"`
	// Changed has the run's changes that are in place; for one that found its work done, those of the run that did it.
	Changed         []NodeChanges `json:"changed"`
	Done            []string      `json:"done,omitempty"`
	UnfinishedHooks []string      `json:"unfinishedHooks,omitempty"`
	// TargetNames names the targets, whether they still exist or not.
	TargetNames []string      `json:"-"`
	Moved       int           `json:"moved"`
	Skipped     []checks.Skip `json:"skipped,omitempty"`
	// Released has the pods that a run which is no longer live has left beside their replacements. A resume, a rollback or a restore settles them.
	Released []ReleasedPod `json:"released,omitempty"`
	// Runs has the last ten runs, newest first, and any earlier one whose changes are still in place.
	Runs []RunSummary `json:"runs,omitempty"`
}

// ReleasedPod is a pod that still runs, and that its ReplicaSet no longer counts.
type ReleasedPod struct {
	// Pod is namespace/name.
	Pod  string `json:"pod"`
	Node string `json:"node"`
}

// RunSummary is one of a plan's runs. Of one that only the nodes still know, the state is unknown.
type RunSummary struct {
	Run     string    `json:"run"`
	State   State     `json:"state"`
	By      string    `json:"by,omitempty"`
	Started time.Time `json:"started"`
	// Changed has its changes that are in place.
	Changed []NodeChanges `json:"changed"`
}

// Command steers a rollout.
type Command string

// The commands.
const (
	Pause    Command = "pause"
	Continue Command = "continue"
	Abort    Command = "abort"
)
