// Package plan loads taintctl plans and expands them into waves.
package plan

import "time"

// Plan is a loaded plan: valid, and with every default filled in.
type Plan struct {
	Name    string
	Taints  []Taint
	Nodes   Nodes
	Context string
	Labels  map[string]string
	// Intended holds namespace/name globs.
	Intended    Globs
	Description string
	Owner       string
	// ReviewBy is a date such as 2027-03-01, or empty.
	ReviewBy string
	Gates    Gates
	Limits   Limits
	// Window is nil when the plan may run at any time.
	Window    *Window
	Allow     []Waiver
	OnFailure OnFailure
	Steps     []Step
	// Dir is the absolute folder that hooks and gate commands run in.
	Dir string
}

// Nodes chooses the targets.
type Nodes struct {
	// Selector is a kubectl label selector that is known to parse, or empty.
	Selector string
	Names    []string
	Canary   string
}

// Gates says what must hold after each wave.
type Gates struct {
	Soak, Timeout, PendingGrace time.Duration
	Commands                    []CommandGate
	Prometheus                  []PrometheusGate
}

// CommandGate is clean when its command exits 0.
type CommandGate struct {
	Name    string
	Command []string
}

// PrometheusGate is clean when its query returns nothing.
type PrometheusGate struct {
	Name, URL, Query string
	// BearerTokenEnv names the environment variable that holds the token.
	BearerTokenEnv string
}

// Limits bounds how much of the cluster a plan takes out.
type Limits struct {
	// MaxUnavailable is nil when there is no limit. A percentage rounds down, to at least 1.
	MaxUnavailable *Amount
}

// Waiver lets a plan go on in spite of a finding.
type Waiver struct {
	// Finding is a finding code that can be waived.
	Finding string
	// Workloads is empty for all workloads.
	Workloads     Globs
	Kind          string
	AcceptPending bool
}

// OnFailure says what a run does when it fails or is interrupted.
type OnFailure string

// The choices for onFailure.
const (
	Rollback OnFailure = "rollback"
	Halt     OnFailure = "halt"
)
