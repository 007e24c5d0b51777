package state

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/plan"
	"github.com/taintctl/taintctl/test/plantest"
)

const asking = "steps: [each: {when: {command: [needed]}, steps: [drain, run: {command: [patch]}, untaint]}]"

// toDrain names the nodes that the run has yet to drain.
func toDrain(r *Record, p *plan.Plan) string {
	var nodes []string
	for _, w := range r.RemainingWaves(p) {
		if w.Action.Kind == plan.StepDrain {
			nodes = append(nodes, w.Nodes...)
		}
	}
	return strings.Join(nodes, " ")
}

func TestWhichNodesTheNextRunTakes(t *testing.T) {
	for _, c := range []struct {
		name, steps string
		ended       event.State
		redo        []string
		want        string
	}{
		{"after a partial run", rolling, event.StatePartial, nil, "c"},
		{"one that lost its taint since", rolling, event.StatePartial, []string{"a"}, "a c"},
		{"after a partial run with when", asking, event.StatePartial, nil, "a b c"},
		{"after a failed run", rolling, event.StateRolledBack, nil, "c"},
		{"after a failed run with when", asking, event.StateRolledBack, nil, "a b c"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p, targets := plantest.Parse(t, c.steps), []string{"a", "b", "c"}
			previous, err := New(p, targets, nil, time.Time{})
			if err != nil {
				t.Fatal(err)
			}
			previous.Done = map[string][]string{eachKey(p, 0): {"a", "b"}}
			previous.Skip([]checks.Skip{{Node: "c"}})
			previous.End(c.ended, nil)
			r, err := New(p, targets, previous, time.Time{})
			if err != nil {
				t.Fatal(err)
			}
			r.Redo(c.redo)
			if toDrain(r, p) != c.want {
				t.Errorf("got %q, want %q", toDrain(r, p), c.want)
			}
		})
	}
}

func TestSkippedNodesGetOneMoreTry(t *testing.T) {
	p, r := plantest.Parse(t, rolling), &Record{Targets: []string{"a", "b", "c"}}
	r.Skip([]checks.Skip{{Node: "b"}})
	r.EndWaves(p)
	if !r.RetrySkipped() || toDrain(r, p) != "b" {
		t.Fatalf("the second pass takes %q, want b alone", toDrain(r, p))
	}
	r.Skip([]checks.Skip{{Node: "b"}})
	if r.RetrySkipped() {
		t.Error("a node that is stuck again gets a third pass")
	}
}

func TestARewoundRunStillLeavesOutWhatItLeftOut(t *testing.T) {
	p, r := plantest.Parse(t, asking), &Record{Targets: []string{"a", "b", "c"}, Wave: 7}
	r.PassOver(p, 0, []string{"a"})
	r.Skip([]checks.Skip{{Node: "b"}})
	r.Rewind(p.Name, nil)
	if r.Wave != 0 || toDrain(r, p) != "c" {
		t.Errorf("from wave %d it takes %q, want c alone from the first", r.Wave, toDrain(r, p))
	}
}

func TestANodeWhoseHookHasBegunIsSeenThrough(t *testing.T) {
	r := &Record{Unwell: map[string]string{"unwell": "not Ready"}, Gone: []string{"gone"}, Hooks: []*Hook{
		{Step: 1, Node: "patched", Succeeded: true},
		{Step: 1, Node: "gone"},
		{Step: 0, Node: "failed-earlier"},
		{Step: 0, Node: "well-earlier", Succeeded: true},
	}}
	if got, want := fmt.Sprint(slices.Sorted(slices.Values(r.Committed(1)))), "[failed-earlier patched unwell]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
