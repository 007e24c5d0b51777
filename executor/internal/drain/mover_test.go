package drain

import (
	"context"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/wait"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/plan"
)

func TestEveryMethodByWhichAPodLeavesHasAMover(t *testing.T) {
	s := newScene(t, "", app{On: "n1"})
	for _, method := range move.Methods() {
		mover := allMovers("test", "run")[method.Name]
		if (mover != nil) != method.Leaves {
			t.Errorf("%s: Leaves is %t, and having a mover is %t", method.Name, method.Leaves, mover != nil)
		}
		if mover != nil && (mover.request(candidate{task: s.pods.present[0]}, s.snapshot) != nil) != method.Asks() {
			t.Errorf("%s: Asks is %t, and its mover does otherwise", method.Name, method.Asks())
		}
	}
}

// migrationRow and migration are all that a made-up method takes: its row of the table, and what would be its file.
func migrationRow() move.Method {
	return move.Method{
		Name: "migrate", Leaves: true, Stops: true,
		Rights:  []rbacv1.PolicyRule{{APIGroups: []string{"example.com"}, Resources: []string{"migrations"}, Verbs: []string{"create"}}},
		Offered: func(plan.Step) bool { return true },
		Obstacle: func(_ *cluster.Snapshot, m move.Move, _ move.Refusals) move.Obstacle {
			if m.Workload.Kind != "Machine" {
				return "it is no virtual machine"
			}
			return move.NoObstacle
		},
	}
}

type migration struct{}

func (migration) wait(t *task) (event.Wait, bool) {
	return wait.For(event.ReasonReplacement, "%s to migrate", t.pod().Name), t.phase == granted
}

func (migration) request(candidate, *cluster.Snapshot) request {
	return func(context.Context, Clients) error { return nil }
}

func TestANewMethodTakesOneRowAndOneFile(t *testing.T) {
	const closed = "n1 cpu:8 +dedicated=batch:NoSchedule"
	machines := app{Kind: "Machine", Name: "vm", On: "n1 n1", CPU: "2", Budgets: []string{"min 2"}}
	for name, c := range map[string]struct {
		// change alters the row's traits.
		change     func(*move.Method)
		other      string
		apps       []app
		sent       bool
		due, waits string
	}{
		"it takes the pods that it suits, and no budget or pace holds them": {apps: []app{machines}, due: "vm-0 vm-1"},
		"other pods are still evicted":                                      {apps: []app{{On: "n1 n1"}}, due: "web-0", waits: "is its last"},
		"its own wait is shown":                                             {apps: []app{machines}, sent: true, waits: "vm-0 to migrate"},
		"a pod with no room stays":                                          {other: " cpu:1", apps: []app{machines}, waits: "room for pod shop/vm-0"},
		"unless it needs no node":                                           {change: func(m *move.Method) { m.Stops = false }, other: " cpu:1", apps: []app{machines}, due: "vm-0 vm-1"},
		"a budget holds it if its row says so":                              {change: func(m *move.Method) { m.UsesBudget = true }, apps: []app{machines}, waits: "0 allowed"},
		"and so does the pace":                                              {change: func(m *move.Method) { m.Paced = true }, apps: []app{machines}, due: "vm-0", waits: "is its last"},
	} {
		t.Run(name, func(t *testing.T) {
			row := migrationRow()
			if c.change != nil {
				c.change(&row)
			}
			s := newSceneOn(t, []string{closed, "n2" + c.other}, "")
			s.pods.rules.Methods = slices.Insert(move.Methods(), 0, row)
			s.pods.movers[row.Name] = migration{}
			s.show(c.apps...)
			if c.sent {
				_ = s.send(nil)
			}

			next := choose(s.pods, s.snapshot, outside{}, s.now)

			expectDecision(t, next, c.due, c.waits)
			if rights := move.Rights(s.pods.rules.Methods, s.pods.rules.Plan); !slices.ContainsFunc(rights, func(r rbacv1.PolicyRule) bool { return r.Resources[0] == "migrations" }) {
				t.Errorf("the plan's rights lack those of the method: %v", rights)
			}
		})
	}
}

// expectDecision takes the names of the pods that are due, and part of what one of the others waits for.
func expectDecision(t *testing.T, next decision, due, waits string) {
	t.Helper()
	var names []string
	for _, c := range next.due {
		names = append(names, c.task.pod().Name)
	}
	if got := strings.Join(names, " "); got != due {
		t.Errorf("due: %q, want %q; waits: %v", got, due, next.waits)
	}
	expectWait(t, next, waits)
}

func expectWait(t *testing.T, next decision, waits string) {
	t.Helper()
	if waits != "" && !slices.ContainsFunc(next.waits, func(w event.Wait) bool { return strings.Contains(w.Message, waits) }) {
		t.Errorf("no wait says %q: %v", waits, next.waits)
	}
}
