package state

import (
	"fmt"
	"testing"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/test/plantest"
)

func TestRetake(t *testing.T) {
	done := map[string][]string{eachKey(plantest.Parse(t, rolling), 0): {"a"}}
	for name, c := range map[string]struct {
		steps      string
		record     Record
		unselected bool
		// want has the nodes that are retaken, whether the run is rewound, and those that then go last or are gone.
		want string
	}{
		"a drain starts over":                      {steps: "steps: [drain]", want: "[a] true [] []"},
		"also if it had seen the node go":          {steps: "steps: [drain]", record: Record{Gone: []string{"a"}}, want: "[a] true [] []"},
		"an each takes it last":                    {steps: rolling, record: Record{Done: done, Hooks: []*Hook{{Node: "a", Exited: true, Succeeded: true}}}, want: "[a] false [a] []"},
		"also after a hook that failed":            {steps: rolling, record: Record{Hooks: []*Hook{{Node: "a"}}}, want: "[a] false [a] []"},
		"not if its own hook may have done it":     {steps: rolling, record: Record{Hooks: []*Hook{{Node: "a", Exited: true}}}, want: "[] false [] [a]"},
		"but if the Node outlasted that hook":      {steps: rolling, record: Record{Gone: []string{"a"}, Hooks: []*Hook{{Node: "a", Exited: true, Succeeded: true, NodeStayed: true}}}, want: "[a] false [a] []"},
		"in its own reboot, it is closed again":    {steps: rolling, record: Record{Hooks: []*Hook{{Node: "a", Exited: true, Reboot: true}}}, want: "[] true [] []"},
		"not if the plan no longer selects it":     {steps: "steps: [drain]", unselected: true, want: "[] false [] [a]"},
		"nor in a plan that replaces its machines": {steps: "steps: [each: {steps: [drain: {evict: all}, run: {command: [destroy], recreate: true}]}]", want: "[] false [] [a]"},
	} {
		old, fresh, other := clustertest.Node("a"), clustertest.Node("a"), clustertest.Node("b")
		old.UID, fresh.UID = "old", "new"
		r, selected := c.record, []string{"a", "b"}
		r.Targets = []string{"a", "b"}
		r.Begin("test", cluster.FromObjects(old, other), clustertest.Now())
		if c.unselected {
			selected = []string{"b"}
		}
		snapshot := cluster.FromObjects(fresh, other)

		retaken, rewind := r.Retake(plantest.Parse(t, c.steps), snapshot, selected)
		r.NoteReplaced(snapshot)

		if got := fmt.Sprint(retaken, rewind, r.LeftOut.SkippedNodes(), r.Gone); got != c.want || len(retaken) > 0 && len(r.DoneNodes())+len(r.Hooks)+r.LeftOut.Stuck() > 0 {
			t.Errorf("%s: got %s with %v done, want %s", name, got, r.DoneNodes(), c.want)
		}
	}
}
