package kind_test

import (
	"slices"
	"strings"
	"testing"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestUntaintRemovesAnotherWritersTaintOnlyWithAdopt(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1, h.Tainted("maintenance:NoSchedule", "theirs:NoSchedule"), h.Cordoned())
	c.AddNodes(1)
	found := c.NodeStates()

	c.Run("rollout", planForN1(c, "untaint"), "--yes").ExpectExit(0)
	c.ExpectNodeStates(found)

	c.Run("rollout", planForN1(c, "untaint: {adopt: true}"), "--yes").ExpectExit(0)
	c.ExpectTaints("n1", "theirs:NoSchedule")
	h.Equal(t, "n1 is cordoned", c.Node("n1").Spec.Unschedulable, true)

	c.Run("rollback", "patch", "--yes").ExpectExit(0)
	c.ExpectNodeStates(found)
}

func TestAnAdoptedNoExecuteTaintComesBackAsNoSchedule(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1, h.Tainted("maintenance:NoExecute"))
	c.AddNodes(1)

	run := c.Start("rollout", planForN1(c, "{untaint: {adopt: true}}, pause"), "--yes", "-o", "json")
	run.AwaitEvent("pause", "holding")
	c.Deployment("shop/web", 1, h.On("n1"))
	c.Run("abort", "patch").ExpectExit(0)
	run.Wait().ExpectExit(5)
	run.AwaitEvent("result", "NoExecute", "NoSchedule")

	c.ExpectTaints("n1", maintenanceTaint)
	h.Equal(t, "the node of the pod that had moved in", c.ReadyOn("shop/web"), []string{"n1"})
	c.ExpectNoPodDeletes()
}

func TestLabelsComeWithTheFirstTaintAndGoWithARollback(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2, h.Labelled("tier=gold"))
	const steps = "{taint: {effect: PreferNoSchedule}}, {taint: {effect: NoSchedule}}"
	c.Check(planForN1(c, steps, "labels: {tier: silver}")).Expect("blocker", "label-conflict", "").Mentions("tier", "gold")

	found, seen := c.NodeStates(), c.Observe()
	c.Run("rollout", planForN1(c, steps, "labels: {tier: gold, spot: true}"), "--yes").ExpectExit(0)

	c.ExpectTaints("n1", maintenanceTaint)
	for _, change := range seen.Changes() {
		if node := change.Node; node != nil && (node.Labels["spot"] == "true") != (len(h.TaintsOf(node)) > 0) {
			t.Errorf("%s had the labels %v with the taints %q", node.Name, node.Labels, h.TaintsOf(node))
		}
	}
	c.Run("rollback", "patch", "--yes").ExpectExit(0)
	c.ExpectNodeStates(found)
}

func TestAPlanRunsOnlyInItsOwnContext(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	const steps = "taint: {effect: NoSchedule}"
	current := strings.TrimSpace(c.Kubectl("config", "current-context", "--kubeconfig="+c.Kubeconfig))

	elsewhere := planForN1(c, steps, "context: production")
	c.Run("check", elsewhere).ExpectExit(2).ExpectOutput("production", current)
	c.Run("rollout", elsewhere, "--yes").ExpectExit(2).ExpectOutput("production", current)
	c.ExpectNoWrites()

	c.Run("rollout", planForN1(c, steps, "context: "+current), "--yes").ExpectExit(0)
	c.ExpectTaints("n1", maintenanceTaint)
}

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
