package event

import (
	"time"

	"github.com/taintctl/taintctl/checks"
)

// Outcome is how a run ended.
type Outcome string

// The outcomes, with the exit code that the command line gives each.
const (
	Succeeded  Outcome = "succeeded"   // 0; a completed Rollback too
	Failed     Outcome = "error"       // 1: could not work, and changed nothing
	Refused    Outcome = "refused"     // 2: a bad plan, the wrong context, or no such run
	Blocked    Outcome = "blocked"     // 3
	Declined   Outcome = "declined"    // 3
	RolledBack Outcome = "rolled-back" // 4
	Stopped    Outcome = "stopped"     // 5: changes are in place
	Partial    Outcome = "partial"     // 6: done but for the skipped nodes
	Suspended  Outcome = "suspended"   // 7: an unattended run has left the rest to its Job's next pod
)

// Result is the last event of every run.
type Result struct {
	Outcome Outcome `json:"outcome"`
	Name    string  `json:"name"`
	Run     string  `json:"run,omitempty"`
	// Cluster is the name of the kubeconfig context.
	Cluster string `json:"cluster,omitempty"`
	// Idle says that no node needed the plan, so that no run was recorded.
	Idle bool `json:"idle,omitempty"`
	// Cause is why the run did not succeed.
	Cause *Cause `json:"cause,omitempty"`
	// Findings are the blockers that stopped it, if any did after the preview.
	Findings []checks.Finding `json:"findings,omitempty"`
	// Changed has this run's changes that are in place.
	Changed []NodeChanges `json:"changed,omitempty"`
	// Unchanged says that a run which stopped has changed no node, moved no pod and begun no hook.
	Unchanged bool `json:"unchanged,omitempty"`
	// Holders are the other plans that keep out some of the nodes that it changed or restored.
	Holders []Holder `json:"holders,omitempty"`
	// Restored lists the nodes that were rolled back, and Done those that an each took through their untaint.
	Restored []string `json:"restored,omitempty"`
	Done     []string `json:"done,omitempty"`
	// DoneEarlier lists the targets that were left out because an earlier run, which failed or was partial, had finished them.
	DoneEarlier []string `json:"doneEarlier,omitempty"`
	// Gone lists the targets that were deleted, and Joined the nodes that came to match the selector.
	Gone   []string `json:"gone,omitempty"`
	Joined []string `json:"joined,omitempty"`
	// Unprotected has the nodes that it has left closed and empty, and that an autoscaler may delete.
	Unprotected []string `json:"unprotected,omitempty"`
	// Skipped has the targets that are still set aside, and PassedOver those that a when did not take.
	Skipped    []checks.Skip `json:"skipped,omitempty"`
	PassedOver []string      `json:"passedOver,omitempty"`
	// UnfinishedHooks lists the nodes whose hook runs again only with RetryHooks.
	UnfinishedHooks []string `json:"unfinishedHooks,omitempty"`
	// Moved counts the pods that were moved.
	Moved int `json:"moved"`
	// Downtime has the workloads with one replica that were down while the run moved them.
	Downtime []Downtime `json:"downtime,omitempty"`
	// Rescheduled counts the pods that the run left Pending and that got a node after
	// the rollback; StillPending lists those that did not.
	Rescheduled  int      `json:"rescheduled,omitempty"`
	StillPending []string `json:"stillPending,omitempty"`
	// Resumable says that running the plan again continues this run.
	Resumable bool          `json:"resumable,omitempty"`
	Elapsed   time.Duration `json:"-"`
	// AdHoc tells a watcher that a command built the plan, so that it has no file.
	AdHoc bool `json:"-"`
}

// NodeChanges is what a run has changed on one node.
type NodeChanges struct {
	Node string `json:"node"`
	// Changes read like "+dedicated=batch:NoSchedule".
	Changes []string `json:"changes"`
	// Kept says why a rollback left them, and Undo holds the kubectl arguments that undo them by hand, a command each.
	Kept string     `json:"kept,omitempty"`
	Undo [][]string `json:"undo,omitempty"`
	// SafeToUndo says that the rollback would have undone them, but the API server did not take the write. Otherwise the node may need to stay closed.
	SafeToUndo bool `json:"safeToUndo,omitempty"`
}

// Holder is a plan that has taken nodes out of service.
type Holder struct {
	Plan string `json:"plan"`
	// Reason is its description, or the --reason of its command.
	Reason string   `json:"reason,omitempty"`
	Nodes  []string `json:"nodes"`
}

// Cause says why a run failed or stopped.
type Cause struct { //nolint:errname // It is data in results and records first, and an error second.
	Reason Reason `json:"reason"`
	// Message is its first line, then any lines of detail.
	Message string `json:"message"`
}

// Error returns the message.
func (c *Cause) Error() string { return c.Message }

// InputError is a fault in what the caller gave, as opposed to one in the cluster.
type InputError struct{ Err error }

func (e *InputError) Error() string { return e.Err.Error() }
func (e *InputError) Unwrap() error { return e.Err }

// Reason is the code of a Cause, a Wait or a Notice.
type Reason string

// The reasons. Later releases may add more.
const (
	ReasonAborted      Reason = "aborted"
	ReasonAnswer       Reason = "answer"
	ReasonAPI          Reason = "api"
	ReasonBudget       Reason = "budget"
	ReasonContext      Reason = "context"
	ReasonDrain        Reason = "drain"
	ReasonFinding      Reason = "finding"
	ReasonGate         Reason = "gate"
	ReasonHook         Reason = "hook"
	ReasonInterrupted  Reason = "interrupted"
	ReasonLimit        Reason = "max-unavailable"
	ReasonLoadBalancer Reason = "load-balancer"
	ReasonLock         Reason = "lock"
	ReasonNode         Reason = "node"
	ReasonNotify       Reason = "notify"
	ReasonOperator     Reason = "operator"
	ReasonOrder        Reason = "order"
	ReasonPace         Reason = "pace"
	ReasonPause        Reason = "pause"
	ReasonPending      Reason = "pending"
	ReasonPlan         Reason = "plan"
	ReasonPodTime      Reason = "pod-time"
	ReasonReboot       Reason = "reboot"
	ReasonRecord       Reason = "record"
	ReasonReplacement  Reason = "replacement"
	ReasonRoom         Reason = "room"
	ReasonSkipped      Reason = "skipped"
	ReasonSoak         Reason = "soak"
	ReasonSuspended    Reason = "suspended"
	ReasonTerminating  Reason = "terminating"
	ReasonTurn         Reason = "turn"
	ReasonUpdate       Reason = "update"
	ReasonWebhook      Reason = "webhook"
	ReasonVolume       Reason = "volume"
	ReasonWindow       Reason = "window"
)
