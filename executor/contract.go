// Package executor checks, runs and rolls back plans. It is the only part of taintctl that writes to a cluster.
package executor

import (
	"context"
	"io"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/taintctl/taintctl/plan"
)

// Config says which cluster to work on.
type Config struct {
	Client kubernetes.Interface
	// Context and Server are shown to the operator; Context is also compared with the plan's.
	Context, Server string
	// StateNamespace holds the lock and the run record. It defaults to kube-system.
	StateNamespace string
	// Pod is the pod that this process runs in, as namespace/name, or empty.
	Pod string
}

// CheckOptions tunes Check.
type CheckOptions struct {
	// Snapshot is a file saved by kubectl get. With it, no client is needed.
	Snapshot string
	// Manifests is a file or folder to treat as applied, and Namespace is for those of them that name none.
	Manifests, Namespace string
	// Stdin is read where a path is "-".
	Stdin    io.Reader
	Progress func(Loading)
}

// Check predicts what the plan would do, and writes nothing. An error that is the
// caller's mistake (a bad file, the wrong context) is an *InputError.
func Check(ctx context.Context, c Config, p *plan.Plan, o CheckOptions) (*Preview, error) {
	panic("contract")
}

// InputError is a fault in what the caller gave, as opposed to one in the cluster.
type InputError struct{ Err error }

func (e *InputError) Error() string { return e.Err.Error() }
func (e *InputError) Unwrap() error { return e.Err }

// Options tunes Rollout and Rollback.
type Options struct {
	// Confirmed starts without waiting for Confirm.
	Confirmed bool
	// Wait waits for the plan's window to open.
	Wait bool
	// RetryHooks runs again the hooks that have no recorded success.
	RetryHooks bool
	// Run makes Rollback undo that run and not the latest.
	Run string
}

// Run is a rollout or a rollback in progress. Its methods never block, but for Result, and may be called at any time.
type Run struct{}

// Rollout previews the plan and runs it, or resumes its unfinished run. Cancelling
// ctx interrupts it, as a signal does: it then obeys the plan's onFailure.
func Rollout(ctx context.Context, c Config, p *plan.Plan, o Options) *Run { panic("contract") }

// Rollback undoes the latest run of the named plan that changed anything.
func Rollback(ctx context.Context, c Config, name string, o Options) *Run { panic("contract") }

// Follow reports, in the same events, on a run that another process drives; Pause, Continue
// and Abort steer it from afar. It ends with the run, or when ctx does (with outcome Stopped and no effect on the run).
func Follow(ctx context.Context, c Config, name string) *Run { panic("contract") }

// Events delivers the events in order, and closes after the Result. The run never waits for the reader.
func (r *Run) Events() <-chan Event { panic("contract") }

// Result waits for the end.
func (r *Run) Result() Result { panic("contract") }

// Confirm starts the work that the preview showed.
func (r *Run) Confirm() { panic("contract") }

// Pause holds the run at its next safe point, with the gates watching.
func (r *Run) Pause() { panic("contract") }

// Continue ends a pause.
func (r *Run) Continue() { panic("contract") }

// Abort rolls the run back, whatever onFailure says. Before Confirm it declines.
func (r *Run) Abort() { panic("contract") }

// Command steers a rollout.
type Command string

// The commands.
const (
	Pause    Command = "pause"
	Continue Command = "continue"
	Abort    Command = "abort"
)

// Steer sends a command to the process that runs the named plan, and waits until it has taken it.
// With no such run, or none that is running, the error is an *InputError that says what to do instead.
func Steer(ctx context.Context, c Config, name string, command Command) error { panic("contract") }

// State is where a run stands.
type State string

// The states of a run. The last two are finished.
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
	StateRolledBack State = "rolled-back"
)

// Finished reports whether the run has let go of its nodes.
func (s State) Finished() bool { return s == StateSucceeded || s == StateRolledBack }

// Status describes the latest run of a plan.
type Status struct {
	Name  string `json:"name"`
	Run   string `json:"run"`
	State State  `json:"state"`
	// By is who last drove it.
	By      string    `json:"by"`
	Started time.Time `json:"started"`
	Updated time.Time `json:"updated"`
	Taints  []string  `json:"taints"`
	Targets int       `json:"targets"`
	// Wave counts from 1 to Waves, and Step describes it.
	Wave  int    `json:"wave"`
	Waves int    `json:"waves"`
	Step  string `json:"step"`
	// Waiting is what a live run waits for, and Cause why one stopped or was rolled back.
	Waiting *Waiting `json:"waiting,omitempty"`
	Cause   *Cause   `json:"cause,omitempty"`
	// Changed has the run's changes that are in place.
	Changed         []NodeChanges `json:"changed"`
	Done            []string      `json:"done,omitempty"`
	UnfinishedHooks []string      `json:"unfinishedHooks,omitempty"`
	Moved           int           `json:"moved"`
}

// Runs describes the latest run of every plan, by name.
func Runs(ctx context.Context, c Config) ([]Status, error) { panic("contract") }

// Rights returns the least rules that run the plan and roll it back: those for a ClusterRole,
// and those for a Role in the state namespace.
func Rights(p *plan.Plan) (clusterWide, state []rbacv1.PolicyRule) { panic("contract") }
