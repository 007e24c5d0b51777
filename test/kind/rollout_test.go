package kind_test

import (
	"strings"
	"testing"
	"time"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestStandardPlanTaintsInOrderAndBreaksNoBudget(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	targets := c.AddNodes(4, h.Labelled("pool=batch"))
	others := c.AddNodes(4)
	slow := h.StartsIn(300 * time.Millisecond)
	c.Deployment("shop/web", 6, h.On("n1", "n1", "n2", "n3", "n4", "n5"), slow)
	c.PDB("shop/web", h.MaxUnavailable("1"))
	c.Deployment("shop/api", 3, h.On("n2", "n2", "n4"), slow)
	c.DaemonSet("kube-system/agent", h.Tolerates("dedicated"))
	plan := reservePool(c.CLI, `
		owner: platform-team
		gates: {soak: 200ms}`+standardSteps)

	seen := c.Observe()
	events := c.Run("rollout", plan, "--yes", "-o", "json").ExpectExit(0).Events()

	h.Equal(t, "order of taints", seen.TaintLog(), []string{
		"n1 +" + batchSoft, "n1 -" + batchSoft,
		"n1 +" + batchHard, "n2 +" + batchHard, "n3 +" + batchHard, "n4 +" + batchHard,
		"n1 +" + batchExec, "n2 +" + batchExec, "n3 +" + batchExec, "n4 +" + batchExec,
	})
	if changes := seen.TaintChanges("n1"); len(changes) < 3 || changes[1].Revision != changes[2].Revision {
		t.Errorf("the hard taint did not replace the soft one in a single write: %v", changes)
	}
	h.Equal(t, "fewest Ready pods of web", seen.LowestReady("shop/web"), 6)
	h.Equal(t, "fewest Ready pods of api", seen.LowestReady("shop/api"), 3)
	h.Equal(t, "fewest Ready pods of the agent", seen.LowestReady("kube-system/agent"), 8)
	departures := seen.Departures()
	h.Equal(t, "pods moved", len(departures), 8)
	for _, d := range departures {
		if d.Newcomer || !d.Evicted || d.Revision > seen.Added(d.Node, batchExec).Revision {
			t.Errorf("a pod must move once, by eviction, before NoExecute: %+v", d)
		}
	}
	c.ExpectNoPodDeletes()
	h.Equal(t, "Ready pods of web and api", len(c.ReadyOn("shop/web"))+len(c.ReadyOn("shop/api")), 9)
	for _, node := range targets {
		if record := c.Node(node).Annotations["taintctl/reserve-batch"]; !strings.Contains(record, "platform-team") {
			t.Errorf("the annotation of %s does not name the owner: %q", node, record)
		}
	}
	for _, node := range others {
		c.ExpectTaints(node)
	}
	for _, event := range events {
		if event.Time.IsZero() || event.Type == "" {
			t.Errorf("an event lacks its time or type: %s", event.Line)
		}
	}
	last := events[len(events)-1]
	h.Equal(t, "last event", last.Type+" "+last.Outcome, "result succeeded")

	c.ForgetRequests()
	c.Run("rollout", plan, "--yes").ExpectExit(0)
	h.Equal(t, "writes to nodes and pods in a second run", c.Requests().Writes().To("nodes", "pods", "pods/eviction"), nil)
}

func TestDrainKeepsOneReplicaReady(t *testing.T) {
	t.Parallel()
	for name, budget := range map[string]string{"without a budget": "", "under a budget that permits an outage": "100%"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			poolOfOne(c)
			c.Deployment("shop/web", 2, h.On("n1"), h.StartsIn(time.Second))
			if budget != "" {
				c.PDB("shop/web", h.MaxUnavailable(budget))
			}

			pods, seen := c.Pods("shop/web"), c.Observe()
			c.Run("rollout", "--yes", reservePool(c.CLI, `
				gates: {soak: 0s}
				steps: [drain: {surge: false}]`)).ExpectExit(0)

			h.Equal(t, "fewest Ready pods", seen.LowestReady("shop/web"), 1)
			evictions := c.Requests().Evictions().Succeeded()
			h.Equal(t, "evictions", len(evictions), 2)
			for _, pod := range pods {
				pinned := evictions.Where(func(r h.Request) bool {
					return r.Name == pod.Name && strings.Contains(r.Body, `"preconditions":{"uid":"`+string(pod.UID))
				})
				h.Equal(t, "evictions pinned to the UID of "+pod.Name, len(pinned), 1)
			}
			if nodes := c.ReadyOn("shop/web"); len(nodes) != 2 || nodes[0] == "n1" {
				t.Errorf("the Ready pods are on %q, want two, off n1", nodes)
			}
			c.ExpectNoPodDeletes()
		})
	}
}

func TestUntidyClusterDoesNotStopARollout(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	c.AddNodes(2, h.Tainted("spare:NoSchedule"))
	c.KillKubelet("n4")
	c.Deployment("shop/forgotten", 1, h.NodeSelector("pool=none"), h.NoWait())
	c.AwaitUnschedulable("shop/forgotten")
	c.Deployment("shop/web", 6, h.On("n1"), h.ReadyOnlyOn("n1"))
	c.PDB("shop/web", h.MaxUnavailable("1"))

	seen := c.Observe()
	// The command gate keeps the soak from starting until the cluster has been disturbed.
	run := c.Start("rollout", "--yes", reservePool(c.CLI, `
		gates: {soak: 3s, pendingGrace: 1s, commands: [{name: disturbed, command: [test, -e, disturbed]}]}
		steps: [drain]`))
	run.Await("as many replacements as maxSurge allows", func() bool { return len(c.Pods("shop/web")) == 8 })
	c.Scale("shop/web", 3)
	c.Deployment("shop/greedy", 1, h.Requests("cpu=1000"), h.NoWait())
	c.KillKubelet("n5")
	c.AwaitUnschedulable("shop/greedy")
	c.File("disturbed", "")
	c.Eventually("the run to end", func() bool {
		c.LetStart("shop/web")
		return run.Exited()
	})
	run.Wait().ExpectExit(0)

	c.ExpectTaints("n1", batchHard)
	h.Equal(t, "pods on n1", len(c.PodsOn("n1")), 0)
	h.Equal(t, "Ready pods of web", len(c.ReadyOn("shop/web")), 3)
	if lowest := seen.LowestReady("shop/web"); lowest < 2 {
		t.Errorf("web fell to %d Ready pods; its budget keeps 2 of 3", lowest)
	}
}

func TestTimedTolerationEndsInAnEviction(t *testing.T) {
	t.Parallel()
	const tolerated = 5 * time.Second
	c := h.New(t)
	poolOfOne(c)
	c.Deployment("shop/session", 2, h.On("n1", "n2"), h.ToleratesFor(batchExec, tolerated))
	c.PDB("shop/session", h.MaxUnavailable("1"))
	plan := reservePool(c.CLI, `
		gates: {soak: 0s}
		steps:
		  - drain: {effect: NoExecute}`)
	c.Check(plan).Expect("warning", "timed-toleration", "shop/session")

	seen := c.Observe()
	c.Run("rollout", plan, "--yes").ExpectExit(0)

	departures, evictions := seen.Departures("shop/session"), c.Requests().Evictions()
	if len(departures) != 1 || !departures[0].Evicted || len(evictions) == 0 {
		t.Fatalf("want one pod to leave, by eviction; got %+v", departures)
	}
	// Both times are the API server's, so a slow watch cannot shorten the span.
	if stayed := evictions[0].Time.Sub(c.Requests().Writes().To("nodes")[0].Time); stayed < tolerated {
		t.Errorf("the pod was evicted after %s, want at least %s", stayed, tolerated)
	}
	if seen.Added("n1", batchExec).Revision < departures[0].Revision {
		t.Error("NoExecute was written before the pod had left")
	}
	c.ExpectNoPodDeletes()
}
