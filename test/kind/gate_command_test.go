package kind_test

import (
	"slices"
	"testing"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// gatedPlan taints n1 and then n2 under the gates.
func gatedPlan(c *h.Cluster, gates string) string {
	return c.Plan("name: gated\ntaint: maintenance\nnodes: {names: [n1, n2]}\nsteps: [taint: {effect: NoSchedule, batch: 1}]\ngates: {" + gates + "}")
}

func TestACommandGateHoldsTheNextWaveUntilItIsClean(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Script("smoke.sh", "echo ran >>smoke.log\nif [ -e broken ]; then echo 'checkout answers 503'; exit 1; fi")
	broken, plan := c.File("broken", ""), gatedPlan(c, "soak: 0s, commands: [{name: smoke, command: [./smoke.sh]}]")

	c.Run("check", plan).ExpectExit(0).ExpectOutput("./smoke.sh")
	h.Equal(t, "what check ran", wordsIn(t, c.Path("smoke.log")), nil)

	run := c.Start("rollout", plan, "--yes", "-o", "json")
	run.AwaitEvent("waiting", "smoke")
	c.ExpectTaints("n2")
	removeFile(t, broken)
	run.Wait().ExpectExit(0)
	c.ExpectTaints("n2", maintenanceTaint)
}

func TestACommandGateIsReadThroughoutTheSoak(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Script("smoke.sh", "test ! -e broken")
	found := c.NodeStates()

	run := c.Start("rollout", gatedPlan(c, "soak: 10m, timeout: 5s, commands: [{name: smoke, command: [./smoke.sh]}]"), "--yes", "-o", "json")
	run.AwaitEvent("waiting", `"soak"`)
	c.File("broken", "")
	run.Wait().ExpectExit(4)

	c.ExpectNodeStates(found)
}

func TestACommandGateThatStaysDirtyRollsBack(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ script, quoted string }{
		"it fails": {"echo 'checkout answers 503'; exit 1", "checkout answers 503"},
		"it hangs": {"while [ -e smoke.sh ]; do sleep 0.1; done", "smoke"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			c.AddNodes(3)
			c.Script("smoke.sh", test.script)
			found, seen := c.NodeStates(), c.Observe()

			run := c.Start("rollout", gatedPlan(c, "soak: 0s, timeout: 3s, commands: [{name: smoke, command: [./smoke.sh]}]"), "--yes", "-o", "json")
			run.AwaitEvent("result", "smoke", test.quoted)
			run.Wait().ExpectExit(4)

			h.Equal(t, "n2 was tainted", slices.Contains(seen.TaintLog(), "n2 +"+maintenanceTaint), false)
			c.ExpectNodeStates(found)
		})
	}
}
