package drain

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/comeback"
)

// admitWithCPU has a dry run show that admission raises the request of the pod's replacement.
func (s *scene) admitWithCPU(pod, cpu string) {
	draft, _ := s.snapshot.DraftOf(s.snapshot.Pod("shop", pod))
	made := &comeback.Made{Additions: cluster.Additions{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}}}
	s.pods.rules.Evidence.DryRuns = map[cluster.TemplateID]comeback.DryRun{draft.Template: {Verdict: comeback.Admitted, Made: made}}
}

func TestRoom(t *testing.T) {
	const closed = "n1 cpu:32 +dedicated=batch:NoSchedule"
	twoHoles := []string{closed, "n2 cpu:6", "n3 cpu:3"}
	small, large := app{Name: "a-small", On: "n1", CPU: "2"}, app{Name: "large", On: "n1", CPU: "5"}
	on := func(a app, nodes string) app { a.On = nodes; return a }
	held := large
	held.Budgets = []string{"min 1"}
	for name, c := range map[string]struct {
		plan  string
		nodes []string
		apps  []app
		then  func(*scene)
		// due names the pods to move now, waits is part of what the others wait for, and steer names the nodes to taint.
		due, waits, steer string
	}{
		"the hardest goes first, alone": {nodes: twoHoles, apps: []app{small, large}, due: "large-0", waits: "the replacement of pod shop/large-0 to get a node"},
		"with room to spare, all go":    {nodes: []string{closed, "n2 cpu:16"}, apps: []app{small, large}, due: "large-0 a-small-0"},
		"but not if admission makes one larger": {
			nodes: twoHoles, apps: []app{small, {Name: "large", On: "n1", CPU: "1"}}, then: func(s *scene) { s.admitWithCPU("large-0", "5") },
			due: "large-0", waits: "the replacement of pod shop/large-0 to get a node",
		},
		"the next waits for it to be made": {nodes: twoHoles, apps: []app{small, large}, then: func(s *scene) { _ = s.send(nil) }, waits: "shop/large-0 to get a node"},
		"and goes once it has a node": {
			nodes: twoHoles, apps: []app{small, large}, due: "a-small-0", then: func(s *scene) { _ = s.send(nil); s.show(small, on(large, "n1! n2*")) },
		},
		"a replacement that is never made is given up": {
			nodes: twoHoles, apps: []app{small, large}, due: "a-small-0",
			then: func(s *scene) { _ = s.send(nil); s.show(small); _ = s.send(nil); s.after(replacedWithin) },
		},
		"a refused eviction keeps no pod waiting for its replacement": {
			nodes: twoHoles, apps: []app{small, large}, then: func(s *scene) { _ = s.send(budgetRefusal()) }, waits: "shop/large-0 to go first",
		},
		"room is kept for a pod that a budget holds": {nodes: twoHoles, apps: []app{small, held}, waits: "pod shop/a-small-0 could take its room"},
		"for half the timeout": {
			plan: "steps: [drain: {timeout: 4s, surge: false}]", nodes: twoHoles, apps: []app{small, held}, then: func(s *scene) { s.after(2 * time.Second) }, due: "a-small-0",
		},
		"with steer, the other need not wait": {plan: "steps: [drain: {steer: true, surge: false}]", nodes: twoHoles, apps: []app{small, held}, due: "a-small-0", steer: "n2"},
		"the taint stays until it has landed": {
			plan: "steps: [drain: {steer: true, surge: false}]", nodes: twoHoles, apps: []app{small, held}, then: func(s *scene) { _ = s.send(nil) }, steer: "n2",
		},
		"and no longer": {
			plan: "steps: [drain: {steer: true, surge: false}]", nodes: twoHoles, apps: []app{small, held}, then: func(s *scene) { _ = s.send(nil); s.show(on(small, "n1! n3*"), held) },
		},
		"pods of one size go together": {
			plan: jobsGoAtOnce, nodes: []string{closed, "n2 cpu:2", "n3 cpu:2"}, apps: []app{{Kind: "Job", On: "n1 n1 n1 n1", CPU: "1"}}, due: "web-0 web-1 web-2 web-3",
		},
		"a terminating pod's room is not free yet": {nodes: []string{closed, "n2 cpu:6"}, apps: []app{large, {Name: "old", On: "n2!", CPU: "2"}}, waits: "too little cpu left"},
		"a StatefulSet's pod that was stopping already goes first": {
			nodes: twoHoles, apps: []app{small, {Kind: "StatefulSet", Name: "db", On: "n1!", CPU: "5"}}, waits: "the replacement of pod shop/db-0",
		},
		"so does one that another run has evicted": {
			nodes: append([]string{"other cpu:8 cordoned"}, twoHoles...), apps: []app{small, {Kind: "StatefulSet", Name: "db", On: "other!", CPU: "5"}}, waits: "the replacement of pod shop/db-0",
		},
		"in an each, a pod waits for the one that it must run beside": {
			plan: "steps: [each: {steps: [drain, untaint]}]", nodes: twoHoles, due: "a-small-0", waits: "pod affinity",
			apps: []app{small, {On: "n1", Spec: "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
				"[{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: a-small}}}]}}"}},
		},
		"a pod is kept off another operating system": {nodes: []string{closed, "n2", "n3 kubernetes.io/os=windows"}, apps: []app{small}, due: "a-small-0", steer: "n3"},
		"a pod with no room stays":                   {nodes: []string{closed, "n2 cpu:6"}, apps: []app{large, {Name: "other", On: "n2", CPU: "2"}}, waits: "1 node has too little cpu left"},
		"unless that is waived":                      {plan: "allow: [{finding: no-capacity}]\nsteps: [drain]", nodes: []string{closed, "n2"}, apps: []app{large}, due: "large-0"},
		"or it waits for its node":                   {plan: "steps: [each: {steps: [drain: {surge: false}, untaint]}]", nodes: []string{closed, "n2"}, apps: []app{large}, due: "large-0"},
		"a pod with no owner needs none":             {nodes: []string{closed}, apps: []app{{Kind: "Pod", On: "n1"}}, due: "web"},
		"to taints the other nodes":                  {plan: "steps: [drain: {to: pool=new}]", nodes: []string{closed, "n2 pool=new", "n3", "n4"}, apps: []app{small}, due: "a-small-0", steer: "n3 n4"},
		"and room elsewhere does not count": {
			plan: "steps: [drain: {to: pool=new}]", nodes: []string{closed, "n2 pool=new cpu:1", "n3"}, apps: []app{small}, waits: "too little cpu", steer: "n3",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSceneOn(t, c.nodes, c.plan, c.apps...)
			if c.then != nil {
				c.then(s)
			}
			next := choose(s.pods, s.snapshot, outside{}, s.now)
			expectDecision(t, next, c.due, c.waits)
			if steer := strings.Join(next.memory.room.steering(next.due), " "); steer != c.steer {
				t.Errorf("steering on %q, want %q", steer, c.steer)
			}
		})
	}
}
