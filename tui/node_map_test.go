package tui

import (
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestTheMapHasARowForEachGroup(t *testing.T) {
	p := previewOf(maintenancePlan(), []string{"n1", "n2", "n3", "n4", "n5"})
	p.Groups = map[string]string{"n1": "zone-b", "n2": "zone-a", "n3": "zone-b", "n4": "zone-a"}
	s := newScene(80, 24).start(p).through(0)
	if rows := `(?m)^ zone-b .* n1 .* n3 .*\n zone-a .* n2 .* n4 .*\n none .* n5 `; !regexp.MustCompile(rows).MatchString(s.text()) {
		t.Fatalf("want rows like %s in:\n%s", rows, s.text())
	}
	if got := s.keys("home", "right", "down").canvas().selected().name; got != "n4" {
		t.Errorf("below n3 is %s, want n4", got)
	}
}

func TestTheTimeLeftComesFromTheBatchesSoFar(t *testing.T) {
	s := newScene(80, 24).start(previewOf(maintenancePlan(), named("n%d", 8))).through(2)
	if strings.Contains(s.text(), "left in this step") {
		t.Errorf("there is an estimate before any batch has ended:\n%s", s.text())
	}
	// Each of the four batches has three waves of 31 s.
	s = newScene(80, 24).start(previewOf(maintenancePlan(), named("n%d", 8))).through(3).after(9 * time.Second)
	if want := "about 4m30s left in this step"; !strings.Contains(s.text(), want) {
		t.Errorf("want %q in:\n%s", want, s.text())
	}
}
