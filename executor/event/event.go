// Package event holds what a run tells: its events, its result and its status.
// A program that only displays them needs no other package.
package event

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/plan"
)

// Event is something that happened in a run. Every display derives from the
// stream of events alone. Text in an event may come from the cluster, the plan
// or a hook, and is not safe to print as it is.
type Event struct {
	Time time.Time
	Data Data
}

// Data is one of the types below, by value. Later releases may add more.
type Data interface{ eventType() string }

// MarshalJSON gives one flat object with "time" and "type" first.
func (e Event) MarshalJSON() ([]byte, error) {
	data, err := json.Marshal(e.Data)
	if err != nil {
		return nil, err
	}
	line := fmt.Appendf(nil, `{"time":%q,"type":%q`, e.Time.UTC().Format(time.RFC3339Nano), e.Data.eventType())
	if len(data) > len("{}") {
		line = append(line, ',')
	}
	return append(line, data[1:]...), nil
}

// Loading says how far the read of a large cluster has come.
type Loading struct {
	Resource string `json:"resource"`
	Count    int    `json:"count"`
}

// Preview lists all the planned work. It comes before any write. If its verdict
// is pass and the run is not confirmed already, the run waits for Confirm or Abort.
type Preview struct {
	*checks.Report
	Plan    *plan.Plan `json:"plan"`
	Cluster Cluster    `json:"cluster"`
	// Total is the number of waves in the whole plan; Report.Waves has those that remain.
	Total int `json:"totalWaves"`
	// Resumes is the unfinished run that this one continues.
	Resumes *Status `json:"resumes,omitempty"`
	// Done lists the nodes that an earlier attempt took through their untaint.
	Done []string `json:"done,omitempty"`
	// PassedOver lists those that the plan's when has said do not need it.
	PassedOver []string `json:"passedOver,omitempty"`
	// States has the targets that are not Untouched to begin with.
	States map[string]NodeState `json:"states,omitempty"`
	// Restores has the other plans whose hold on the targets this one lifts.
	Restores []Holder `json:"restores,omitempty"`
	// UnfinishedHooks lists the targets on which a hook of those plans did not succeed.
	UnfinishedHooks []string `json:"unfinishedHooks,omitempty"`
	// Uncordons has the targets that it rids of a cordon that taintctl did not set.
	Uncordons []string `json:"uncordons,omitempty"`
	// Devices has, by target, those that a plan for devices takes or gives back.
	Devices map[string][]string `json:"devices,omitempty"`
	// DevicesOut has, by target, those that stay out of service although it gives their node back.
	DevicesOut map[string][]string `json:"-"`
	// Unprotected has the targets that it leaves closed and empty, and that an autoscaler may then delete.
	Unprotected []string `json:"unprotected,omitempty"`
	// Differs says, a line each, how the plan differs from that of the run which it resumes.
	Differs []string `json:"differs,omitempty"`
	// Groups has each target's value of the first batchBy label, or else its zone.
	Groups map[string]string `json:"groups,omitempty"`
	// AllWaves is the whole plan, in this run's batches.
	AllWaves []plan.Wave `json:"-"`
}

// Cluster says where a run takes place.
type Cluster struct {
	Context string `json:"context"`
	Server  string `json:"server"`
	Version string `json:"version"`
	Nodes   int    `json:"nodes"`
}

// Started says that the run holds its lock and has stored its record.
type Started struct {
	Run string `json:"run"`
	// At is when the run first began, which is earlier for one that is resumed or followed.
	At time.Time `json:"at"`
}

// WaveStarted opens a wave. When limits.maxUnavailable shrinks a batch, its waves run again for the rest of its nodes.
// So do those of a node that was skipped, at the end.
type WaveStarted struct {
	Wave plan.Wave `json:"wave"`
}

// WaveFinished says that the wave's work is there and its gates have passed.
type WaveFinished struct {
	Index int `json:"index"`
	// Skipped says that the work was there already.
	Skipped bool `json:"skipped,omitempty"`
}

// NodeState is where a target stands.
type NodeState string

// The states of a target.
const (
	NodeUntouched NodeState = "untouched"
	NodeSoft      NodeState = "soft"
	NodeHard      NodeState = "hard"
	NodeDraining  NodeState = "draining"
	NodeHook      NodeState = "hook"
	NodeRebooting NodeState = "rebooting"
	NodeDrained   NodeState = "drained"
	NodeDone      NodeState = "done"
	NodeGone      NodeState = "gone"
	NodeRestored  NodeState = "restored"
	// NodeSkipped is set aside under limits.maxSkipped, and NodePassedOver was not taken by a when.
	NodeSkipped    NodeState = "skipped"
	NodePassedOver NodeState = "passed-over"
	// NodeKept is a node that a rollback left with changes.
	NodeKept NodeState = "kept"
)

// NodeChanged gives a target's new state.
type NodeChanged struct {
	Node  string    `json:"node"`
	State NodeState `json:"state"`
	// Changes is what was just written, as in "+dedicated=batch:NoSchedule"; it is empty if nothing was.
	Changes []string `json:"changes,omitempty"`
	// PodsLeft counts the pods that a draining node has yet to lose.
	PodsLeft int `json:"podsLeft,omitempty"`
	// Replaced has the pods that have left the node and whose replacement has just become available, each with the node that it runs on.
	Replaced map[string]string `json:"replaced,omitempty"`
	// HookSucceeded says that the node is back from its hook.
	HookSucceeded bool `json:"hookSucceeded,omitempty"`
	// OnlyDevices says of a drained node that only the plan's devices are, and that its other pods still run.
	OnlyDevices bool `json:"onlyDevices,omitempty"`
}

// PodState is where a pod stands in a drain.
type PodState string

// The states of a pod that must leave.
const (
	// PodSurging runs on while its replacement starts.
	PodSurging PodState = "surging"
	// PodLeaving is out of its Services, and about to be evicted.
	PodLeaving PodState = "leaving"
	PodEvicted PodState = "evicted"
	PodGone    PodState = "gone"
	// PodReturned was surging, and is its ReplicaSet's again.
	PodReturned PodState = "returned"
)

// PodChanged follows a pod off its node. It may be one that the preview did not know.
type PodChanged struct {
	Pod      string   `json:"pod"`
	Node     string   `json:"node"`
	Workload string   `json:"workload"`
	State    PodState `json:"state"`
}

// Waiting says what the run waits for. It comes when that changes, and is repeated
// every ten seconds. Each replaces the one before; one without Waits says that the wait is over.
type Waiting struct {
	// Waits has the most telling first.
	Waits []Wait `json:"waits"`
	// Since is when the wait began. Deadline is when it ends: well for a soak, a timed pause or the window, and otherwise badly.
	Since    time.Time `json:"since"`
	Deadline time.Time `json:"deadline"`
}

// Wait is one thing that the run waits for.
type Wait struct {
	Reason Reason `json:"reason"`
	// Message completes "waiting for ...".
	Message string `json:"message"`
}

// GatesChanged gives the state of every gate, whenever one changes.
type GatesChanged struct {
	Gates   []checks.Gate       `json:"gates"`
	Pending []checks.PendingPod `json:"pending"`
}

// ClusterEvent quotes the scheduler, a controller or an autoscaler on a pod or workload that the run affects.
type ClusterEvent struct {
	Object  string `json:"object"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// HookOutput is one line that a hook printed.
type HookOutput struct {
	Node string `json:"node"`
	Line string `json:"line"`
}

// PauseState says whether a run is paused.
type PauseState string

// The states of a pause.
const (
	PauseRequested PauseState = "requested"
	PauseHolding   PauseState = "holding"
	PauseOver      PauseState = "over"
)

// PauseChanged follows an operator's pause, or a pause step that waits for the operator.
type PauseChanged struct {
	State PauseState `json:"state"`
}

// Notice is something worth a line that changes no state.
type Notice struct {
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
}

// RollbackStarted opens a rollback. Each node then gets a NodeChanged: restored, kept or gone.
type RollbackStarted struct {
	Cause Cause    `json:"cause"`
	Nodes []string `json:"nodes"`
}

// RollbackPreview says what Rollback would undo. Unless it is confirmed already, it then waits for Confirm or Abort.
type RollbackPreview struct {
	Name    string  `json:"name"`
	Run     string  `json:"run"`
	Cluster Cluster `json:"cluster"`
	// Nodes has the changes to be undone.
	Nodes []NodeChanges `json:"nodes"`
	// Holders are the other plans that keep some of those nodes out, and Reopens the later drains that rely on this run's cordon.
	Holders []Holder `json:"holders,omitempty"`
	Reopens []Holder `json:"reopens,omitempty"`
	// UnfinishedHooks lists the nodes whose hook did not succeed. Confirming releases them.
	UnfinishedHooks []string `json:"unfinishedHooks,omitempty"`
}

func (Loading) eventType() string         { return "loading" }
func (Preview) eventType() string         { return "preview" }
func (Started) eventType() string         { return "started" }
func (WaveStarted) eventType() string     { return "wave-started" }
func (WaveFinished) eventType() string    { return "wave-finished" }
func (NodeChanged) eventType() string     { return "node" }
func (PodChanged) eventType() string      { return "pod" }
func (Waiting) eventType() string         { return "waiting" }
func (GatesChanged) eventType() string    { return "gates" }
func (ClusterEvent) eventType() string    { return "cluster-event" }
func (HookOutput) eventType() string      { return "hook-output" }
func (PauseChanged) eventType() string    { return "pause" }
func (Notice) eventType() string          { return "notice" }
func (RollbackStarted) eventType() string { return "rollback-started" }
func (RollbackPreview) eventType() string { return "rollback-preview" }
func (Result) eventType() string          { return "result" }
