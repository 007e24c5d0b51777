package kind_test

import (
	"strings"
	"testing"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestTheUndoOfADrainLeavesWhatAnotherTookOut(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(4)
	c.Run("drain", "n1", "--name=one", "--reason=failed disk", "--yes").ExpectExit(0)
	c.Run("drain", "n1", "n2", "--name=two", "--reason=new rack", "--yes").ExpectExit(0).ExpectOutput("taintctl restore n2")

	c.Run("restore", "n1", "n2", "--dry-run").ExpectExit(0).ExpectOutput("n1, taken out by plan one: failed disk", "n1, n2, taken out by plan two: new rack")
	c.Run("rollback", "one", "--yes").ExpectExit(3).ExpectOutput("Plan two relies on n1", "new rack")

	// This plan finds n2 cordoned, and adds a taint of its own.
	c.Run("rollout", c.Plan("name: three\ntaint: repair\nnodes: {names: [n2]}\ngates: {soak: 0s}\nsteps: [drain: {evict: all}]"), "--yes").ExpectExit(0)
	c.Run("rollback", "three", "--yes").ExpectExit(0).ExpectOutput("n2, also kept out by plan two: new rack")
	h.Equal(t, "cordoned", cordoned(c), []string{"n1", "n2"})

	c.Run("rollback", "two", "--yes").ExpectExit(0).ExpectOutput("n1, also kept out by plan one: failed disk")
	c.Run("rollback", "one", "--yes").ExpectExit(0)
	h.Equal(t, "cordoned in the end", cordoned(c), nil)
}

func TestAStoppedDrainDoesNotClaimANodeThatWasRestored(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Deployment("shop/web", 1, h.On("n2"))
	c.PDB("shop/web", h.MaxUnavailable("0"))
	c.Run("drain", "n1", "n2", "--timeout=1s", "--allow=budget-blocks", "--yes").ExpectExit(5)
	c.Run("drain", "n1", "--yes").ExpectExit(3).ExpectOutput("node-claimed")

	c.Run("restore", "n1", "--yes").ExpectExit(0)

	c.Run("drain", "n1", "--yes").ExpectExit(0)
	c.Run("drain", "n2", "--allow=budget-blocks", "--yes").ExpectExit(3).ExpectOutput("node-claimed")
}

func TestARestoreThatFailedHoldsNothing(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Run("drain", "n1", "--yes").ExpectExit(0)
	c.EditNode("n1", h.Labelled("sandbox/kubelet=dead"))

	failed := c.Run("restore", "n1", "--timeout=3s", "--yes").ExpectExit(5).ExpectOutput("has changed nothing", "To resume")
	h.Equal(t, "a rollback is offered", strings.Contains(failed.Stdout, "To roll back"), false)

	c.Run("drain", "n1", "n2", "--yes").ExpectExit(0)
}

func TestThePrintedWaiverLetsADrainThrough(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.StatefulSet("db/pg", 1, h.On("n1"), h.LocalVolumes())
	c.Deployment("shop/cart", 1, h.On("n1"), h.EmptyDir("data"))
	c.Run("drain", "n1", "--pod-selector=app=typo", "--dry-run").ExpectExit(0).ExpectOutput("no-pods", "correct --pod-selector")

	blocked := c.Run("drain", "n1", "--dry-run").ExpectExit(3).ExpectOutput("stranded=db/pg --accept-pending", "local-data=shop/cart:data")
	_, command, _ := strings.Cut(blocked.Stdout, "\n  taintctl ")
	command, _, _ = strings.Cut(command, "\n")

	c.Run(append(strings.Fields(command), "--yes")...).ExpectExit(0)
	h.Equal(t, "workloads on n1", len(c.WorkloadsOn("n1")), 0)
}
