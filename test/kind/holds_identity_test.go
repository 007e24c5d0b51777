package kind_test

import (
	"strings"
	"testing"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// patchInTurn takes n1 and n2 through hook.sh, one after the other.
func patchInTurn(c *h.Cluster, more string) string {
	return planForTwo(c, "{each: {steps: [{drain: {evict: all}}, {run: {command: [./hook.sh]}}, untaint]}}", more)
}

func TestADrainActsOnTheNodeThatHasTheNameNow(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Deployment("shop/stuck", 1, h.On("n1"))
	c.PDB("shop/stuck", h.MaxUnavailable("0"))
	c.Run("drain", "n1", "--timeout=1s", "--allow=budget-blocks", "--yes").ExpectExit(5)
	c.DeleteNode("n1")
	c.AwaitReady("shop/stuck", 1)
	c.AddNode("n1")
	c.Deployment("shop/web", 1, h.On("n1"))

	c.Run("drain", "n1", "--yes").ExpectExit(0)

	h.Equal(t, "cordoned", cordoned(c), []string{"n1"})
	h.Equal(t, "workloads on n1", c.WorkloadsOn("n1"), nil)
}

func TestAStoppedRunHoldsOnlyTheNodesThatItHasClosed(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(4)
	k := newHook(t, c, "[ -e mended ]")
	plan := maintenancePlan(c, 1, "timeout: 1m", "onFailure: halt")
	c.Run("rollout", plan, "--yes").ExpectExit(5)

	c.Run("drain", "n1", "--yes").ExpectExit(3).ExpectOutput("node-claimed")
	c.Run("drain", "n2", "--yes").ExpectExit(0)
	c.Run("restore", "n2", "--yes").ExpectExit(0)
	c.Run("drain", "n3", "--yes").ExpectExit(0)
	c.Run("taint", "nodes", "n4", batchHard, "--soak=0s", "--yes").ExpectExit(0)

	c.File("mended", "")
	c.Run("rollout", plan, "--yes", "--retry-hooks").ExpectExit(0)
	k.expect("n1", "n1", "n2", "n3", "n4")
	h.Equal(t, "cordoned", cordoned(c), []string{"n3"})
	c.ExpectTaints("n4", batchHard)
}

func TestAResumeWaitsForTheRunThatHasTakenItsNodeMeanwhile(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	newHook(t, c, "[ -e mended ]")
	plan := patchInTurn(c, "onFailure: halt")
	c.Run("rollout", plan, "--yes").ExpectExit(5)
	other := c.Start("rollout", c.Plan("name: other\ntaint: repair\nnodes: {names: [n2]}\ngates: {soak: 0s}\nsteps: [pause, drain, untaint]"), "--yes", "-o", "json")
	other.AwaitEvent("pause", "holding")

	c.File("mended", "")
	c.Run("rollout", plan, "--yes", "--retry-hooks").ExpectExit(3).ExpectOutput("node-claimed", "plan other")

	c.Run("continue", "other").ExpectExit(0)
	other.Wait().ExpectExit(0)
	c.Run("rollout", plan, "--yes", "--retry-hooks").ExpectExit(0)
}

func TestANodeThatWasReinstalledIsNotDone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		between func(*h.Cluster)
		hooks   []string
	}{
		"in a resume, once the failed node is back": {func(*h.Cluster) {}, []string{"n1", "n2", "n2", "n1"}},
		"in a new run": {func(c *h.Cluster) { c.Run("rollback", "patch", "--yes").ExpectExit(0) }, []string{"n1", "n2", "n1", "n2"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := h.New(t)
			cluster.AddNodes(3)
			k := newHook(t, cluster, `[ "$TAINTCTL_NODE" = n1 ] || [ -e mended ]`)
			plan := patchInTurn(cluster, "")
			cluster.Run("rollout", plan, "--yes").ExpectExit(5)
			c.between(cluster)
			cluster.Reinstall("n1")

			cluster.File("mended", "")
			cluster.Run("rollout", plan, "--yes", "--retry-hooks").ExpectExit(0)

			k.expect(c.hooks...)
			h.Equal(t, "left", traces(cluster), nil)
		})
	}
}

func TestARestoreSaysThatANodeHasBeenDeleted(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Run("drain", "n1", "n2", "--yes").ExpectExit(0)
	c.DeleteNode("n1")

	c.Run("restore", "n1", "--yes").ExpectExit(3).ExpectOutput("Node n1 has been deleted")
	c.Run("restore", "n1", "n2", "--yes").ExpectExit(5).ExpectOutput("Node n1 has been deleted")

	h.Equal(t, "left", traces(c), nil)
	mistyped := c.Run("restore", "n9", "--yes").ExpectExit(3).ExpectOutput("No node is named n9")
	h.Equal(t, "a name that no run had is called deleted", strings.Contains(mistyped.Output(), "deleted"), false)
}
