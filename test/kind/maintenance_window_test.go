package kind_test

import (
	"encoding/binary"
	"testing"
	"time"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

const nightWindow = `window: {from: "22:00", to: "02:30", timeZone: Sandbox}`

// withClock makes up the time zone Sandbox, whose clocks show the reading at the
// given moment and then go forward by the jump. Go looks for zones in ZONEINFO first.
func withClock(c *h.Cluster, at time.Time, reading, jump time.Duration) h.CLI {
	const day = 24 * time.Hour
	offset := (reading - at.Sub(at.Truncate(day)) + day) % day
	if offset > day/2 {
		offset -= day
	}
	// RFC 8536, version 1: six counts, one transition, its type, two types, and their name.
	zone := append([]byte("TZif"), make([]byte, 16)...)
	for _, n := range []int64{0, 0, 0, 1, 2, 4, at.Unix()} {
		zone = binary.BigEndian.AppendUint32(zone, uint32(n))
	}
	zone = append(zone, 1)
	for _, d := range []time.Duration{offset, offset + jump} {
		zone = append(binary.BigEndian.AppendUint32(zone, uint32(int32(d/time.Second))), 0, 0)
	}
	c.File("zones/Sandbox", string(zone)+"SBX\x00")
	return c.WithEnv("ZONEINFO=" + c.Path("zones"))
}

func secondsFromNow(n int) time.Time {
	return time.Now().Truncate(time.Second).Add(time.Duration(n) * time.Second)
}

func TestAClosedWindowBlocksARolloutAndWarnsACheck(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	newHook(t, c)
	plan, atNoon := maintenancePlan(c, 1, "", nightWindow), withClock(c, secondsFromNow(0), 12*time.Hour, 0)

	atNoon.Check(plan).Expect("warning", "outside-window", "").Mentions("22:00")
	atNoon.Run("rollout", plan, "--yes").ExpectExit(3).ExpectOutput("outside-window", "--wait")
	c.ExpectNoWrites()
}

func TestAWindowThatClosesMidBatchStopsTheRunUntilTheNext(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Deployment("shop/web", 3, h.On("n1", "n2", "n3"))
	hook, plan, found := newHook(t, c), maintenancePlan(c, 1, "", nightWindow), c.NodeStates()
	hook.hold("n1")
	h.Binary(t) // Building it must not use up the window.

	// The window opened yesterday. It closes when the clocks skip from 02:00 to 03:00.
	closes := secondsFromNow(15)
	run := withClock(c, closes, 2*time.Hour, time.Hour).Start("rollout", plan, "--yes")
	hook.await(run, "n1")
	run.Await("the window to close", func() bool { return time.Now().After(closes) })
	hook.release("n1")
	run.Wait().ExpectExit(5).ExpectOutput("window")

	hook.expect("n1")
	h.Equal(t, "state of n1", c.NodeStates()["n1"], found["n1"])
	h.Equal(t, "n2 is out", outOfService(c.Node("n2")), false)

	c.ForgetRequests()
	opens := secondsFromNow(4)
	withClock(c, opens, 22*time.Hour, 0).Run("rollout", plan, "--yes", "--wait").ExpectExit(0)

	hook.expect("n1", "n2", "n3")
	if first := c.Requests().Writes().To("nodes")[0]; first.Time.Before(opens) {
		t.Errorf("%s came %s before the window opened", first, opens.Sub(first.Time))
	}
	c.ExpectNodeStates(found)
}
