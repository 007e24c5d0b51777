package kind_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestRunIsPausedAndContinuedFromElsewhere(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfTwo(c)
	released := c.Path("released")
	plan := reservePool(c.CLI, `
		gates:
		  soak: 0s
		  commands: [{name: released, command: [test, -e, "`+released+`"]}]
		steps: [{taint: {effect: NoSchedule, batch: 1}}]`)
	run := c.Start("rollout", plan, "--yes", "-o", "json")
	awaitTaint(c, run, "n1", batchHard)
	follower := c.Start("status", "reserve-batch", "--watch", "-o", "json")

	c.Run("pause", "reserve-batch").ExpectExit(0)
	c.File("released", "")
	run.AwaitEvent("pause", "holding")
	var status runStatus
	run.Await("the status to say so", func() bool { status = statusOf(c.CLI); return status.State == "paused" })
	c.ExpectTaints("n2")
	if !strings.Contains(status.By, "operator") || time.Since(status.Started) > h.Patience || status.Waves != 2 || len(status.Changed) != 1 {
		t.Errorf("the status is %+v", status)
	}
	c.Run("status").ExpectExit(0).ExpectOutput("reserve-batch", "paused")
	c.Run("rollback", "reserve-batch", "--yes").ExpectExit(3).ExpectOutput("node-claimed", "abort")

	c.Run("continue", "reserve-batch").ExpectExit(0)
	run.Wait().ExpectExit(0)
	follower.Wait().ExpectExit(0)
	c.ExpectTaints("n2", batchHard)
	c.Run("pause", "reserve-batch").ExpectExit(2).ExpectOutput("not running")
	c.Run("abort", "absent").ExpectExit(2).ExpectOutput("there is no run")
}

func TestPausedDrainGivesAStoppingPodItsTime(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	// A StatefulSet's pod has no replacement until it has gone, and this one goes when the test says.
	c.StatefulSet("shop/db", 2, h.On("n1", "n2"), h.StopsIn(time.Hour),
		h.Spec(func(s *corev1.PodSpec) { s.TerminationGracePeriodSeconds = new(int64(600)) }))
	stopping := c.PodsOn("n1")[0]
	plan := c.Plan(`
		name: patch
		taint: maintenance
		nodes: {names: [n1]}
		gates: {soak: 0s, timeout: 15s}
		steps: [drain]`)
	run := c.Start("rollout", plan, "--yes", "-o", "json")
	run.AwaitEvent("pod", "evicted")

	c.Run("pause", "patch").ExpectExit(0)
	run.AwaitEvent("pause", "holding")
	paused := time.Now()
	run.Await("the gates' timeout to pass", func() bool { return time.Since(paused) > 16*time.Second })
	c.Kubectl("annotate", "pod", "-n", "shop", stopping.Name, "--overwrite", "sandbox/stop-seconds=0")
	c.Run("continue", "patch").ExpectExit(0)

	run.Wait().ExpectExit(0)
	c.ExpectTaints("n1", maintenanceTaint)
	h.Equal(t, "nodes of the Ready pods", c.ReadyOn("shop/db"), []string{"n2", "n2"})
}

func TestAbortRollsBackWhateverOnFailureSays(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	before := c.NodeStates()
	run := startHeld(c.CLI, heldPlan(c, "\n\t\tonFailure: halt"))
	c.Run("abort", "reserve-batch").ExpectExit(0)
	run.Wait().ExpectExit(4)

	c.ExpectNodeStates(before)
	status := statusOf(c.CLI)
	h.Equal(t, "state and cause", []string{status.State, status.Cause.Reason}, []string{"rolled-back", "aborted"})
}

func TestFailedGateHaltsWithTheCommandsToGoOn(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	before := c.NodeStates()
	plan := reservePool(c.CLI, `
		onFailure: halt
		gates: {soak: 0s, timeout: 1s, commands: [{name: never, command: ["false"]}]}
		steps: [{taint: {effect: NoSchedule}}]`)
	c.Run("rollout", plan, "--yes").ExpectExit(5).ExpectOutput("never", "taintctl rollout "+plan, "taintctl rollback reserve-batch")
	c.ExpectTaints("n1", batchHard)
	h.Equal(t, "cause", statusOf(c.CLI).Cause.Reason, "gate")

	c.Run("rollback", "reserve-batch").ExpectExit(2).ExpectOutput("--yes")
	c.ExpectTaints("n1", batchHard)
	c.Run("rollback", "reserve-batch", "--yes").ExpectExit(0)
	c.ExpectNodeStates(before)
}

func TestEveryChangeIsAnEventOnItsNode(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	plan := reservePool(c.CLI, `
		gates: {soak: 0s}
		steps: [{taint: {effect: PreferNoSchedule}}, {taint: {effect: NoSchedule}}]`)
	c.Run("rollout", plan, "--yes").ExpectExit(0)
	c.Run("rollback", "reserve-batch", "--yes").ExpectExit(0)

	events, err := c.Client.CoreV1().Events("").List(t.Context(), metav1.ListOptions{
		FieldSelector: "source=taintctl,involvedObject.uid=" + string(c.Node("n1").UID),
	})
	if err != nil {
		t.Fatal(err)
	}
	h.Equal(t, "events", len(events.Items), 3)
	id := statusOf(c.CLI).Run
	for _, change := range []string{"+" + batchSoft, "+" + batchHard, "-" + batchHard} {
		if !slices.ContainsFunc(events.Items, func(e corev1.Event) bool {
			return strings.Contains(e.Message, change) && strings.Contains(e.Message, id)
		}) {
			t.Errorf("no event has %s and the run: %v", change, events.Items)
		}
	}
	if described := c.Kubectl("describe", "node", "n1"); !strings.Contains(described, id) {
		t.Errorf("kubectl describe shows none of them:\n%s", described)
	}
}
