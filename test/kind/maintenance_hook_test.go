package kind_test

import (
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"testing"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestAHookRunsInThePlansFolderWithoutAShell(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Script("ops/hook.sh", `echo "$TAINTCTL_PLAN/$TAINTCTL_NODE/$1/$THEIRS" | tee -a ran`)
	plan := c.File("ops/plan.yaml", `
		apiVersion: taintctl/v1
		kind: Plan
		name: patch
		taint: maintenance
		nodes: {names: [n1, n2]}
		gates: {soak: 0s}
		steps:
		  - run: {command: [./hook.sh, "$HOME;*"]}`)

	c.Run("check", plan).ExpectExit(0).ExpectOutput("./hook.sh")
	h.Equal(t, "what check ran", wordsIn(t, c.Path("ops/ran")), nil)

	run := c.WithEnv("THEIRS=kept").Start("rollout", plan, "--yes", "-o", "json")
	run.AwaitEvent("hook-output", `"node":"n2"`, "patch/n2/")
	run.Wait().ExpectExit(0)
	h.Equal(t, "what rollout ran", wordsIn(t, c.Path("ops/ran")), []string{"patch/n1/$HOME;*/kept", "patch/n2/$HOME;*/kept"})
}

func TestAMissingHookBlocksBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	plan := maintenancePlan(c, 1, "")

	c.Check(plan).Expect("warning", "missing-executable", "").Mentions("hook.sh")
	c.Run("rollout", plan, "--yes").ExpectExit(3).ExpectOutput("missing-executable")
	c.ExpectNoWrites()
}

func TestAFailedHookKeepsItsNodeAndSparesTheOthers(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Deployment("shop/web", 3, h.On("n1", "n2", "n3"))
	hook := newHook(t, c, `if [ -e "broken-$TAINTCTL_NODE" ]; then echo "no space left on /boot" >&2; exit 7; fi`)
	broken, plan, found := c.File("broken-n2", ""), maintenancePlan(c, 1, ""), c.NodeStates()

	run := c.Start("rollout", plan, "--yes", "-o", "json")
	run.AwaitEvent("result", "no space left on /boot")
	run.Wait().ExpectExit(5)
	hook.expect("n1", "n2")
	c.ExpectTaints("n2", maintenanceTaint)
	for _, node := range []string{"n1", "n3"} {
		h.Equal(t, "state of "+node, c.NodeStates()[node], found[node])
	}

	removeFile(t, broken)
	c.ForgetRequests()
	c.Run("rollout", plan, "--yes").ExpectExit(5).ExpectOutput("--retry-hooks")
	hook.expect("n1", "n2")
	c.Run("rollout", plan, "--yes", "--retry-hooks").ExpectExit(0)

	hook.expect("n1", "n2", "n2", "n3")
	h.Equal(t, "writes to n1", c.Requests().Writes().To("nodes").Where(func(r h.Request) bool { return r.Name == "n1" }), nil)
	c.ExpectNodeStates(found)
}

func TestRollbackReleasesTheNodeOfAFailedHook(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	hook, found := newHook(t, c, "exit 1"), c.NodeStates()

	c.Run("rollout", maintenancePlan(c, 1, ""), "--yes").ExpectExit(5)
	c.ExpectTaints("n1", maintenanceTaint)
	c.Run("rollback", "patch", "--yes").ExpectExit(0).ExpectOutput("n1")

	hook.expect("n1")
	c.ExpectNodeStates(found)
}

func TestAHookThatWasKilledRunsAgainOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	hook, plan, found := newHook(t, c), maintenancePlan(c, 1, ""), c.NodeStates()
	hook.hold("n2")

	run := c.Start("rollout", plan, "--yes")
	hook.await(run, "n2")
	run.Kill()
	dropLease(c)
	hook.release("n2")

	c.Run("rollout", plan, "--yes").ExpectExit(5).ExpectOutput("n2", "--retry-hooks")
	hook.expect("n1", "n2")
	c.ExpectTaints("n2", maintenanceTaint)

	c.Run("rollout", plan, "--yes", "--retry-hooks").ExpectExit(0)
	hook.expect("n1", "n2", "n2", "n3")
	c.ExpectNodeStates(found)
}

func TestEndingAHookEndsItsWholeProcessGroup(t *testing.T) {
	t.Parallel()
	for cause, options := range map[string]string{"timeout": "timeout: 2s", "signal": ""} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			c.AddNodes(2)
			// The child ignores SIGTERM, and holds a pipe open for as long as it lives.
			if err := exec.CommandContext(t.Context(), "mkfifo", c.Path("pipe")).Run(); err != nil {
				t.Fatal(err)
			}
			newHook(t, c, `(trap '' TERM INT; echo yes >child; while [ -e hook.sh ]; do sleep 0.1; done) >pipe &`, "wait")
			var childEnded atomic.Bool
			go func() {
				_, err := os.ReadFile(c.Path("pipe"))
				childEnded.Store(err == nil)
			}()

			run := c.Start("rollout", maintenancePlan(c, 1, options), "--yes")
			run.Await("the hook's child to start", func() bool { return len(wordsIn(t, c.Path("child"))) > 0 })
			if cause == "signal" {
				run.Signal(os.Interrupt)
			}
			run.Wait().ExpectExit(5)

			c.Eventually("the hook's child to end", childEnded.Load)
			c.ExpectTaints("n1", maintenanceTaint)
			c.ExpectTaints("n2")
		})
	}
}

func TestANodeThatDoesNotRebootStaysOut(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	hook := newHook(t, c)

	c.Run("rollout", maintenancePlan(c, 1, "reboot: true, timeout: 2s"), "--yes").ExpectExit(5).ExpectOutput("n1", "boot")

	hook.expect("n1")
	c.ExpectTaints("n1", maintenanceTaint)
	c.ExpectTaints("n2")
}

func TestAHookThatSucceededIsNotRepeatedForItsFailedNeighbour(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	hook := newHook(t, c, `test ! -e "broken-$TAINTCTL_NODE"`)
	broken, plan, found := c.File("broken-n2", ""), maintenancePlan(c, 2, ""), c.NodeStates()

	c.Run("rollout", plan, "--yes").ExpectExit(5)
	c.ExpectTaints("n2", maintenanceTaint)
	removeFile(t, broken)
	c.Run("rollout", plan, "--yes", "--retry-hooks").ExpectExit(0)

	h.Equal(t, "nodes that the hook ran on", slices.Sorted(slices.Values(hook.nodes())), []string{"n1", "n2", "n2", "n3"})
	c.ExpectNodeStates(found)
}
