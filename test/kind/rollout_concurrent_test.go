package kind_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// rivalWriter keeps one taint of its own on each target, and replaces it as fast as it can.
type rivalWriter struct {
	c       *h.Cluster
	targets []string
	rounds  int
	// log is what it has done to each target, as "+taint" and "-taint".
	log []string
}

func rivalTaint(round int) string { return fmt.Sprintf("rival=%d:PreferNoSchedule", round) }

func (w *rivalWriter) writeUntil(done func() bool) {
	for ; !done(); w.rounds++ {
		previous, next := rivalTaint(w.rounds-1), rivalTaint(w.rounds)
		for _, node := range w.targets {
			w.c.EditNode(node, h.Untainted(previous), h.Tainted(next))
		}
		if w.rounds > 0 {
			w.log = append(w.log, "-"+previous)
		}
		w.log = append(w.log, "+"+next)
	}
}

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
		lastStep string
		exit     int
		left     []string
	}{
		"through a rollout":  {left: []string{batchExec, batchHard}},
		"through a rollback": {lastStep: "\n  - pause: {for: 1h}", exit: 4},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			rival := rivalWriter{c: c, targets: c.AddNodes(2, h.Labelled("pool=batch"))}
			c.AddNodes(1)

			seen := c.Observe()
			run := c.Start("rollout", "--yes", reservePool(c.CLI, steps+test.lastStep))
			deadline := time.Now().Add(h.Patience)
			over := func() bool { return run.Exited() || time.Now().After(deadline) }
			if test.exit != 0 {
				rival.writeUntil(func() bool { return over() || slices.Contains(c.Taints("n2"), batchExec) })
				run.Signal(syscall.SIGTERM)
			}
			rival.writeUntil(over)
			if !run.Exited() {
				t.Fatal("the other writer starved taintctl")
			}
			run.Wait().ExpectExit(test.exit)

			for _, node := range rival.targets {
				var ours, theirs []string
				for _, change := range seen.TaintLog(node) {
					change = strings.TrimPrefix(change, node+" ")
					if strings.Contains(change, "rival=") {
						theirs = append(theirs, change)
					} else {
						ours = append(ours, change)
					}
				}
				h.Equal(t, "the other writer's taints on "+node, theirs, rival.log)
				if test.exit != 0 {
					ours = ours[:min(len(ours), len(forward))] // The rest is the rollback.
				}
				h.Equal(t, "our taints on "+node, ours, forward)
				c.ExpectTaints(node, append(slices.Clone(test.left), rivalTaint(rival.rounds-1))...)
			}
		})
	}
}
