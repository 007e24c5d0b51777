package drain

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/taintctl/taintctl/internal/cluster"
)

func TestScaleUp(t *testing.T) {
	nodes := []string{"n1 cpu:32 +dedicated=batch:NoSchedule", "n2 cpu:1", "new"}
	small, web := app{Name: "small", On: "n1", CPU: "1"}, app{On: "n1", CPU: "3"}
	full := app{Name: "full", On: "new", CPU: "4"}
	placeholder := func(on string, uid types.UID) app {
		return app{Kind: "Pod", Name: "placeholder", On: on, CPU: "3", Labels: map[string]string{cluster.PlaceholderOf: "test", cluster.PlaceholderFor: string(uid)}}
	}
	for name, c := range map[string]struct {
		apps []app
		then func(*scene)
		// want counts the placeholders to make and to delete, and names the pods to evict and the nodes to protect.
		want string
	}{
		"it asks for just what is missing, and evicts nothing": {apps: []app{small, web, full}, want: "1 0 [] []"},
		"nor while the placeholder has no node":                {apps: []app{small, web, full, placeholder("-", "web-0")}, want: "0 0 [] []"},
		"then the placeholder makes way":                       {apps: []app{small, web, placeholder("new", "web-0")}, want: "0 1 [small-0] [new]"},
		"and the pod goes":                                     {apps: []app{web}, want: "0 0 [web-0] []"},
		"a pod that its budget holds keeps its placeholder":    {apps: []app{{On: "n1", CPU: "3", Budgets: []string{"max 0"}}, placeholder("new", "web-0")}, want: "0 0 [] []"},
		"that of a pod which has gone is removed":              {apps: []app{placeholder("new", "web-0")}, want: "0 1 [] []"},
		"none is made while a replacement has no node": {
			apps: []app{small}, then: func(s *scene) { _ = s.send(nil); s.show(small, web, full) }, want: "0 0 [] []",
		},
		"a pod gets only so many": {
			apps: []app{web, full}, then: func(s *scene) { s.pods.memory.scaling.asked = map[types.UID]int{"web-0": mostAsked} }, want: "0 0 [] []",
		},
	} {
		s := newSceneOn(t, nodes, "steps: [drain: {scaleUp: true}]", c.apps...)
		if c.then != nil {
			c.then(s)
		}
		next := choose(s.pods, s.snapshot, outside{}, s.now)
		var due []string
		for _, m := range next.due {
			due = append(due, m.task.pod().Name)
		}
		if got := fmt.Sprint(len(next.create), len(next.remove), due, next.memory.scaling.protected); got != c.want {
			t.Errorf("%s: got %s, want %s; waits: %v", name, got, c.want, next.waits)
		}
	}
}
