package kind_test

import (
	"testing"
	"time"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// standardScene is the standard plan on two of four nodes, with a workload under a budget and one without.
type standardScene struct {
	*h.Cluster
	t      *testing.T
	plan   string
	before map[string]h.NodeState
	seen   *h.Observer
}

func newStandardScene(t *testing.T) standardScene {
	t.Helper()
	c := h.New(t)
	c.AddNodes(1, h.Labelled("pool=batch"), h.Tainted("theirs:PreferNoSchedule"))
	c.AddNodes(1, h.Labelled("pool=batch"))
	c.AddNodes(2)
	c.Deployment("shop/api", 2, h.On("n1"), h.StartsIn(200*time.Millisecond))
	c.Deployment("shop/web", 3, h.On("n2", "n2", "n3"), h.StartsIn(200*time.Millisecond))
	c.PDB("shop/web", h.MaxUnavailable("1"))
	plan := reservePool(c.CLI, `
		gates: {soak: 0s}`+standardSteps)
	return standardScene{Cluster: c, t: t, plan: plan, before: c.NodeStates(), seen: c.Observe()}
}

// expectUnharmed checks what must hold however the run went.
func (s standardScene) expectUnharmed() {
	s.t.Helper()
	for workload, least := range map[string]int{"shop/api": 2, "shop/web": 3} {
		if got := s.seen.LowestReady(workload); got < least {
			s.t.Errorf("%s fell to %d Ready pods", workload, got)
		}
	}
	s.ExpectNoPodDeletes()
}

// expectFinished checks for the end state of an unbroken run.
func (s standardScene) expectFinished() {
	s.t.Helper()
	s.ExpectTaints("n1", batchExec, batchHard, "theirs:PreferNoSchedule")
	s.ExpectTaints("n2", batchExec, batchHard)
	h.Equal(s.t, "pods left on the targets", len(s.PodsOn("n1"))+len(s.PodsOn("n2")), 0)
	h.Equal(s.t, "Ready pods", len(s.ReadyOn("shop/api"))+len(s.ReadyOn("shop/web")), 5)
	h.Equal(s.t, "moves", len(s.seen.Departures()), 4)
	h.Equal(s.t, "state", statusOf(s.CLI).State, "succeeded")
	s.expectUnharmed()
}
