package kind_test

import (
	"fmt"
	"testing"

	"github.com/taintctl/taintctl/test/kind/harness"
)

// `make picture` saves the screen of this test for the README.
func TestScreenNamesTheBudgetThatADrainWaitsFor(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	for i := range 6 {
		c.AddNode(fmt.Sprintf("batch-%d", i+1), harness.Labelled("pool=batch"))
	}
	c.AddNodes(3)
	c.Deployment("shop/web", 4, harness.On("batch-1", "batch-2", "batch-3", "batch-5"))
	c.Deployment("shop/search", 2, harness.On("batch-1", "batch-3"))
	// Its replacements never start, so the drain of batch-3 waits for as long as the test likes.
	c.Deployment("shop/checkout", 3, harness.On("batch-3", "batch-3", "batch-4"), harness.ReadyOnlyOn("batch-3", "batch-4"))
	c.PDB("shop/checkout", harness.MinAvailable("2"))
	plan := c.Plan(`
		name: reserve-batch
		taint: dedicated=batch
		nodes: {selector: pool=batch}
		gates: {soak: 1s}
		steps:
		- precheck
		- taint: {effect: PreferNoSchedule, nodes: 1}
		- taint: {effect: NoSchedule, nodes: 1}
		- taint: {effect: NoSchedule, batch: 50%}
		- drain: {effect: NoExecute, surge: false}`)
	seen := c.Observe()

	s := openScreen(t, c.CLI, 90, 28, "rollout", plan).confirms()
	s.sees("Step 5 of 5", "2 drained", "1 pod left", "PodDisruptionBudget shop/checkout", "2 healthy, 2 needed", "shop/checkout has 2 of 3").saves("rollout")
	s.types("\x03").sees("Roll back reserve-batch?").types("\x03").sees("ROLLED BACK").types("q").exits(4)
	c.ExpectTaints("batch-1")
	harness.Equal(t, "fewest Ready pods of shop/checkout", seen.LowestReady("shop/checkout"), 2)
}
