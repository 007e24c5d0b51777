package kind_test

import (
	"testing"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// previewed returns once the screen asks whether to taint the pool of n1 and n2, with a pause after the first.
func previewed(t *testing.T, c *h.Cluster, cli h.CLI) *screen {
	t.Helper()
	plan := reservePool(c.CLI, `
		gates: {soak: 0s}
		steps: [{taint: {effect: NoSchedule, nodes: 1}}, pause, {taint: {effect: NoSchedule}}]`)
	return openScreen(t, cli, 100, 30, "rollout", plan).sees("y start")
}

func TestTargetThatLeftThePoolSinceThePreviewBlocks(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfTwo(c)
	proxy := c.Proxy()
	s := previewed(t, c, proxy.CLI)
	// As when the machine sleeps: the snapshot does not hear of it.
	stallOpenWatches(proxy, "nodes")
	c.EditNode("n1", h.Labelled("pool=payments"))

	s.types("y").sees("no longer selects n1")
	c.ExpectNoWrites()
}

func TestPoolThatWasReplacedSinceThePreviewBlocks(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfTwo(c)
	s := previewed(t, c, c.CLI)
	c.Kubectl("delete", "nodes", "n1", "n2")
	c.AddNode("n4", h.Labelled("pool=batch"))

	s.types("y").sees("no longer selects n1")
	c.ExpectNoWrites()
}

func TestOneTargetDeletedSinceThePreviewIsMerelyGone(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfTwo(c)
	s := previewed(t, c, c.CLI)
	c.Kubectl("delete", "nodes", "n2")

	s.types("y").sees("PAUSED")
	c.ExpectTaints("n1", batchHard)
}

func TestWorkThatAppearedSinceThePreviewKeepsItsPause(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfTwo(c)
	nodes := []string{"n1", "n2"}
	for _, node := range nodes {
		c.EditNode(node, h.Tainted(batchHard))
	}
	s := previewed(t, c, c.CLI)
	for _, node := range nodes {
		c.EditNode(node, h.Untainted(batchHard))
	}

	s.types("y").sees("PAUSED")
	c.ExpectTaints("n1", batchHard)
	c.ExpectTaints("n2")
}
