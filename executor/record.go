package executor

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/plan"
)

// record is what the cluster keeps of a plan's latest run: enough to resume it
// elsewhere. Its JSON is a stored format; see recordFormat.
type record struct {
	Run   string `json:"run"`
	State State  `json:"state"`
	// Claiming is true until the run has seen that no other holds its targets.
	Claiming bool      `json:"claiming,omitempty"`
	By       string    `json:"by"`
	Started  time.Time `json:"started"`
	Updated  time.Time `json:"updated"`
	Cause    *Cause    `json:"cause,omitempty"`

	Plan     json.RawMessage `json:"plan,omitempty"`
	Targets  []string        `json:"targets"`
	Baseline *gates.Baseline `json:"baseline"`

	// Wave is the index of the wave in progress. It is stored before that wave has any effect.
	Wave  int    `json:"wave"`
	Batch *batch `json:"batch,omitempty"`
	// FailedIn is where Wave stood when the run was rewound.
	FailedIn int `json:"failedIn,omitempty"`
	// Done lists, by eachKey, the nodes that are through their untaint.
	Done    map[string][]string `json:"done,omitempty"`
	Hooks   []*hook             `json:"hooks,omitempty"`
	Touched []workloadRef       `json:"touched,omitempty"`
	Gone    []string            `json:"gone,omitempty"`
	Moved   int                 `json:"moved"`

	// LastChange is the latest run that changed anything, which may be an earlier one.
	LastChange string `json:"lastChange,omitempty"`
	// Swept has the marks that LastChange took off nodes that it left as they were first found.
	Swept map[string]mark.Mark `json:"swept,omitempty"`

	// version is the ConfigMap's resourceVersion, and saved what it holds, Updated aside.
	version string
	saved   []byte
}

// batch is the batch of an each that is in progress.
type batch struct {
	// Key is the eachKey of its step.
	Key   string   `json:"key"`
	Nodes []string `json:"nodes"`
	// Rest lists the nodes of the batch that limits.maxUnavailable has held back.
	Rest []string `json:"rest,omitempty"`
	// Returning says that its untaint has begun.
	Returning bool `json:"returning,omitempty"`
}

// hook is one run step on one node.
type hook struct {
	Step  int    `json:"step"`
	Inner int    `json:"inner"`
	Node  string `json:"node"`
	// BootID is the node's before the command.
	BootID string `json:"bootID,omitempty"`
	// Exited says that the command exited 0, and Succeeded that the node is Ready again too.
	Exited    bool `json:"exited,omitempty"`
	Succeeded bool `json:"succeeded,omitempty"`
}

type workloadRef struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// newRecord opens a run after previous, which is finished or nil.
func newRecord(previous *record, targets []string) *record {
	r := &record{State: StateRunning, Claiming: true, Targets: targets}
	r.startNow()
	if previous != nil {
		r.version, r.LastChange, r.Swept = previous.version, previous.LastChange, previous.Swept
		if previous.State == StateRolledBack {
			r.Done = previous.Done
		}
	}
	return r
}

// startNow dates and names a run that has yet to be stored.
func (r *record) startNow() {
	r.Started = now().UTC().Truncate(time.Second)
	r.Run = r.Started.Format("20060102-150405-") + strings.ToLower(rand.Text()[:4])
}

// plan returns the stored plan.
func (r *record) plan() (*plan.Plan, error) { return plan.Parse("the stored plan", r.Plan) }

// noteChange makes this run the one that a rollback undoes.
func (r *record) noteChange() {
	if r.LastChange != r.Run {
		r.LastChange, r.Swept = r.Run, nil
	}
}

func (r *record) touched() []cluster.Ref {
	refs := make([]cluster.Ref, len(r.Touched))
	for i, ref := range r.Touched {
		refs[i] = cluster.Ref(ref)
	}
	return refs
}

// done lists the targets that any each has taken through its untaint.
func (r *record) done() []string {
	return only(r.Targets, slices.Concat(slices.Collect(maps.Values(r.Done))...))
}

// hookNodes lists the nodes that have a hook of which match is true.
func (r *record) hookNodes(match func(*hook) bool) []string {
	var nodes []string
	for _, h := range r.Hooks {
		if match(h) {
			nodes = append(nodes, h.Node)
		}
	}
	return without(nodes, r.Gone)
}

// unfinishedHooks lists the nodes whose hook began and has no recorded success.
func (r *record) unfinishedHooks() []string {
	return r.hookNodes(func(h *hook) bool { return !h.Succeeded })
}

// hooksToRetry lists those of them whose command did not exit 0, and so runs again only when asked.
func (r *record) hooksToRetry() []string {
	return r.hookNodes(func(h *hook) bool { return !h.Exited })
}

// finishBatch records the nodes of the batch that got through their untaint as done, which is all but those still out.
func (r *record) finishBatch(stillOut []string) {
	if r.Batch == nil || !r.Batch.Returning {
		return
	}
	if r.Done == nil {
		r.Done = map[string][]string{}
	}
	r.Done[r.Batch.Key] = append(r.Done[r.Batch.Key], without(r.Batch.Nodes, slices.Concat(stillOut, r.unfinishedHooks()))...)
	r.Batch.Returning = false
}

// rewind sets the run back to its first wave. Resuming from there redoes just what is missing.
func (r *record) rewind(nodes []*corev1.Node, name string) {
	var marked []string
	for _, node := range nodes {
		if _, ok := node.Annotations[mark.Prefix+name]; ok {
			marked = append(marked, node.Name)
		}
	}
	r.finishBatch(marked)
	r.FailedIn, r.Wave, r.Batch = max(r.FailedIn, r.Wave), 0, nil
}

// passed lists the nodes that a step must leave alone: those that are gone, and
// those that it or a later each has finished with, whose taint nothing would take off again.
func (r *record) passed(p *plan.Plan, step int) []string {
	passed := slices.Clone(r.Gone)
	for i := step; i < len(p.Steps); i++ {
		if p.Steps[i].Kind == plan.StepEach {
			passed = append(passed, r.Done[eachKey(p, i)]...)
		}
	}
	return passed
}

// eachKey identifies an each across runs. A plan that was edited after a
// failure keeps its done nodes, unless the edit changes what is run on them.
func eachKey(p *plan.Plan, step int) string {
	ordinal := 0
	for _, s := range p.Steps[:step] {
		if s.Kind == plan.StepEach {
			ordinal++
		}
	}
	key := fmt.Appendf(nil, "each %d", ordinal+1)
	for _, s := range p.Steps[step].Steps {
		if s.Kind == plan.StepRun {
			key = fmt.Appendf(key, " %q", s.Command)
		}
	}
	return string(key)
}
