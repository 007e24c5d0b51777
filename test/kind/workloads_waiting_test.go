package kind_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestABudgetThatCannotSyncBlocks(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Deployment("shop/web", 3, h.On("n1", "n2", "n3"))
	c.PDB("shop/web", h.MaxUnavailable("1"))
	c.Kubectl("create", "job", "--namespace=shop", "migrate", "--image=busybox")
	c.AwaitKubectl("wait", "--namespace=shop", "job/migrate", "--for=jsonpath={.status.ready}=1")
	c.Kubectl("label", "--namespace=shop", "pods", "--selector=job-name=migrate", "app=web")
	c.AwaitKubectl("wait", "--namespace=shop", "pdb/web", "--for=jsonpath={.status.conditions[0].reason}=SyncFailed")

	c.Check(planForN1(c, "drain")).Expect("blocker", "budget-blocks", "shop/web").Mentions("scale subresource", "Job shop/migrate")
}

func TestABudgetWithNoRuleBlocks(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Deployment("shop/web", 2, h.On("n1", "n2"))
	c.Apply(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: shop, name: web}, spec: {selector: {matchLabels: {app: web}}}}`)
	c.AwaitKubectl("wait", "--namespace=shop", "pdb/web", "--for=jsonpath={.status.currentHealthy}=2")

	c.Check(planForN1(c, "drain")).Expect("blocker", "budget-blocks", "shop/web").Mentions("no minAvailable or maxUnavailable")
	h.Equal(t, "disruptions allowed", c.Budget("shop/web").Status.DisruptionsAllowed, 0)
}

func TestAPodThatAFinalizerKeepsIsNamedAndNotCountedAsMoved(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Deployment("shop/web", 2, h.On("n1", "n2"))
	c.Kubectl("patch", "--namespace=shop", "pod/"+c.PodsOn("n1")[0].Name, "--patch", `{"metadata":{"finalizers":["example.com/backup"]}}`)

	run := c.Start("rollout", planForN1(c, "drain: {timeout: 4s}"), "--yes", "-o", "json")
	run.AwaitEvent("waiting", "example.com/backup")
	outcome := outcomeOf(t, run.Wait().ExpectExit(4))

	if !strings.Contains(outcome.Cause.Message, "example.com/backup") || outcome.Moved != 0 {
		t.Errorf("moved %d, with the cause: %s", outcome.Moved, outcome.Cause.Message)
	}
}

func TestAPodThatStopsWhileTheDrainIsPausedIsToldAsGone(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Deployment("shop/web", 2, h.On("n1", "n2"), h.StopsIn(time.Hour), h.Spec(func(s *corev1.PodSpec) { s.TerminationGracePeriodSeconds = new(int64(600)) }))
	leaving := c.PodsOn("n1")[0].Name
	run := c.Start("rollout", planForN1(c, "drain"), "--yes", "-o", "json")
	run.AwaitEvent("pod", "evicted")
	c.Run("pause", "patch").ExpectExit(0)
	run.AwaitEvent("pause", "holding")

	c.DeletePod("shop/" + leaving)

	run.AwaitEvent("pod", leaving, `"gone"`)
	c.Run("continue", "patch").ExpectExit(0)
	h.Equal(t, "moved", outcomeOf(t, run.Wait().ExpectExit(0)).Moved, 1)
}

func TestSurgeEvictsAReplicaThatIsCrashing(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Deployment("shop/web", 1, h.On("n1"), h.ReadyOnlyOn("n1"))
	c.FailPod(c.Pods("shop/web")[0], "CrashLoopBackOff")

	c.Run("rollout", planForN1(c, "drain: {surge: true}"), "--yes").ExpectExit(0)

	h.Equal(t, "evictions", len(c.Requests().Evictions().Succeeded()), 1)
	h.Equal(t, "restarts", len(c.Requests().Writes().To("deployments")), 0)
}

func TestAReplacementMayWaitForTheOldPodToStop(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2, h.InZone("a"))
	c.AddNodes(1, h.InZone("b"))
	c.Deployment("shop/web", 2, h.On("n1", "n3"), h.AntiAffinity(corev1.LabelTopologyZone), h.StopsIn(8*time.Second))

	// The shutdown outlasts both pendingGrace and gates.timeout.
	c.Run("rollout", impatientPlan(c, "drain"), "--yes").ExpectExit(0).ExpectOutput("has stopped")

	h.Equal(t, "nodes of the pods", c.ReadyOn("shop/web"), []string{"n2", "n3"})
}

func TestAPodThatFailsWhereTheRunDidNothingIsNoCauseToRollBack(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Deployment("shop/web", 3, h.On("n1", "n2", "n3"))
	bystander := c.PodsOn("n3")[0]
	run := c.Start("rollout", impatientPlan(c, "drain, pause"), "--yes", "-o", "json")
	run.AwaitEvent("pause", "holding")

	c.FailPod(bystander, "CrashLoopBackOff")
	c.Run("continue", "patch").ExpectExit(0)

	run.Wait().ExpectExit(0)
	h.Equal(t, "Ready pods", len(c.ReadyOn("shop/web")), 2)
}

func TestATargetThatTheCloudReclaimsIsGone(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Deployment("shop/web", 2, h.On("n1", "n3"), h.StopsIn(time.Hour))
	run := c.Start("rollout", planForTwo(c, "drain", ""), "--yes", "-o", "json")
	run.AwaitEvent("pod", "evicted")

	c.KillKubelet("n1")
	run.AwaitEvent("waiting", "reclaimed")
	c.Kubectl("delete", "node", "n1")

	run.AwaitEvent("node", `"n1"`, `"gone"`)
	run.Wait().ExpectExit(0)
	c.ExpectTaints("n2", maintenanceTaint)
}

func TestPodsThatAWorkloadAddsAfterScalingDownAreNotTheRuns(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Deployment("shop/web", 4, h.On("n1", "n2"), h.ReadyOnlyOn("n1", "n2", "n3"))
	run := startHeld(c.CLI, impatientPlan(c, "drain, pause, pause"))
	c.Scale("shop/web", 2)
	c.AwaitReady("shop/web", 2)
	c.Run("continue", "patch").ExpectExit(0)
	run.Await("the second pause", func() bool { return strings.Count(run.Stdout(), `"state":"holding"`+"}") == 2 })

	c.EditNode("n2", h.Cordoned())
	c.EditNode("n3", h.Cordoned())
	c.AddNodes(1)
	c.Scale("shop/web", 4)
	c.Eventually("the new pods to land", func() bool { return len(c.PodsOn("n4")) == 2 })
	c.Run("continue", "patch").ExpectExit(0)

	run.Wait().ExpectExit(0)
	h.Equal(t, "Ready pods", len(c.ReadyOn("shop/web")), 2)
}
