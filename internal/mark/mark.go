// Package mark keeps the annotation taintctl/<plan> on a node: what each run
// of the plan changed there, and what was there before. The annotation travels
// in the same patch as the change, so it alone is enough to undo it.
package mark

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/taintctl/taintctl/internal/words"
)

// Prefix starts the key of every mark; the plan's name follows.
const Prefix = "taintctl/"

const steeringPrefix = "steering.taintctl/"

func (s Slot) steers() bool { return s.Field == Taint && strings.HasPrefix(s.Key, steeringPrefix) }

// SteeringTaint is what a drain of the plan puts, for a moment, on nodes that a pod should not land on.
func SteeringTaint(plan string) corev1.Taint {
	return corev1.Taint{Key: steeringPrefix + plan, Effect: corev1.TaintEffectPreferNoSchedule}
}

// StateName is the name of the plan's ConfigMap and of its Lease, in a mark's StateNamespace.
func StateName(plan string) string { return "taintctl-" + plan }

// PlanLabel is the label that names the plan on its ConfigMap and its Lease.
const PlanLabel = "taintctl/plan"

// StateMeta is the metadata that those two objects are created with.
func StateMeta(namespace, plan string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: namespace, Name: StateName(plan),
		Labels: map[string]string{PlanLabel: plan, "app.kubernetes.io/managed-by": "taintctl"},
	}
}

const format = 1

// ErrNewer is wrapped by the error for a mark or a run record that only a later release can open.
var ErrNewer = errors.New("upgrade taintctl")

// Mark is the value of the annotation.
type Mark struct {
	Format      int    `json:"format"`
	Description string `json:"description,omitempty"`
	Owner       string `json:"owner,omitempty"`
	ReviewBy    string `json:"reviewBy,omitempty"`
	Protects    string `json:"protects,omitempty"`
	// Intended and Exceptions are the plan's patterns.
	Intended   []string `json:"intended,omitempty"`
	Exceptions []string `json:"exceptions,omitempty"`
	// StateNamespace is where the plan's run record lives.
	StateNamespace string `json:"stateNamespace,omitempty"`
	// Reboot is that of the plan's latest command which takes the machine down, unless the command has failed.
	Reboot *Reboot `json:"reboot,omitempty"`
	// Runs is oldest first.
	Runs []Run `json:"runs"`
}

// Run is the net change that one run has made to the node.
type Run struct {
	ID      string    `json:"id"`
	Started time.Time `json:"started"`
	// Wave is the latest wave that wrote here, which orders a rollback.
	Wave    int     `json:"wave"`
	Purpose Purpose `json:"purpose"`
	// Companion says that the run was asked for NoExecute, and wrote NoSchedule only to go with it.
	Companion bool     `json:"companion,omitempty"`
	Changes   []Change `json:"changes"`
	// Found has the cordon, the hard taints and the annotations that the run needs, and that another writer had put there already.
	Found []Change `json:"found,omitempty"`
}

// Read returns the plan's mark on the node, or nil if there is none.
func Read(node *corev1.Node, plan string) (*Mark, error) { return ReadWithRecord(node, plan, false) }

// ReadWithRecord is Read for a caller that knows whether the stored plan ends in an untaint, which an older mark may not show.
func ReadWithRecord(node *corev1.Node, plan string, endsInUntaint bool) (*Mark, error) {
	value, ok := node.Annotations[Prefix+plan]
	if !ok {
		return nil, nil
	}
	if len(value) > apivalidation.TotalAnnotationSizeLimitB {
		return nil, damaged(node, plan)
	}
	var m Mark
	err := json.Unmarshal([]byte(value), &m)
	if version := formatOf(value, m, err); version > format {
		return nil, fmt.Errorf("annotation %s on node %s has format %d, and this taintctl reads up to %d: %w",
			Prefix+plan, node.Name, version, format, ErrNewer)
	}
	if err != nil || m.Format < 1 || !m.Valid() {
		return nil, damaged(node, plan)
	}
	m.migrate(plan, endsInUntaint)
	return &m, nil
}

// formatOf reads the format alone if the whole did not decode, since a later format may give the other fields other types.
func formatOf(value string, m Mark, undecoded error) int {
	if undecoded == nil {
		return m.Format
	}
	var head struct {
		Format int `json:"format"`
	}
	if json.Unmarshal([]byte(value), &head) != nil {
		return 0
	}
	return head.Format
}

func damaged(node *corev1.Node, plan string) error {
	return fmt.Errorf("annotation %s on node %s is damaged: check the node's taints, then remove it with: %s",
		Prefix+plan, node.Name, words.Shell("kubectl", "annotate", "node", node.Name, Prefix+plan+"-"))
}

// Valid reports whether runs could have written the mark. Undoing any other would send a patch that the API server refuses.
func (m *Mark) Valid() bool {
	if m.StateNamespace != "" && len(validation.IsDNS1123Label(m.StateNamespace)) > 0 {
		return false
	}
	return !slices.ContainsFunc(m.Runs, func(r Run) bool { return !r.valid() })
}

func (r *Run) valid() bool {
	named := r.ID != "" && !strings.ContainsFunc(r.ID, words.Invisible)
	invalid := slices.ContainsFunc(slices.Concat(r.Changes, r.Found), func(c Change) bool { return !c.valid() })
	return named && slices.Contains([]Purpose{"", Lasting, Maintenance}, r.Purpose) && !invalid
}

// Plans names, in order, the plans that have a mark on the node.
func Plans(node *corev1.Node) []string {
	var names []string
	for key := range node.Annotations {
		if name, ok := strings.CutPrefix(key, Prefix); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Run returns the entry of the run with that ID, or nil. The mark may be nil.
func (m *Mark) Run(id string) *Run {
	if m == nil {
		return nil
	}
	if i := slices.IndexFunc(m.Runs, func(r Run) bool { return r.ID == id }); i >= 0 {
		return &m.Runs[i]
	}
	return nil
}

// Standing lists the run's changes that the node still shows. The run may be nil.
func (r *Run) Standing(node *corev1.Node) []Change {
	if r == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Changes), func(c Change) bool { return !c.Stands(node) })
}

// Standing is Run.Standing by the node's own mark. One that cannot be read is reported by whatever would edit it.
func Standing(node *corev1.Node, plan, run string) []Change {
	m, _ := Read(node, plan)
	return m.Run(run).Standing(node)
}

// Author returns the latest run that wrote the taint, or nil. The mark may be nil.
func (m *Mark) Author(taint corev1.Taint) *Run {
	if m == nil {
		return nil
	}
	for i := range slices.Backward(m.Runs) {
		for _, c := range m.Runs[i].Changes {
			if c.Slot == TaintSlot(taint) && c.After != nil && *c.After == taint.Value {
				return &m.Runs[i]
			}
		}
	}
	return nil
}

// Net returns what all the runs together have changed. The mark may be nil.
func (m *Mark) Net() []Change {
	if m == nil {
		return nil
	}
	var net []Change
	for _, run := range m.Runs {
		for _, c := range run.Changes {
			net = fold(net, c)
		}
	}
	return net
}
