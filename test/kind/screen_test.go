package kind_test

import (
	"strings"
	"testing"
	"time"

	"github.com/taintctl/taintctl/test/kind/harness"
)

// holdingPlan taints n1, waits for the operator, and then taints n2.
const holdingPlan = `
	name: reserve
	taint: dedicated=batch
	nodes: {names: [n1, n2]}
	gates: {soak: 0s}
	steps:
	- taint: {effect: NoSchedule, nodes: 1}
	- pause
	- taint: {effect: NoSchedule}`

// soakOnScreen returns once a pool of two nodes is tainted, in a soak that only a failed gate can end.
func soakOnScreen(t *testing.T, c *harness.Cluster, pendingGrace string) (s *screen, before map[string]harness.NodeState) {
	t.Helper()
	poolOfTwo(c)
	before = c.NodeStates()
	plan := reservePool(c.CLI, `
		gates: {soak: 1h, pendingGrace: `+pendingGrace+`}
		steps: [{taint: {effect: NoSchedule}}]`)
	return openScreen(t, c.CLI, 80, 24, "rollout", plan).confirms().sees("2 hard"), before
}

func TestScreenConfirmsPausesContinuesAndAborts(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.AddNodes(4)
	c.Deployment("shop/web", 2, harness.On("n1", "n4"))
	before := c.NodeStates()
	// The hook holds the run until the test has asked for a pause.
	c.Script("hold.sh", `
		printf 'holding \033[2J\033]0;title\007here\n'
		until [ -e release ]; do sleep 0.05; done`)
	plan := c.Plan(`
		name: reserve
		taint: dedicated=batch
		nodes: {names: [n1, n2, n3]}
		gates: {soak: 0s}
		steps:
		- taint: {effect: NoSchedule, nodes: 1}
		- each: {nodes: 1, steps: [{run: {command: [./hold.sh]}}]}
		- taint: {effect: NoSchedule, nodes: 2}
		- pause
		- taint: {effect: NoSchedule, soak: 1h}`)
	seen := c.Observe()

	s := openScreen(t, c.CLI, 80, 24, "rollout", plan).sees(harness.Context, "./hold.sh", "y start").saves("preview")
	s.types("y").sees("RUNNING", "n1: holding here").saves("hook").types("p").sees("PAUSING").saves("pausing")
	c.File("release", "")
	s.sees("PAUSED", "c continue", "all gates clean").saves("paused")
	c.ExpectTaints("n1", batchHard)
	c.ExpectTaints("n2")

	s.types("c").sees("PAUSED", "Step 4 of 5").saves("pause-step")
	c.ExpectTaints("n2", batchHard)
	c.ExpectTaints("n3")

	s.types("c").sees("RUNNING", "Step 5 of 5", "3 hard", " left").saves("soak")
	s.types("q").sees("not finished").types("n").types("r").sees("Roll back reserve?").saves("abort")
	c.ExpectTaints("n3", batchHard)

	s.types("y").sees("ROLLED BACK", "3 restored").saves("rolled-back")
	c.ExpectNodeStates(before)
	harness.Equal(t, "taint changes", seen.TaintLog(), []string{
		"n1 +" + batchHard, "n2 +" + batchHard, "n3 +" + batchHard, "n3 -" + batchHard, "n2 -" + batchHard, "n1 -" + batchHard,
	})
	if !s.running() {
		t.Error("the last screen did not wait for q")
	}
	s.types("q").exits(4, "Rolled back", "taintctl rollout").saves("scrollback")
	if strings.Contains(s.Output(), "]0;title") {
		t.Error("the hook's escape sequence reached the terminal")
	}
}

func TestScreenWritesNothingBeforeY(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.AddNodes(3)
	plan := c.Plan(holdingPlan)
	for _, decline := range []string{"n", "q", "\x03"} {
		// Neither Enter nor a pasted y is an answer.
		s := openScreen(t, c.CLI, 80, 24, "rollout", plan).sees("y start").types("\rcp\x1b[200~y\x1b[201~?").sees("Keys")
		s.types("?").sees("y start").types(decline).exits(3, "nothing was changed")
	}
	c.ExpectNoWrites()
}

func TestScreenCannotStartWithABlocker(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	poolOfTwo(c)
	c.Deployment("shop/checkout", 2, harness.NodeSelector("pool=batch"))

	s := openScreen(t, c.CLI, 80, 24, "rollout", c.Plan(holdingPlan)).sees("Blocked", "stranded", "shop/checkout", "Fix:").saves("blocked")
	s.types("y\rc?").sees("Keys").types("?").sees("Blocked").types("q").exits(3, "stranded", "nothing was changed")
	c.ExpectNoWrites()
}

func TestScreenLeavesAnEarlyErrorInTheScrollback(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	openScreen(t, c.CLI, 80, 24, "rollout", c.Plan(holdingPlan+"\n\tcontext: elsewhere")).exits(2, "elsewhere")
	c.ExpectNoWrites()
}

func TestClosingTheScreenGoesOnInPlainLines(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.AddNodes(3)
	s := openScreen(t, c.CLI, 80, 24, "rollout", c.Plan(holdingPlan)).confirms().sees("PAUSED")
	s.types("q").sees("plain lines").types("y")
	c.Eventually("the screen to close", s.Restored)
	c.Run("continue", "reserve").ExpectExit(0)
	s.exits(0, "n2 tainted", "Done")
	c.ExpectTaints("n2", batchHard)
}

func TestScreenShowsWhyAGateRolledBack(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	s, before := soakOnScreen(t, c, "5s")
	c.Deployment("shop/report", 1, harness.NodeSelector("pool=batch"), harness.NoWait())
	s.sees("Pending pods", "shop/report", "because of this run", "FailedScheduling").saves("pending")
	s.sees("ROLLED BACK", "Cause", "shop/report").saves("gate-failed").types("q").exits(4, "shop/report")
	c.ExpectNodeStates(before)
}

func TestScreenFollowsADrainAndAResize(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.AddNodes(3)
	c.Deployment("shop/web", 2, harness.On("n1"), harness.StartsIn(time.Second))
	c.DaemonSet("kube-system/agent", harness.Tolerates(""))
	plan := c.Plan(`
		name: retire
		taint: retired
		nodes: {names: [n1]}
		gates: {soak: 0s}
		steps: [pause, drain]`)

	s := openScreen(t, c.CLI, 200, 50, "rollout", plan).sees("y start", "will move").saves("wide-preview").types("y").sees("PAUSED", "╭─ Steps")
	s.must(s.Resize(80, 24))
	s.sees("\n Steps ─").types("\r").sees("esc back", "will move", "kube-system/agent", "stays").saves("pods")
	s.types("c").sees("DONE", "2 pods").saves("done")
	s.must(s.Resize(200, 50))
	s.sees("╭─ Steps", "moved").saves("wide-done").types("q").exits(0, "Done", "2 pods", "taintctl rollback retire")
	harness.Equal(t, "what is left on n1", c.WorkloadsOn("n1"), []string{"kube-system/agent"})

	s = openScreen(t, c.CLI, 80, 24, "rollback", "retire").sees("y roll back", "retired:NoSchedule").saves("undo")
	c.ExpectTaints("n1", "retired:NoSchedule")
	s.types("y").sees("ROLLED BACK").saves("undone").types("q").exits(0, "Rolled back")
	c.ExpectTaints("n1")
}

func TestScreenStopsAtAFailedHookAndResumes(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.AddNodes(4)
	c.Deployment("shop/web", 3, harness.On("n1", "n2", "n3"))
	before := c.NodeStates()
	c.Script("patch.sh", `
		echo "patching $TAINTCTL_NODE"
		if [ "$TAINTCTL_NODE" = n2 ] && [ ! -e fixed ]; then echo "disk full"; exit 7; fi`)
	plan := c.Plan(`
		name: patch
		taint: maintenance
		nodes: {names: [n1, n2, n3]}
		gates: {soak: 0s}
		steps:
		- each:
		    steps: [{drain: {evict: all}}, {run: {command: [./patch.sh], reboot: true}}, untaint]`)

	s := openScreen(t, c.CLI, 140, 36, "rollout", plan).confirms().sees("Batch 1 of 3", "n1 rebooting", "Hook output", "patching n1").saves("rebooting")
	c.Reboot("n1", 0)
	s.sees("STOPPED", "disk full", "n1 done", "n2 kept").saves("stopped").types("q").exits(5, "--retry-hooks")
	c.ExpectTaints("n2", "maintenance:NoSchedule")

	c.File("fixed", "")
	s = openScreen(t, c.CLI, 80, 24, "rollout", plan, "--retry-hooks").sees("Resumes", "y start").saves("resume").types("y")
	s.sees("Batch 2 of 3", "n1 done", "n2 rebooting").saves("resumed")
	c.Reboot("n2", 0)
	s.sees("Batch 3 of 3", "n3 rebooting")
	c.Reboot("n3", 0)
	s.sees("DONE", "3 done").saves("patched").types("q").exits(0)
	c.ExpectNodeStates(before)
}

func TestStatusWatchFollowsAndSteers(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.AddNodes(3)
	run := c.Start("rollout", c.Plan(holdingPlan), "--yes")
	run.AwaitOutput("paused")

	for _, leave := range []string{"q", "\x03"} {
		s := openScreen(t, c.CLI, 80, 24, "status", "reserve", "--watch")
		s.sees("PAUSED", "Step 2 of 3", "n1 hard", "n2 untouched").saves("watching").types(leave).exits(0)
	}
	if run.Exited() {
		t.Fatal("leaving the watch ended the rollout")
	}
	c.ExpectTaints("n1", batchHard)
	c.ExpectTaints("n2")

	s := openScreen(t, c.CLI, 80, 24, "status", "reserve", "--watch").sees("c continue").types("c")
	run.Wait().ExpectExit(0)
	s.sees("DONE", "n2 hard").saves("watched").types("q").exits(0, "Done")
	c.ExpectTaints("n2", batchHard)
}
