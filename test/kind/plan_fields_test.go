package kind_test

import (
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
