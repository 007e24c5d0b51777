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
