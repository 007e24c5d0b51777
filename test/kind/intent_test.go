package kind_test

import (
	"testing"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// intentScene has some runs write to the nodes, and checks that later commands know what those runs were for.
// The marks of earlier releases are held to the same checks.
type intentScene struct {
	name  string
	write func(c *h.Cluster)
	check func(t *testing.T, c *h.Cluster)
}

func intentCluster(t *testing.T) *h.Cluster {
	c := h.New(t)
	c.AddNodes(4)
	return c
}

func intentScenes() []intentScene {
	return []intentScene{
		{"finished-drain", drainTwoNodes, checkThatDrainsAreRestored},
		{"dedicated-pool", dedicateWithACordon, checkThatThePoolKeepsItsTaint},
		{"companions", writeNoExecuteThreeWays, checkThatOnlyCompanionsGo},
	}
}

func TestTheMarkSaysWhatARunWasFor(t *testing.T) {
	t.Parallel()
	for _, scene := range intentScenes() {
		t.Run(scene.name, func(t *testing.T) {
			t.Parallel()
			c := intentCluster(t)
			scene.write(c)
			scene.check(t, c)
		})
	}
}

func TestNeitherANameNorAFileChangesWhatACommandDoes(t *testing.T) {
	t.Parallel()
	c := intentCluster(t)
	printed := func(args ...string) string {
		return c.File("printed.yaml", c.Run(append(args, "--print-plan")...).ExpectExit(0).Stdout)
	}
	c.Run("taint", "n1", "k:NoExecute", "--name=mine", "--soak=0s", "--yes").ExpectExit(0)
	c.Run("rollout", printed("taint", "n2", "k:NoExecute", "--name=filed", "--soak=0s"), "--yes").ExpectExit(0)
	c.Run("rollout", printed("drain", "n3"), "--yes").ExpectExit(0)

	c.Run("taint", "n1", "n2", "k:NoExecute-", "--soak=0s", "--yes").ExpectExit(0)
	c.Run("rollout", printed("restore", "n3"), "--yes").ExpectExit(0)

	c.ExpectTaints("n1")
	c.ExpectTaints("n2")
	h.Equal(t, "cordoned", cordoned(c), nil)
}

func drainTwoNodes(c *h.Cluster) {
	c.Run("drain", "n1", "--reason=failed disk", "--yes").ExpectExit(0)
	c.Run("drain", "n2", "--name=new-rack", "--yes").ExpectExit(0)
}

func checkThatDrainsAreRestored(t *testing.T, c *h.Cluster) {
	c.Run("drain", "n1", "--reason=failed disk", "--yes").ExpectExit(0).ExpectOutput("Done: drain-3f57d46c")
	c.Run("restore", "n1", "n2", "--dry-run").ExpectExit(0).ExpectOutput("n1, taken out by plan drain-3f57d46c: failed disk", "n2, taken out by plan new-rack")
	c.Run("restore", "n1", "n2", "--yes").ExpectExit(0)
	h.Equal(t, "cordoned", cordoned(c), nil)
}

func dedicateWithACordon(c *h.Cluster) {
	plan := c.Plan("name: gpus\ntaint: dedicated=gpu\nlabels: {pool: gpu}\nnodes: {names: [n1, n2]}\ngates: {soak: 0s}\nsteps: [drain: {cordon: true}]")
	c.Run("rollout", plan, "--yes").ExpectExit(0)
	c.Kubectl("uncordon", "n1")
}

// The operator has uncordoned n1, and n2 still has the cordon of the plan.
func checkThatThePoolKeepsItsTaint(t *testing.T, c *h.Cluster) {
	c.Run("drain", "n1", "n2", "--yes").ExpectExit(0)
	c.Run("restore", "n1", "n2", "--yes").ExpectExit(0).ExpectOutput("keeps the lasting taint of plan gpus")
	h.Equal(t, "cordoned", cordoned(c), nil)
	for _, node := range []string{"n1", "n2"} {
		c.ExpectTaints(node, "dedicated=gpu:NoSchedule")
		h.Equal(t, "pool of "+node, c.Node(node).Labels["pool"], "gpu")
	}

	c.Run("rollback", "gpus", "--yes").ExpectExit(0)
	c.ExpectTaints("n1")
	c.ExpectTaints("n2")
}

func writeNoExecuteThreeWays(c *h.Cluster) {
	plan := c.Plan("name: taint-gpus\ntaint: dedicated=gpu\nnodes: {names: [n1]}\ngates: {soak: 0s}\nsteps: [taint: {effect: NoSchedule}, drain: {effect: NoExecute}]")
	c.Run("rollout", plan, "--yes").ExpectExit(0)
	c.Run("taint", "nodes", "n2", "dedicated=gpu:NoExecute", "--soak=0s", "--yes").ExpectExit(0)
	c.Run("taint", "nodes", "n3", "dedicated=gpu:NoSchedule", "dedicated=gpu:NoExecute", "--soak=0s", "--yes").ExpectExit(0)
}

func checkThatOnlyCompanionsGo(_ *testing.T, c *h.Cluster) {
	c.Run("taint", "nodes", "n1", "n2", "n3", "dedicated:NoExecute-", "--soak=0s", "--yes").ExpectExit(0)
	c.ExpectTaints("n1", "dedicated=gpu:NoSchedule")
	c.ExpectTaints("n2")
	c.ExpectTaints("n3", "dedicated=gpu:NoSchedule")
}

func TestAResumeThatMakesAPlanLastingCoversTheNodesThatAreDone(t *testing.T) {
	t.Parallel()
	c := intentCluster(t)
	planFor := func(purpose string) string {
		return c.Plan("name: gpus\ntaint: dedicated=gpu\npurpose: " + purpose + "\nnodes: {names: [n1]}\ngates: {soak: 0s}\nonFailure: halt\n" +
			"steps: [taint: {effect: NoSchedule}, pause: {timeout: 1s}]")
	}
	c.Run("rollout", planFor("maintenance"), "--yes").ExpectExit(5)
	c.Run("rollout", planFor("lasting"), "--yes").ExpectExit(5)

	c.Run("restore", "n1", "--yes")

	c.ExpectTaints("n1", "dedicated=gpu:NoSchedule")
}
