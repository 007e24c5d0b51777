package kind_test

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestOfTwoRunsThatStartTogetherOneGoesOn(t *testing.T) {
	t.Parallel()
	for name, race := range map[string]struct{ rival, at string }{
		"the same plan":     {"reserve-batch", "POST leases"},
		"overlapping plans": {"retire", "POST configmaps"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			poolOfOne(c)
			names, plans := []string{"reserve-batch", race.rival}, []string{heldPlan(c, ""), heldPlan(c, "")}
			if race.rival != names[0] {
				plans[1] = c.Plan(`
					name: retire
					taint: retired
					nodes: {names: [n1, n2]}
					gates: {soak: 0s}
					steps: [{taint: {effect: PreferNoSchedule}}, pause]`)
			}
			// Both have passed their pre-check before either may write.
			proxy, arrivals, both := c.Proxy(), 0, make(chan struct{})
			open := sync.OnceFunc(func() { close(both) })
			defer open()
			proxy.Intercept(func(call h.Call) h.Fault {
				if !call.Write() || sortOf(call) != race.at {
					return nil
				}
				arrivals++
				if arrivals == 2 {
					open()
				}
				return h.Hold(func() { <-both })
			})
			runs := []*h.Process{proxy.Start("rollout", plans[0], "--yes"), proxy.Start("rollout", plans[1], "--yes")}
			c.Eventually("one run to give way", func() bool { return slices.ContainsFunc(runs, (*h.Process).Exited) })
			loser := slices.IndexFunc(runs, (*h.Process).Exited)
			winner := 1 - loser

			var status runStatus
			runs[winner].Await("the other to pause", func() bool {
				if r := c.Run("status", names[winner], "-o", "json"); r.Code == 0 {
					r.JSON(&status)
				}
				return status.State == "paused"
			})
			runs[loser].Wait().ExpectExit(3).ExpectOutput("node-claimed", "operator")
			h.Equal(t, "taints on n1", len(c.Taints("n1")), 1)

			// A latecomer is told the same by the pre-check.
			c.Check(plans[loser]).Expect("blocker", "node-claimed", "").Mentions(status.By)
			c.Run("continue", names[winner]).ExpectExit(0)
			runs[winner].Wait().ExpectExit(0)
		})
	}
}

func TestSuspendedRunThatLostItsLockWritesNothingOnWaking(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	before, proxy := c.NodeStates(), c.Proxy()
	plan := reservePool(c.CLI, `
		gates: {soak: 0s}
		steps: [{taint: {effect: PreferNoSchedule}}, {pause: {for: 10s}}, {taint: {effect: NoSchedule}}]`)
	run := proxy.Start("rollout", plan, "--yes", "-o", "json")
	run.AwaitEvent("waiting", `"reason":"pause"`)
	run.Signal(syscall.SIGSTOP)

	// The rollback waits out the Lease, and so the pause, in full.
	c.Run("rollback", "reserve-batch", "--yes").ExpectExit(0)
	asleep := len(proxy.Calls(h.Call.Write))
	run.Signal(syscall.SIGCONT)

	h.Equal(t, "cause", outcomeOf(t, run.Wait().ExpectExit(5)).Cause.Reason, "lock")
	h.Equal(t, "writes on waking", fmt.Sprint(proxy.Calls(h.Call.Write)[asleep:]), "[]")
	c.ExpectNodeStates(before)
	h.Equal(t, "state", statusOf(c.CLI).State, "rolled-back")
}

func TestSuspendedRunTakesItsLockAgainBeforeItWrites(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	proxy := c.Proxy()
	plan := reservePool(c.CLI, `
		gates: {soak: 0s}
		steps: [{pause: {for: 10s}}, {taint: {effect: NoSchedule}}]`)
	run := proxy.Start("rollout", plan, "--yes", "-o", "json")
	run.AwaitEvent("waiting", `"reason":"pause"`)
	run.Signal(syscall.SIGSTOP)
	h.Succeeds(t, "waiting for the Lease to lapse", func() error {
		lease, err := c.Client.CoordinationV1().Leases("kube-system").Get(t.Context(), stateName, metav1.GetOptions{})
		if err == nil && time.Since(lease.Spec.RenewTime.Time) < 15*time.Second {
			err = fmt.Errorf("it was renewed at %s", lease.Spec.RenewTime)
		}
		return err
	})
	h.Equal(t, "state", statusOf(c.CLI).State, "interrupted")
	asleep := len(proxy.Calls(h.Call.Write))
	run.Signal(syscall.SIGCONT)

	run.Wait().ExpectExit(0)
	h.Equal(t, "the first write on waking", sortOf(proxy.Calls(h.Call.Write)[asleep]), renewal)
	c.ExpectTaints("n1", batchHard)
}

func TestHangupObeysHaltAndTheRunResumes(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	plan := heldPlan(c, "\n\t\tonFailure: halt")
	run := startHeld(c.CLI, plan)
	run.Signal(syscall.SIGHUP)
	run.Wait().ExpectExit(5)
	c.ExpectTaints("n1", batchSoft)
	stopped := statusOf(c.CLI)
	h.Equal(t, "state and cause", []string{stopped.State, stopped.Cause.Reason}, []string{"stopped", "interrupted"})

	c.Run("rollout", heldPlan(c, ""), "--yes").ExpectExit(3).ExpectOutput("node-claimed")
	run = startHeld(c.CLI, plan)
	c.Run("continue", "reserve-batch").ExpectExit(0)
	run.Wait().ExpectExit(0)
	c.ExpectTaints("n1", batchHard)
	h.Equal(t, "run", statusOf(c.CLI).Run, stopped.Run)
}

func TestSecondSignalLeavesARollbackForAnotherToFinish(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	before, proxy := c.NodeStates(), c.Proxy()
	run := startHeld(proxy.CLI, heldPlan(c, ""))
	var tries atomic.Int32
	proxy.Intercept(func(call h.Call) h.Fault {
		if call.Write() && call.Resource == "nodes" {
			tries.Add(1)
			return h.Drop(nil)
		}
		return nil
	})
	run.Signal(syscall.SIGTERM)
	// A signal hard on the heels of the first would count as its echo.
	run.Await("the rollback to try again", func() bool { return tries.Load() > 1 })
	run.Signal(syscall.SIGTERM)
	run.Wait().ExpectExit(5).ExpectOutput("rollback reserve-batch")
	c.ExpectTaints("n1", batchSoft)

	shortenLease(t, c)
	c.Run("rollback", "reserve-batch", "--yes").ExpectExit(0)
	c.ExpectNodeStates(before)
}
