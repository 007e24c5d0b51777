package kind_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestStatusShowsWhatIsInPlaceAfterARunWithNothingToDo(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	plan := reservePool(c.CLI, `
		gates: {soak: 0s}
		steps: [drain]`)
	c.Run("rollout", plan, "--yes").ExpectExit(0)
	first := statusOf(c.CLI)
	c.Eventually("a later second", func() bool { return time.Since(first.Started) > time.Second })

	c.Run("rollout", plan, "--yes").ExpectExit(0).ExpectOutput("1 wave skipped")
	c.ExpectTaints("n1", batchHard)
	h.Equal(t, "changes in place", statusOf(c.CLI).Changed, first.Changed)
	c.Run("status", "reserve-batch").ExpectOutput("+"+batchHard+" on n1", "To undo it")

	c.Run("rollback", "reserve-batch", "--yes").ExpectExit(0)
	c.ExpectTaints("n1")
	undone := statusOf(c.CLI)
	h.Equal(t, "the run that was undone, and its start", undone.Run+undone.Started.String(), first.Run+first.Started.String())
}

func TestAFailingGateIsToldAtOnceWithItsOwnDeadline(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	plan := reservePool(c.CLI, `
		gates: {timeout: 4s, pendingGrace: 1h, commands: [{name: smoke, command: [sh, -c, "exit 7"]}]}
		steps: [{taint: {effect: NoSchedule}}]`)

	progress := c.Run("rollout", plan, "--yes").ExpectExit(4).Stderr
	if !regexp.MustCompile(`waiting for gate "smoke" to be clean: .*exit status 7 \([1-4]s left`).MatchString(progress) {
		t.Errorf("no wait names the failure:\n%s", progress)
	}
	if strings.Contains(progress, "1h left") {
		t.Errorf("a wait counts against pendingGrace:\n%s", progress)
	}
	c.ExpectTaints("n1")
}

func TestANodeThatHasYetToRebootIsNotSaidToHaveFailedItsHook(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	run := c.Start("rollout", planForN1(c, `drain, {run: {command: ["true"], reboot: true}}, untaint`), "--yes")
	run.AwaitOutput("to reboot")
	run.Signal(os.Interrupt)

	run.Wait().ExpectExit(5).ExpectOutput("kept: its hook has ended, but it was not yet seen to be back")
	c.ExpectTaints("n1", maintenanceTaint)
}
