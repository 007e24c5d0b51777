package precheck

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/internal/remedy"
	"github.com/taintctl/taintctl/internal/words"
	"github.com/taintctl/taintctl/plan"
)

// checkConflicts refuses taints and labels that would overwrite another writer's, or that a controller would overwrite.
func checkConflicts(p *plan.Plan, s *cluster.Snapshot, names []string, found *findingSet) {
	var targets []*corev1.Node
	for _, name := range names {
		if node := s.Node(name); node != nil {
			targets = append(targets, node)
		}
	}
	for _, taint := range p.Taints {
		checkKey(targets, found, checks.TaintConflict, "taint", taint.Key, taint.Value, conventions.TaintKeyOwner(taint.Key), func(node *corev1.Node) (values []string) {
			for _, t := range node.Spec.Taints {
				if t.Key == taint.Key && !nodeedit.Replaces(p, t) {
					values = append(values, t.Value)
				}
			}
			return values
		})
	}
	removed := sets.New[string]()
	for _, taint := range p.Replaces {
		removed.Insert(taint.Key)
	}
	for _, step := range p.Actions() {
		for _, taint := range step.Remove {
			removed.Insert(taint.Key)
		}
	}
	for _, taint := range p.Taints {
		removed.Delete(taint.Key)
	}
	for _, key := range sets.List(removed) {
		checkKey(targets, found, checks.TaintConflict, "taint", key, "", conventions.TaintKeyOwner(key), func(*corev1.Node) []string { return nil })
	}
	for _, key := range slices.Sorted(maps.Keys(p.Labels)) {
		checkKey(targets, found, checks.LabelConflict, "label", key, p.Labels[key], conventions.LabelKeyOwner(key), func(node *corev1.Node) []string {
			if value, ok := node.Labels[key]; ok {
				return []string{value}
			}
			return nil
		})
	}
}

func checkKey(targets []*corev1.Node, found *findingSet, code checks.Code, noun, key, value, owner string, valuesOn func(*corev1.Node) []string) {
	if owner != "" {
		found.addGeneral(code, unwaivable, nil, message{
			says: fmt.Sprintf("The %s key %s belongs to %s, which sets and removes it by its own rules", noun, key, owner),
			fix:  remedy.Text("use a key of your own, such as dedicated or example.com/maintenance."),
		})
		return
	}
	holders := map[string][]string{}
	var nodes []string
	for _, node := range targets {
		values := valuesOn(node)
		if i := slices.IndexFunc(values, func(v string) bool { return v != value }); i >= 0 {
			holders[values[i]] = append(holders[values[i]], node.Name)
			nodes = append(nodes, node.Name)
		}
	}
	if len(nodes) == 0 {
		return
	}
	msg := message{
		says:  fmt.Sprintf("The %s %s has another value on %s, and the plan would set %q", noun, key, words.Count(len(nodes), "target"), value),
		fix:   remedy.Text("use another key, or leave those nodes out. If nothing relies on the old value, remove it first:"),
		paste: []remedy.Phrase{remedy.Kubectl(slices.Concat([]string{noun, "node"}, nodes, []string{key + "-"})...)},
	}
	replaces := remedy.Setting{Option: remedy.Replaces, Value: words.YAML(key)}
	switch {
	case code != checks.TaintConflict:
	case len(nodes) == 1:
		msg.fix = remedy.Format("use another key, or %s to change the value. If nothing relies on the old value, remove it first:", remedy.Set(replaces))
	// Taking the old taint off first would open a whole pool to every pod.
	default:
		msg.fix = remedy.Text("use another key, or leave those nodes out.")
		msg.lead = "To change the value with no moment at which the nodes are open"
		msg.paste = []remedy.Phrase{replaces}
	}
	for _, other := range slices.Sorted(maps.Keys(holders)) {
		msg.detail = append(msg.detail, fmt.Sprintf("%q on %s", other, words.Some(holders[other])))
	}
	found.addGeneral(code, unwaivable, nodes, msg)
}
