package kind_test

import (
	"strings"
	"testing"
	"time"

	"github.com/taintctl/taintctl/internal/mark"
	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestAReleasedPodIsNamedUntilARestoreSettlesIt(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Deployment("shop/web", 1, h.On("n1"), h.ReadyOnlyOn("n1"))
	other := c.Plan("name: other\ntaint: other\nnodes: {names: [n3]}\nsteps: [{taint: {effect: PreferNoSchedule}}]")

	run := c.Start("drain", "n1", "--name", "repair", "--yes")
	run.AwaitOutput("surging: it serves on n1")
	pod := c.ReleasedPods()[0]
	if audit := c.Run("audit").Output(); strings.Contains(audit, "left-released") {
		t.Errorf("the pod of a live run is called left:\n%s", audit)
	}
	run.Kill().ExpectOutput("1 workload moves with no gap")
	// With the lock gone nothing waits it out, and with the mark gone the plan has nothing to lift.
	c.Kubectl("delete", "lease", "--namespace", "kube-system", mark.StateName("repair"))
	c.Kubectl("annotate", "node", "n1", mark.Prefix+"repair-")

	const command = "taintctl rollback repair"
	c.Run("status").ExpectExit(0).ExpectOutput(pod+" on n1", command)
	c.Run("status", "repair").ExpectExit(0).ExpectOutput(pod+" on n1", command)
	c.Run("audit").ExpectOutput("left-released", pod, command)
	c.Check(other).Expect("warning", "left-released", "").Mentions(pod, command)

	// Without the mark, the cordon is no longer known to be taintctl's.
	c.Run("restore", "n1", "--uncordon", "--yes").ExpectExit(0).ExpectOutput(pod + " returned to its ReplicaSet")
	c.ExpectNoneReleased()
	h.Equal(t, "Ready replicas", c.ReadyOn("shop/web"), []string{"n1"})
}

func TestDowntimeIsMeasuredAcrossARebootAndAResume(t *testing.T) {
	t.Parallel()
	const reboot, start = time.Second, time.Second
	c := h.New(t)
	c.AddNodes(2)
	c.Deployment("shop/web", 1, h.On("n1"), h.StartsIn(start))
	c.StatefulSet("shop/db", 1, h.On("n1"), h.LocalVolumes(), h.StartsIn(start))
	newHook(t, c, c.RebootCommand(reboot))
	steps := "{each: {steps: [{drain: {evict: all}}, {run: {command: [./hook.sh], reboot: true}}, {pause: {timeout: 1s}}, untaint]}}"
	plan := planForN1(c, steps, "onFailure: halt")

	began := time.Now()
	c.Run("rollout", plan, "--yes").ExpectExit(5).ExpectOutput("1 workload will be down", "StatefulSet shop/db", ", and still down")
	run := c.Start("rollout", planForN1(c, strings.Replace(steps, "timeout: 1s", "timeout: 1m", 1), "onFailure: halt"), "--yes", "-o", "json")
	run.AwaitEvent("pause", "holding")
	c.Run("continue", "patch").ExpectExit(0)
	run.Wait().ExpectExit(0).ExpectOutput(`"downtime":[{"kind":"StatefulSet","workload":"shop/db","seconds":`)
	// Each of the two processes rounds up.
	least, most := reboot+time.Second+start, time.Since(began)+2*time.Second

	var report struct {
		Downtime []struct {
			Workload    string
			Seconds     int
			StillDownAt time.Time
		}
	}
	c.Run("report", "patch", "-o", "json").ExpectExit(0).JSON(&report)
	if len(report.Downtime) != 1 {
		t.Fatalf("only shop/db was down, and the report has %+v", report.Downtime)
	}
	d := report.Downtime[0]
	if down := time.Duration(d.Seconds) * time.Second; d.Workload != "shop/db" || down < least || down > most || !d.StillDownAt.IsZero() {
		t.Errorf("%s was down for %s (still at %s), want shop/db for %s to %s", d.Workload, down, d.StillDownAt, least, most)
	}
	c.Run("report", "patch").ExpectExit(0).ExpectOutput("## Downtime", "| StatefulSet shop/db |")
}
