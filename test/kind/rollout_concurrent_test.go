package kind_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestConcurrentWriterLosesNoTaint(t *testing.T) {
	t.Parallel()
	const steps = `
		gates: {soak: 300ms}
		steps:
		  - taint: {effect: PreferNoSchedule}
		  - taint: {effect: NoSchedule, batch: 1}
		  - drain: {effect: NoExecute}`
	forward := []string{"+" + batchSoft, "-" + batchSoft, "+" + batchHard, "+" + batchExec}

	for name, test := range map[string]struct {
		rollBack bool
		exit     int
		left     []string
	}{
		"through a rollout":  {left: []string{batchExec, batchHard}},
		"through a rollback": {rollBack: true, exit: 4},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			targets := c.AddNodes(2, h.Labelled("pool=batch"))
			c.AddNodes(1)
			plan := steps
			if test.rollBack {
				plan += "\n  - pause: {for: 1h}"
			}

			seen := c.Observe()
			run := c.Start("rollout", "--yes", reservePool(c.CLI, plan))
			// The other writer keeps one taint of its own on each target, and replaces it as fast as it can.
			theirs := map[string][]string{}
			signalled := false
			for round := 0; !run.Exited(); round++ {
				previous, next := fmt.Sprintf("other=%d:PreferNoSchedule", round-1), fmt.Sprintf("other=%d:PreferNoSchedule", round)
				for _, node := range targets {
					c.EditNode(node, h.Untainted(previous), h.Tainted(next))
					if round > 0 {
						theirs[node] = append(theirs[node], "-"+previous)
					}
					theirs[node] = append(theirs[node], "+"+next)
				}
				if test.rollBack && !signalled && slices.Contains(c.Taints("n2"), batchExec) {
					run.Signal(syscall.SIGTERM)
					signalled = true
				}
			}
			run.Wait().ExpectExit(test.exit)

			for _, node := range targets {
				var ours, others []string
				for _, change := range seen.TaintLog(node) {
					if change = strings.TrimPrefix(change, node+" "); strings.Contains(change, "other=") {
						others = append(others, change)
					} else {
						ours = append(ours, change)
					}
				}
				h.Equal(t, "the other writer's taints on "+node, others, theirs[node])
				if test.rollBack {
					ours = ours[:min(len(ours), len(forward))]
				}
				h.Equal(t, "our taints on "+node, ours, forward)
				c.ExpectTaints(node, append(slices.Clone(test.left), others[len(others)-1][1:])...)
			}
		})
	}
}
