package tui

import (
	"slices"
	"testing"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
)

func stateAfter(data ...event.Data) *state {
	var s state
	for _, d := range data {
		s.apply(event.Event{Data: d})
	}
	return &s
}

func TestAResumedRunKeepsItsPast(t *testing.T) {
	p := previewOf(maintenancePlan(), named("n%d", 6))
	p.Waves, p.Done, p.Resumes = p.Waves[4:], []string{"n1", "n2"}, &event.Status{Moved: 9}
	p.States = map[string]event.NodeState{"n3": event.NodeDrained}
	s := stateAfter(p)
	each := s.steps.list[0]
	if got, want := []int{s.steps.done, s.steps.total, s.steps.roundsDone(each), len(each.rounds), each.nodes, s.nodes.moved}, []int{4, 9, 1, 3, 6, 9}; !slices.Equal(got, want) {
		t.Errorf("waves done and in all, batches done and in all, nodes, pods moved: %v, want %v", got, want)
	}
	for name, want := range map[string]event.NodeState{"n2": event.NodeDone, "n3": event.NodeDrained, "n4": event.NodeUntouched} {
		if got := s.nodes.stateOf(name); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}

func TestAPodThatThePreviewDidNotExpectToMove(t *testing.T) {
	gone := event.PodChanged{Pod: "kube-system/cni-001", Node: "batch-1", State: event.PodGone}
	s := stateAfter(standardPreview(), gone, gone)
	if n := s.nodes.list[0]; len(n.leaving) != 4 || len(n.staying) != 0 || s.nodes.moved != 1 {
		t.Errorf("leaving %v, staying %v, moved %d; want it to leave, once", n.leaving, n.staying, s.nodes.moved)
	}
}

func TestATalkativeHookTakesBoundedMemory(t *testing.T) {
	s := stateAfter(standardPreview())
	for _, line := range named("line %d", 3*historySize) {
		s.apply(event.Event{Data: event.HookOutput{Node: "batch-1", Line: line}})
	}
	if out := s.nodes.list[0].output; len(s.history) != historySize || len(out) != outputSize || out[outputSize-1] != "line 6000" {
		t.Errorf("kept %d entries and %d lines, ending in %q", len(s.history), len(out), out[len(out)-1])
	}
}

func TestSkippedWavesLeaveNoLines(t *testing.T) {
	p := standardPreview()
	s := stateAfter(p, event.WaveStarted{Wave: p.Waves[1]}, event.WaveFinished{Index: 1, Skipped: true})
	if len(s.history) != 0 || s.steps.done != 2 {
		t.Errorf("history %v, %d waves done; want none and 2", s.history, s.steps.done)
	}
}

func TestOnlyTheResultKnowsWhoIsPendingAfterARollback(t *testing.T) {
	g := event.GatesChanged{Pending: []checks.PendingPod{{Pod: "shop/placed", Counts: true}, {Pod: "shop/stuck", Counts: true}}}
	s := stateAfter(standardPreview(), g, event.RollbackStarted{}, event.Result{StillPending: []string{"shop/stuck"}})
	if !slices.Equal(s.gates.Pending, g.Pending[1:]) {
		t.Errorf("Pending: %v, want only shop/stuck", s.gates.Pending)
	}
}
