//go:build nodes

package nodes

import (
	"testing"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestStandardPlanLosesNoRequest(t *testing.T) {
	s := newScene(t)
	s.gracefulApp("shop/api", "n1", "n2")
	s.gracefulApp("shop/web", "n1", "n2", "n3")
	s.budget("shop/web")
	load, seen := s.startLoad(), s.Observe()

	s.Run("rollout", "--yes", s.plan("n1, n2", `precheck,
		{taint: {effect: PreferNoSchedule, nodes: 1}}, {taint: {effect: NoSchedule, nodes: 1}},
		{taint: {effect: NoSchedule, batch: 25%}}, {drain: {effect: NoExecute}}`)).ExpectExit(0)

	for _, node := range []string{"n1", "n2"} {
		s.ExpectTaints(node, "maintenance:NoExecute", maintenanceTaint)
	}
	h.Equal(t, "pods running on the targets", s.runningOn("n1", "n2"), nil)
	h.Equal(t, "moves", len(seen.Departures()), 4)
	h.Equal(t, "fewest Ready pods of api", seen.LowestReady("shop/api"), 2)
	h.Equal(t, "fewest Ready pods of web", seen.LowestReady("shop/web"), 3)
	s.expectNoFailedRequest(load)
}

func TestDrainLosesNoRequestWithEveryReplicaOnTheNode(t *testing.T) {
	s := newScene(t)
	s.gracefulApp("shop/api", "n1", "n1")
	s.gracefulApp("shop/web", "n1", "n1", "n1")
	s.budget("shop/web")
	load, seen := s.startLoad(), s.Observe()

	s.Run("rollout", "--yes", s.plan("n1", "drain")).ExpectExit(0)

	h.Equal(t, "pods running on n1", s.runningOn("n1"), nil)
	h.Equal(t, "fewest Ready pods of api", seen.LowestReady("shop/api"), 2)
	h.Equal(t, "fewest Ready pods of web", seen.LowestReady("shop/web"), 3)
	s.expectNoFailedRequest(load)
}

func TestDrainLosesNoRequestOfAnOnlyReplicaWithoutPreStop(t *testing.T) {
	s := newScene(t)
	s.plainApp("shop/web", "n1")
	load, seen := s.startLoad(), s.Observe()

	s.Run("rollout", "--yes", s.plan("n1", "drain")).ExpectExit(0)

	h.Equal(t, "pods running on n1", s.runningOn("n1"), nil)
	h.Equal(t, "fewest Ready pods", seen.LowestReady("shop/web"), 1)
	s.expectNoFailedRequest(load)
}

func TestEvictingFirstLosesNoRequestOfReplicasWithPreStop(t *testing.T) {
	s := newScene(t)
	s.gracefulApp("shop/api", "n1", "n1")
	load, seen := s.startLoad(), s.Observe()

	s.Run("rollout", "--yes", s.plan("n1", "{drain: {surge: false}}")).ExpectExit(0)

	h.Equal(t, "pods running on n1", s.runningOn("n1"), nil)
	h.Equal(t, "fewest Ready pods", seen.LowestReady("shop/api"), 1)
	s.expectNoFailedRequest(load)
}

// The other tests' zeros mean something only if the load notices an outage.
func TestLoadNoticesAnOutage(t *testing.T) {
	s := newScene(t)
	s.app("shop/web", []string{"n1"}, h.StartsIn(preStop))
	load := s.startLoad()

	s.EditNode("n1", h.Tainted("maintenance:NoExecute"))
	s.Eventually("n1 to be empty", func() bool { return len(s.PodsOn("n1")) == 0 })
	s.awaitSettled()

	tallies := load.Stop()
	if len(tallies["shop/web"].Failures) == 0 {
		t.Errorf("none of %d requests failed while the only replica was replaced", tallies["shop/web"].Sent)
	}
	h.Equal(t, "failures of the control", tallies[control].Failures, nil)
}
