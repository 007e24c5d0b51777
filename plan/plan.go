// Package plan loads taintctl plans and expands them into waves.
package plan

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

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

// Taint is a taint without its effect, which belongs to a step.
type Taint struct{ Key, Value string }

// String gives key or key=value.
func (t Taint) String() string { panic("contract") }

// With completes the taint.
func (t Taint) With(effect corev1.TaintEffect) corev1.Taint { panic("contract") }

// Nodes chooses the targets.
type Nodes struct {
	// Selector is a kubectl label selector that is known to parse, or empty.
	Selector string
	Names    []string
	Canary   string
}

// Globs is a list of namespace/name patterns.
type Globs []string

// Match reports whether any pattern matches the workload "namespace/name".
func (g Globs) Match(workload string) bool { panic("contract") }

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

// Amount is a count of nodes or a percentage of the targets. The zero Amount means all.
type Amount struct {
	Value   int
	Percent bool
}

// Floor resolves the amount against a total, rounding down, to at least 1 and at most total.
func (a Amount) Floor(total int) int { panic("contract") }

// Window is a weekly maintenance window.
type Window struct{}

// Open reports whether t is inside the window. A nil window is always open.
func (w *Window) Open(t time.Time) bool { panic("contract") }

// Next returns the first moment at or after t when the window is open.
func (w *Window) Next(t time.Time) time.Time { panic("contract") }

// String reads like "Sat, Sun 22:00-04:00 Europe/Berlin".
func (w *Window) String() string { panic("contract") }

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
