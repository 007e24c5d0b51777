package kind_test

import (
	"testing"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestCompletionOffersNamespacesAndRunIDs(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	c.Namespace("shop")
	plan := reservePool(c.CLI, `
		gates: {soak: 0s}
		steps: [{taint: {effect: NoSchedule}}]`)
	c.Run("rollout", plan, "--yes", "--cache-dir", c.Path("cache")).ExpectExit(0)

	offered := func(args ...string) string {
		return c.Run(append([]string{"__complete"}, args...)...).ExpectExit(0).Stdout
	}
	h.Equal(t, "namespaces", offered("why", "-n", "shop"), "shop\tActive\n:4\n")
	h.Equal(t, "runs of the plan", offered("rollback", "reserve-batch", "--run", ""), statusOf(c.CLI).Run+"\treserve-batch\n:4\n")
	h.Equal(t, "runs of another", offered("rollback", "other", "--run", ""), ":4\n")
}
