package tui

import (
	"fmt"
	"strings"
	"testing"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/executor/event"
)

func TestABlockedScreenShowsTheWayOnWithoutScrolling(t *testing.T) {
	for count, want := range map[int]string{1: "[shop/w0]}", 12: "shop/w11]}", 200: "q prints them"} {
		var findings []checks.Finding
		for i := range count {
			findings = append(findings, checks.Finding{
				Code: checks.UnmanagedPod, Severity: checks.Blocker, Workload: fmt.Sprint("shop/w", i), Waivable: true,
				Message: fmt.Sprintf("Pod shop/w%d has no controller\na detail", i), Fix: "To lose it:\nallow:",
			})
		}
		got := newScene(80, 24).emit(standardPreview(findings...), event.Result{Outcome: event.Blocked}).text()
		if !strings.Contains(got, want) || !strings.Contains(got, "Pod shop/w0 has no controller") {
			t.Errorf("with %d blockers, want the first of them and %q:\n%s", count, want, got)
		}
	}
}

func TestFindingsAreInSightWithoutScrolling(t *testing.T) {
	for _, size := range [][2]int{{80, 24}, {132, 32}, {160, 45}} {
		for name, findings := range map[string][]checks.Finding{"a warning": {downtime}, "a blocker too": {stranded, downtime}} {
			p := fleetPreview(fleets["eks"])
			p = previewOf(p.Plan, p.Nodes, findings...)
			got := newScene(size[0], size[1]).emit(p).text()
			if !strings.Contains(got, downtime.Message) || !strings.Contains(got, downtime.Fix) {
				t.Errorf("%s at %v: the last finding is not all there:\n%s", name, size, got)
			}
		}
	}
}

func TestABlockedScreenSaysHowToCopyFromIt(t *testing.T) {
	s := newScene(80, 24).emit(standardPreview(stranded), event.Result{Outcome: event.Blocked})
	if !strings.Contains(s.text(), "q prints this to copy") {
		t.Errorf("no word of copying:\n%s", s.text())
	}
	if !s.keys("q").quit {
		t.Error("q has not closed the screen")
	}
}

func TestASmallPreviewShowsTheStepsOfACloudsFleet(t *testing.T) {
	p := fleetPreview(fleets["eks"])
	got := newScene(80, 24).emit(p).text()
	if strings.Contains(got, "compute.internal") || !strings.Contains(got, "5  drain (NoExecute)") {
		t.Errorf("want short names, and the last step in sight:\n%s", got)
	}
}
