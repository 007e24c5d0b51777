package kind_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestARunAfterAPartialOneCountsOnlyItsOwnWork(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Pod("shop/stray", h.On("n2"))
	plan := fleetPlan(c, "", "", "limits: {maxSkipped: 1}")

	c.Run("rollout", plan, "--yes").ExpectExit(6).ExpectOutput("2 nodes: n1, n3")
	second := c.Run("rollout", plan, "--yes").ExpectExit(6).ExpectOutput("2 nodes that an earlier run had finished: n1, n3", "n2: unmanaged-pod")
	c.Run("report", "patch").ExpectExit(0).ExpectOutput("since an earlier run had finished them", "n1, n3")

	h.Equal(t, "the second run claims to have done a node", strings.Contains(second.Stdout, "\nDone "), false)
	h.Equal(t, "so does its status", strings.Contains(c.Run("status", "patch", "-o", "json").ExpectExit(0).Stdout, `"done"`), false)
}

func TestANodeThatNeedsNothingBlocksNothing(t *testing.T) {
	t.Parallel()
	for name, when := range map[string]string{
		"a command": "[./when.sh]", "a label": "{label: patch=due}", "a condition": "{condition: RebootRequired}", "a file": "{file: /run/reboot-required, image: tools}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			c.AddNodes(2, h.Labelled("patch=due"))
			c.AddNodes(1, h.Tainted("maintenance=other:PreferNoSchedule"))
			c.Pod("shop/stray", h.On("n3"))
			c.Script("when.sh", `[ "$TAINTCTL_NODE" != n3 ]`)
			for _, node := range []string{"n1", "n2"} {
				c.Kubectl("patch", "node", node, "--subresource=status", "--patch", `{"status": {"conditions": [{"type": "RebootRequired", "status": "True"}]}}`)
			}
			endHookPods(c, func(pod corev1.Pod) ending {
				if pod.Spec.NodeName == "n3" {
					return exits(1)
				}
				return exits(0)
			})
			found, seen := c.NodeStates(), c.Observe()

			c.Run("rollout", fleetPlan(c, "when: "+when, ""), "--yes").ExpectExit(0).ExpectOutput("not in need of it: n3")

			h.Equal(t, "batches", batchesSeen(seen), []string{"n1", "n2"})
			h.Equal(t, "pods were kept off n2 before its turn", seen.TaintChanges("n2")[0].Revision < seen.Added("n1", maintenanceTaint).Revision, true)
			h.Equal(t, "taints of n3 that changed", seen.TaintLog("n3"), nil)
			h.Equal(t, "pods left", hookPods(c), "")
			c.ExpectNodeStates(found)
		})
	}
}

func TestAWhenThatCrashesFailsTheRun(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Script("when.sh", `echo "Traceback (most recent call last):" >&2; exit 1`)
	c.Run("rollout", fleetPlan(c, "when: [./when.sh]", ""), "--yes").ExpectExit(1).ExpectOutput("may be a crash", "Traceback")

	c.Script("when.sh", `echo "nothing to do"; exit 1`)
	c.Run("rollout", fleetPlan(c, "when: [./when.sh]", ""), "--yes").ExpectExit(0).ExpectOutput("Nothing to do")
	c.ExpectNoWrites()

	endHookPods(c, func(corev1.Pod) ending {
		return ending{state: &corev1.ContainerStateTerminated{ExitCode: 1, Message: "Traceback"}}
	})
	c.Run("rollout", fleetPlan(c, "when: {image: tools, command: [ask]}", ""), "--yes").ExpectExit(1).ExpectOutput("may be a crash")
	h.Equal(t, "pods left", hookPods(c), "")
}

func TestANodeThatCannotBeAskedIsSetAside(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.KillKubelet("n1")
	endHookPods(c, func(corev1.Pod) ending { return exits(0) })
	seen := c.Observe()

	result := c.Run("rollout", fleetPlan(c, "when: {file: /f}", ""), "--yes", "--image", "tools", "-o", "json").ExpectExit(6)

	h.Equal(t, "skipped", skippedBy(result), []string{"n1: it is not Ready, so no pod can ask whether it needs the plan"})
	h.Equal(t, "batches", batchesSeen(seen), []string{"n2", "n3"})
}

func TestABlockedRunIsRecordedAndLeavesTheLastOneToUndo(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3, h.Labelled("pool=batch"))
	c.AddNodes(1)
	found := c.NodeStates()
	plan := c.Plan("name: patch\ntaint: retired\nnodes: {selector: pool=batch}\ngates: {soak: 0s}\nlimits: {maxSkipped: 1}\nsteps: [drain: {evict: all, batch: all}]")
	c.Run("rollout", plan, "--yes").ExpectExit(0)
	c.Pod("shop/one", h.Spec(func(s *corev1.PodSpec) { s.NodeName = "n1" }))
	c.Pod("shop/other", h.Spec(func(s *corev1.PodSpec) { s.NodeName = "n3" }))

	const cause = "limits.maxSkipped leaves room to set 1 aside, and the drain is stuck on 2 nodes: n1 and n3"
	c.Run("rollout", plan, "--yes").ExpectExit(3).ExpectOutput(cause)

	c.Run("status", "patch").ExpectExit(0).ExpectOutput("blocked: it did not start", cause)
	c.Run("report", "patch").ExpectExit(0).ExpectOutput("patch: blocked", " in sandbox ")
	c.Run("rollback", "patch", "--yes").ExpectExit(0)
	c.ExpectNodeStates(found)
}

func TestATaintBeforeAScaleUpIsAFindingWithNoPoolLabel(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	plan := func(steps string) string {
		return c.Plan("name: retire\ntaint: retiring\nnodes: {names: [n1]}\nsteps: [" + steps + "drain: {evict: all, scaleUp: true}]")
	}

	c.Check(plan("taint: {effect: NoSchedule}, ")).Expect("warning", "autoscaler", "").Mentions("node group of n1", "from growing")
	h.Equal(t, "a drain alone has that finding", slices.Contains(c.Check(plan("")).Codes("warning"), "autoscaler"), false)
}
