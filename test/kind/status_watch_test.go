package kind_test

import (
	"os"
	"strings"
	"testing"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// watchedPause returns a run of the plan that waits for the operator, and a `status --watch` of it through cli.
func watchedPause(c *h.Cluster, plan string, cli h.CLI, flags ...string) (run, watch *h.Process) {
	run = startHeld(c.CLI, plan)
	watch = cli.Start(append([]string{"status", "reserve", "--watch"}, flags...)...)
	watch.AwaitOutput("the operator to continue")
	return run, watch
}

func TestLeavingAWatchDoesNothingToTheRun(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	run, watch := watchedPause(c, firstNodePlan(c, "  - pause"), c.CLI)
	watch.AwaitOutput("paused")
	watch.Signal(os.Interrupt)
	if left := watch.Wait().ExpectExit(0); strings.Contains(left.Output(), "Stopped") {
		t.Errorf("the watcher said that the run stopped:\n%s", left.Output())
	}
	c.Run("continue", "reserve").ExpectExit(0)
	run.Wait().ExpectExit(0)
}

func TestWatcherThatLosesTouchDoesNotCallTheRunDead(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	proxy := c.Proxy()
	run, watch := watchedPause(c, firstNodePlan(c, "  - pause"), proxy.CLI, "-o", "json")
	proxy.Intercept(func(h.Call) h.Fault { return h.Drop(nil) })
	proxy.CutWatches()
	watch.AwaitOutput("trying again")

	proxy.Intercept(nil)
	watch.AwaitEvent("waiting", `"reason":"lock"`)
	c.Run("continue", "reserve").ExpectExit(0)
	run.Wait().ExpectExit(0)
	watch.Wait().ExpectExit(0)
}

func TestWatcherSeesThatTheRunWasKilled(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	run, watch := watchedPause(c, firstNodePlan(c, "  - pause"), c.CLI)
	run.Kill()
	watch.Wait().ExpectExit(5).ExpectOutput("the process that ran it has gone")
	c.ExpectTaints("n1", batchHard)
}

func TestWatcherThatStaysOutOfTouchSpeaksOnlyForItself(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	proxy := c.Proxy()
	run, watch := watchedPause(c, c.Plan(`
		name: reserve
		taint: dedicated=batch
		nodes: {names: [n1]}
		gates: {soak: 0s, timeout: 30s}
		steps: [{taint: {effect: NoSchedule}}, pause]`), proxy.CLI)
	proxy.Intercept(func(h.Call) h.Fault { return h.Drop(nil) })
	proxy.CutWatches()

	if output := watch.Wait().ExpectExit(1).ExpectOutput("lost sight of the run").Output(); strings.Contains(output, "nothing was changed") {
		t.Errorf("the watcher spoke for the run:\n%s", output)
	}
	c.Run("continue", "reserve").ExpectExit(0)
	run.Wait().ExpectExit(0)
}

func TestWatcherSeesWhereAPodWent(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	plan := firstNodePlan(c, "  - pause\n  - drain\n  - pause")
	c.Deployment("shop/web", 1, h.On("n1"))
	_, watch := watchedPause(c, plan, c.CLI, "-o", "json")
	c.Run("continue", "reserve").ExpectExit(0)
	watch.AwaitOutput(`"replaced":{"shop/web-`)
}
