package rollback

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/mark"
	"github.com/taintctl/taintctl/internal/nodeedit"
	"github.com/taintctl/taintctl/test/plantest"
)

// closure lists the node's taints, its cordon and whether it has a mark.
func closure(node *corev1.Node) string {
	var words []string
	for _, taint := range node.Spec.Taints {
		words = append(words, taint.ToString())
	}
	slices.Sort(words)
	if node.Spec.Unschedulable {
		words = append(words, "cordon")
	}
	if len(mark.Plans(node)) > 0 {
		words = append(words, "mark")
	}
	return strings.Join(words, " ")
}

func TestWhatARollbackReverts(t *testing.T) {
	const soft, hard, noExecute = "dedicated=batch:PreferNoSchedule", "dedicated=batch:NoSchedule", "dedicated=batch:NoExecute"
	loseMark := func(node *corev1.Node) { node.Annotations = nil }
	for name, c := range map[string]struct {
		// before is the node as the run found it, and meanwhile what another writer does to it after the run's steps.
		before, steps      string
		meanwhile          func(*corev1.Node)
		keepClosed, recall bool
		want               string
		weakened           bool
	}{
		"its taint":                              {steps: "taint: {effect: NoSchedule}"},
		"its cordon and NoExecute":               {steps: "drain: {cordon: true, effect: NoExecute}"},
		"not a cordon that was there":            {before: "cordoned", steps: "drain: {cordon: true}", want: "cordon"},
		"nor a taint":                            {before: "+" + hard, steps: "drain", want: hard},
		"a soft taint that made way is back":     {before: "+" + soft, steps: "drain", want: soft},
		"a taint that it removed is back":        {before: "+" + hard, steps: "untaint: {adopt: true}", want: hard},
		"NoExecute comes back as NoSchedule":     {before: "+" + noExecute, steps: "untaint: {adopt: true}", want: hard, weakened: true},
		"not a value that another has set since": {steps: "drain", meanwhile: func(n *corev1.Node) { n.Spec.Taints[0].Value = "gpu" }, want: "dedicated=gpu:NoSchedule"},
		"a node that stays closed loses only NoExecute": {
			steps: "drain: {cordon: true, effect: NoExecute}", keepClosed: true, want: hard + " cordon mark",
		},
		"and the run's PreferNoSchedule":        {steps: "taint: {effect: PreferNoSchedule}", keepClosed: true},
		"with no mark, nothing":                 {steps: "drain", meanwhile: loseMark, want: hard},
		"unless the run recalls the one it had": {steps: "drain", meanwhile: loseMark, recall: true},
	} {
		t.Run(name, func(t *testing.T) {
			p, run := plantest.Parse(t, "steps: ["+c.steps+"]"), mark.Run{ID: "run"}
			node, _, err := nodeedit.Edits{Plan: p}.Play(clustertest.Node("n1 "+c.before), p.Waves([]string{"n1"}), run)
			if err != nil {
				t.Fatal(err)
			}
			undo := Revert{keepClosed: c.keepClosed}
			if c.recall {
				undo.recalled, _ = mark.Read(node, p.Name)
			}
			if c.meanwhile != nil {
				c.meanwhile(node)
			}

			// The second time stands for a retry after a lost reply.
			for range 2 {
				edited, err := nodeedit.Edit(undo.Edit).Apply(node, p.Name, run)
				if err != nil {
					t.Fatal(err)
				}
				node = edited.Node
				if got := closure(node); got != c.want || (undo.Weakened() != "") != c.weakened {
					t.Errorf("the node has %q, want %q; weakened: %q", got, c.want, undo.Weakened())
				}
			}
		})
	}
}

func TestWhichNodesARollbackKeepsClosed(t *testing.T) {
	unwell := map[string]string{"n1": "it is not Ready"}
	for name, c := range map[string]struct {
		record state.Record
		// why is part of the reason, or empty if n1 is opened.
		why string
	}{
		"none with no hook":          {},
		"none whose hook succeeded":  {record: state.Record{Hooks: []*state.Hook{{Node: "n1", Exited: true, Succeeded: true}}}},
		"one whose command failed":   {state.Record{Hooks: []*state.Hook{{Node: "n1"}}}, "its hook did not succeed"},
		"one that is not back yet":   {state.Record{Hooks: []*state.Hook{{Node: "n1", Exited: true}}}, "not yet seen to be back"},
		"one that is unwell":         {state.Record{Unwell: unwell}, "it is not Ready"},
		"none that has been deleted": {record: state.Record{Hooks: []*state.Hook{{Node: "n1"}}, Unwell: unwell, Gone: []string{"n1"}}},
	} {
		closed := staysClosed(&c.record)
		switch {
		case c.why == "" && len(closed) > 0:
			t.Errorf("%s: %v stay closed", name, closed)
		case c.why != "" && (fmt.Sprint(closed) != "[n1]" || !strings.Contains(whyClosed(&c.record, "n1"), c.why)):
			t.Errorf("%s: %v stay closed, because %s", name, closed, whyClosed(&c.record, "n1"))
		}
	}
}
