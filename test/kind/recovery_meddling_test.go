package kind_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

const awaitsOperator = "continue patch"

func TestRetryDoesNotTaintTheNodesThatAreDone(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	hook := newHook(t, c, `test ! -e "broken-$TAINTCTL_NODE"`)
	broken, found := c.File("broken-n2", ""), c.NodeStates()
	plan := planForTwo(c, "taint: {effect: NoSchedule}, each: {steps: [drain, run: {command: [./hook.sh]}, untaint]}", "")

	c.Run("rollout", plan, "--yes").ExpectExit(5)
	removeFile(t, broken)
	c.Run("rollout", plan, "--yes", "--retry-hooks").ExpectExit(0)

	hook.expect("n1", "n2", "n2")
	c.ExpectNodeStates(found)
}

func TestNodeThatGotThroughAFailedUntaintIsDone(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	hook, proxy, seen := newHook(t, c), c.Proxy(), c.Observe()
	plan := planForTwo(c, "each: {batch: 2, steps: [drain, run: {command: [./hook.sh]}, untaint]}", "")
	during := meanwhile(proxy, "n2", 2, h.Refuse(apierrors.NewBadRequest("not now")))

	run := proxy.Start("rollout", plan, "--yes")
	during(run, func() { run.Await("n1 to be untainted", func() bool { return len(seen.TaintLog("n1")) == 2 }) })
	run.Wait().ExpectExit(4)
	c.Run("rollout", plan, "--yes").ExpectExit(0)

	h.Equal(t, "hooks of the second run", hook.nodes()[2:], []string{"n2"})
}

func TestNodeThatFailsJustAfterItsHookStaysClosed(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	newHook(t, c)
	run := c.Start("rollout", planForTwo(c, "each: {steps: [drain, run: {command: [./hook.sh], soak: 1h}, untaint]}", ""), "--yes")
	run.AwaitOutput("stay clean")

	c.KillKubelet("n1")

	run.Wait().ExpectExit(5).ExpectOutput("--retry-hooks")
	if !slices.Contains(c.Taints("n1"), maintenanceTaint) {
		t.Errorf("n1 has only %v", c.Taints("n1"))
	}
	c.ExpectTaints("n2")
}

func TestRollbackOwnsUpToANodeWhoseAnnotationWasSpoilt(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	run := c.Start("rollout", planForTwo(c, "taint: {effect: NoSchedule}, pause", ""), "--yes")
	run.AwaitOutput(awaitsOperator)
	c.EditNode("n1", func(n *corev1.Node) { delete(n.Annotations, "taintctl/patch") })
	c.EditNode("n2", func(n *corev1.Node) { n.Annotations["taintctl/patch"] = "x" })

	c.Run("abort", "patch").ExpectExit(0)

	run.Wait().ExpectExit(5).ExpectOutput("is damaged", "taint node n2 "+maintenanceTaint+"-")
	c.ExpectTaints("n1")
	c.ExpectTaints("n2", maintenanceTaint)
	c.Run("rollback", "patch", "--yes").ExpectExit(5).ExpectOutput("is damaged")
}

func TestResumePutsBackATaintThatSomeoneRemoved(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	plan := planForTwo(c, "taint: {effect: NoSchedule}, pause", "onFailure: halt")
	run := c.Start("rollout", plan, "--yes")
	run.AwaitOutput(awaitsOperator)
	c.EditNode("n1", h.Untainted(maintenanceTaint))
	run.Wait().ExpectExit(5)

	run = c.Start("rollout", plan, "--yes")
	run.AwaitOutput(awaitsOperator)
	c.Run("continue", "patch").ExpectExit(0)

	run.Wait().ExpectExit(0).ExpectOutput("removed this run's taint from n1")
	c.ExpectTaints("n1", maintenanceTaint)
}

func TestPodThatOptsOutWhileItWaitsIsNotEvicted(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Deployment("shop/web", 1, h.On("n1"))
	c.PDB("shop/web", h.MaxUnavailable("0"))
	run := c.Start("rollout", planForTwo(c, "drain", "allow: [{finding: budget-blocks}]"), "--yes")
	run.AwaitOutput("to allow an eviction")

	optOut := []byte(`{"metadata":{"annotations":{"karpenter.sh/do-not-disrupt":"true"}}}`)
	if _, err := c.Client.CoreV1().Pods("shop").Patch(t.Context(), c.PodsOn("n1")[0].Name, types.MergePatchType, optOut, metav1.PatchOptions{}); err != nil {
		t.Fatal(err)
	}

	run.Wait().ExpectExit(4).ExpectOutput("do-not-evict")
	h.Equal(t, "pods on n1", len(c.PodsOn("n1")), 1)
}
