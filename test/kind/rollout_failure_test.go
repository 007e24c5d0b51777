package kind_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// longSoak outlasts any test, so a run that ends was ended by what the test did.
const longSoak = `
	gates: {soak: 1h, pendingGrace: 1s}`

func awaitTaint(c *h.Cluster, run *h.Process, node, taint string) {
	run.Await(node+" to be tainted "+taint, func() bool { return slices.Contains(c.Taints(node), taint) })
}

func TestReplacementThatNeverBecomesReadyRollsBack(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfTwo(c)
	c.Deployment("shop/web", 2, h.On("n1", "n2"), h.ReadyOnlyOn("n1", "n2"))
	before := c.NodeStates()

	seen := c.Observe()
	result := c.Run("rollout", "--yes", "-o", "json", reservePool(c.CLI, `
		gates: {soak: 0s, timeout: 5s}
		steps:
		  - drain: {timeout: 5s, surge: false}`)).ExpectExit(4)

	events := result.Events()
	last := events[len(events)-1]
	h.Equal(t, "outcome", last.Outcome, "rolled-back")
	if !strings.Contains(last.Line, "shop/web") {
		t.Errorf("the result does not name the workload: %s", last.Line)
	}
	if slices.Contains(seen.TaintLog("n2"), "n2 +"+batchHard) {
		t.Error("the rollout went on to n2")
	}
	h.Equal(t, "pods moved", len(seen.Departures()), 1)
	h.Equal(t, "fewest Ready pods", seen.LowestReady("shop/web"), 1)
	c.ExpectNodeStates(before)
}

func TestPodStrandedDuringASoakRollsBack(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	before := c.NodeStates()

	run := c.Start("rollout", "--yes", reservePool(c.CLI, longSoak+`
		steps:
		  - taint: {effect: NoSchedule}`))
	awaitTaint(c, run, "n1", batchHard)
	c.Deployment("etl/nightly", 1, h.NodeSelector("pool=batch"), h.NoWait())
	result := run.Wait().ExpectExit(4)

	result.ExpectOutput("etl/nightly", "dedicated=batch", "untolerated taint")
	// The rollback waits for the pod, so it has its node by now.
	h.Equal(t, "node of the stranded pod", c.Pods("etl/nightly")[0].Spec.NodeName, "n1")
	c.AwaitReady("etl/nightly", 1)
	c.ExpectNodeStates(before)
}

func TestRollbackLeavesAnotherWritersCordonAndTaint(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1, h.Labelled("pool=batch", "tier=web"), h.Cordoned(), h.Tainted("disk=failing:NoSchedule"))
	c.AddNodes(1, h.Labelled("pool=batch"))
	c.AddNodes(1)
	before := c.NodeStates()

	seen := c.Observe()
	run := c.Start("rollout", "--yes", reservePool(c.CLI, longSoak+`
		labels: {dedicated: batch, tier: web}
		steps:
		  - drain: {effect: NoExecute, evict: all, batch: 2}`))
	awaitTaint(c, run, "n1", batchExec)
	awaitTaint(c, run, "n2", batchExec)
	h.Equal(t, "n2 is cordoned by the drain", c.Node("n2").Spec.Unschedulable, true)
	c.Deployment("etl/nightly", 1, h.NodeSelector("pool=batch"), h.NoWait())
	run.Wait().ExpectExit(4)

	c.ExpectNodeStates(before)
	seen.Replay(func(s h.State) {
		if n1 := s.Nodes["n1"]; !n1.Spec.Unschedulable || !slices.Contains(h.TaintsOf(n1), "disk=failing:NoSchedule") {
			t.Errorf("at revision %d, n1 lacked the other writer's cordon or taint", s.Revision)
		}
	})
}

func TestSecondRunRollsBackOnlyTheNodesThatJoined(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfTwo(c)
	// Only a wave that changes something runs the gates, and the gate is the test's to fail.
	plan := reservePool(c.CLI, `
		gates:
		  soak: 0s
		  timeout: 3s
		  commands: [{name: switch, command: [test, "!", -e, `+c.Path("broken")+`]}]
		steps:
		  - taint: {effect: NoSchedule}`)
	c.Run("rollout", plan, "--yes").ExpectExit(0)
	c.AddNodes(2, h.Labelled("pool=batch"))
	before := c.NodeStates()

	c.ForgetRequests()
	seen := c.Observe()
	c.File("broken", "")
	c.Run("rollout", plan, "--yes").ExpectExit(4)

	c.ExpectNodeStates(before)
	c.ExpectTaints("n1", batchHard)
	for _, node := range []string{"n4", "n5"} {
		h.Equal(t, "taints of "+node, seen.TaintLog(node), []string{node + " +" + batchHard, node + " -" + batchHard})
	}
	written := c.Requests().Writes().To("nodes").Names()
	slices.Sort(written)
	h.Equal(t, "nodes written", slices.Compact(written), []string{"n4", "n5"})
}

func TestSignalRollsBack(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			poolOfTwo(c)
			c.Deployment("shop/web", 2, h.On("n1", "n2"))
			before := c.NodeStates()

			seen := c.Observe()
			run := c.Start("rollout", "--yes", reservePool(c.CLI, longSoak+`
				steps:
				  - drain: {effect: NoExecute}`))
			awaitTaint(c, run, "n1", batchExec)
			run.Signal(signal)
			run.Wait().ExpectExit(4)

			c.ExpectNodeStates(before)
			h.Equal(t, "pods moved, which stay where they went", len(seen.Departures("shop/web")), 1)
			c.ExpectNoPodDeletes()
		})
	}
}
