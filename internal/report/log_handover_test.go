package report

import (
	"strings"
	"testing"

	"github.com/taintctl/taintctl/executor/event"
)

func TestALogThatTakesOverSaysWhereTheRunStands(t *testing.T) {
	var out strings.Builder
	log, now, preview := NewLog(&out, &out, Invocation{}), sampleTime(), samplePreview(t, standardPlan, 4)
	for _, data := range []event.Data{preview, event.WaveStarted{Wave: preview.Waves[1]}, waitingFor("PDB shop/web", now)} {
		log.Overhear(event.Event{Time: now, Data: data})
	}
	if out.Len() > 0 {
		t.Fatalf("printed over the other display:\n%s", &out)
	}
	log.TakeOver("reserve-batch", now)
	for _, want := range []string{"reserve-batch goes on here", "wave 2/11: taint (PreferNoSchedule): n1", "waiting for PDB shop/web"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}
