package state

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/plan"
	"github.com/taintctl/taintctl/test/plantest"
)

const rolling = "steps: [each: {batch: 2, steps: [drain, run: {command: [patch]}, untaint]}]"

func TestRemainingWaves(t *testing.T) {
	p := plantest.Parse(t, rolling)
	key := eachKey(p, 0)
	for name, c := range map[string]struct {
		record Record
		want   string
	}{
		"a new run":               {Record{}, "drain[a b] run[a b] untaint[a b] drain[c] run[c] untaint[c]"},
		"after a failed attempt":  {Record{Done: map[string][]string{key: {"a", "c"}}}, "drain[b] run[b] untaint[b]"},
		"a node is gone":          {Record{Wave: 3, Gone: []string{"c"}}, ""},
		"in the midst of a batch": {Record{Wave: 2, Batch: &batch{Nodes: []string{"a", "b"}}}, "untaint[a b] drain[c] run[c] untaint[c]"},
		"in a batch that shrank": {
			Record{Wave: 2, Batch: &batch{Nodes: []string{"b"}, Rest: []string{"a"}}, Gone: []string{"c"}},
			"untaint[b] drain[a] run[a] untaint[a]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.record.Targets = []string{"a", "b", "c"}
			var got []string
			for _, w := range c.record.RemainingWaves(p) {
				got = append(got, fmt.Sprint(w.Action.Kind, w.Nodes))
			}
			if got := strings.ReplaceAll(strings.Join(got, " "), " [", "["); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestDoneNodesOutliveAnEditUnlessItChangesTheHook(t *testing.T) {
	key := eachKey(plantest.Parse(t, rolling), 0)
	if edited := plantest.Parse(t, "steps: [precheck, each: {steps: [drain: {timeout: 1h}, run: {command: [patch]}, untaint]}]"); eachKey(edited, 1) != key {
		t.Error("a longer timeout would patch the done nodes again")
	}
	if other := plantest.Parse(t, strings.Replace(rolling, "patch", "upgrade", 1)); eachKey(other, 0) == key {
		t.Error("another command would skip nodes that it never ran on")
	}
}

func TestABatchThatIsCutShortGoesRoundAgain(t *testing.T) {
	p, r := plantest.Parse(t, rolling), &Record{Targets: []string{"a", "b", "c"}}
	oneAtATime := func(nodes []string) ([]string, error) { return nodes[:1], nil }
	var got []string
	for waves := p.Waves(r.Targets); r.Wave < len(waves); {
		w, err := r.EnterWave(p, waves[r.Wave], oneAtATime)
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, fmt.Sprint(w.Action.Kind, w.Nodes, w.Upcoming))
		if w.Action.Kind == plan.StepUntaint {
			r.BeginUntaint(nil)
		}
		r.FinishWave(p, w)
	}
	want := "drain[a] [b c], run[a] [], untaint[a] [], drain[b] [c], run[b] [], untaint[b] [], drain[c] [], run[c] [], untaint[c] []"
	if got := strings.Join(got, ", "); got != want || fmt.Sprint(r.DoneNodes()) != "[a b c]" || r.Batch != nil {
		t.Errorf("got %s, with %v done", got, r.DoneNodes())
	}
}

func TestARunResumesThoughTheLoaderWouldRefuseItsStoredPlan(t *testing.T) {
	p := plantest.Parse(t, rolling)
	p.Name = "No longer a valid name"
	r, err := New(p, []string{"a"}, nil, time.Now())
	if _, refused := plan.Parse("stored", r.PlanJSON); err != nil || refused == nil {
		t.Fatalf("storing gave %v, and loading %v", err, refused)
	}
	if _, ok := r.TakeUp(p, false); !ok {
		t.Error("the record is not known as a run of its own plan")
	}
	p.Steps[0].Steps[0].Cordon = true
	if _, ok := r.TakeUp(p, false); ok {
		t.Error("the record is taken for a run of a changed plan")
	}
}

func TestStartHooksKeepsWhatIsDoneAndCanBeCancelled(t *testing.T) {
	r := &Record{Run: "run", Hooks: []*Hook{{Node: "done", Exited: true, Succeeded: true}, {Node: "rebooting", BootID: "old", Exited: true}, {Node: "failed", BootID: "old"}}}
	open, cancel := r.StartHooks(plan.Wave{Nodes: []string{"done", "rebooting", "failed", "new"}}, func(name string) *corev1.Node {
		node := clustertest.Node(name)
		node.Status.NodeInfo.BootID = "now"
		return node
	})
	var got []string
	for _, h := range open {
		got = append(got, fmt.Sprint(h.Node, " ", h.BootID, " ", h.Exited))
	}
	if want := "rebooting old true, failed now false, new now false"; strings.Join(got, ", ") != want || len(r.Hooks) != 4 || r.LastChange != "run" {
		t.Errorf("got %q of %d hooks, want %q of 4", got, len(r.Hooks), want)
	}
	cancel()
	if fmt.Sprint(r.UnfinishedHooks()) != "[rebooting failed]" || r.Hooks[2].BootID != "old" {
		t.Errorf("after cancelling, %v are unfinished", r.UnfinishedHooks())
	}
}

func TestADestroyingHookNotesTheTaintsOfItsWholeBatch(t *testing.T) {
	nodes := map[string]*corev1.Node{"n1": clustertest.Node("n1 +gpu:NoSchedule"), "n2": clustertest.Node("n2 +dedicated:NoSchedule")}
	wave := plan.Wave{Action: plan.Step{Recreate: true}, Nodes: []string{"n1", "n2", "gone"}}

	open, _ := new(Record).StartHooks(wave, func(name string) *corev1.Node { return nodes[name] })

	if len(open) != 2 {
		t.Fatalf("%d hooks have started, want 2", len(open))
	}
	for _, h := range open {
		if got := fmt.Sprint(h.Taints); got != "[dedicated gpu]" {
			t.Errorf("the hook of %s has noted %s", h.Node, got)
		}
	}
}

func TestTheRunAfterAFailedOneHidesNoNodeFromAWhen(t *testing.T) {
	const always, asking = "each: {steps: [drain, untaint]}", "each: {when: {command: [due]}, steps: [drain, untaint]}"
	for name, c := range map[string]struct{ steps, skippedByFirst, skippedBySecond string }{
		"no when":              {always + ", " + always, "[n1 n1]", "[n1]"},
		"a when in the first":  {asking + ", " + always, "[]", "[]"},
		"a when in the second": {always + ", " + asking, "[n1]", "[]"},
	} {
		t.Run(name, func(t *testing.T) {
			p := plantest.Parse(t, "steps: ["+c.steps+"]")
			failed := &Record{Done: map[string][]string{eachKey(p, 0): {"n1"}, eachKey(p, 1): {"n1"}}}

			next := &Record{Done: failed.doneUnder(p)}

			if first, second := fmt.Sprint(next.skipped(p, 0)), fmt.Sprint(next.skipped(p, 1)); first != c.skippedByFirst || second != c.skippedBySecond {
				t.Errorf("the steps skip %s and %s, want %s and %s", first, second, c.skippedByFirst, c.skippedBySecond)
			}
		})
	}
}
