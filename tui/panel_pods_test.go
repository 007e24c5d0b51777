package tui

import (
	"strings"
	"testing"

	"github.com/taintctl/taintctl/executor/event"
)

func TestAMoveIsTickedOnlyWhenItsReplacementIsAvailable(t *testing.T) {
	const pod, elsewhere = "shop/web-6d5f9-001", "ip-10-20-9-44.us-east-1.compute.internal"
	node := fleets["eks"](0)
	is := func(state event.PodState) event.Data { return event.PodChanged{Pod: pod, Node: node, State: state} }
	gone, drained := is(event.PodGone), event.NodeChanged{Node: node, State: event.NodeDrained}
	replaced := event.NodeChanged{Node: node, State: event.NodeDraining, Replaced: map[string]string{pod: elsewhere}}
	for name, c := range map[string]struct {
		events      []event.Data
		following   bool
		glyph, fate string
	}{
		"not begun":      {nil, false, "→", "will move; there is room on ip-10-20-3-123"},
		"surging":        {[]event.Data{is(event.PodSurging)}, false, "▲", "surging: its replacement starts first"},
		"evicted":        {[]event.Data{is(event.PodEvicted)}, false, "▼", "evicted, shutting down"},
		"gone":           {[]event.Data{gone}, false, "◎", "gone; no replacement is available yet"},
		"replaced":       {[]event.Data{gone, replaced, drained}, false, "✓", "moved to ip-10-20-9-44"},
		"another device": {[]event.Data{gone, event.NodeChanged{Node: node, Replaced: map[string]string{pod: node}}}, false, "✓", "replaced on the same node"},
		"never replaced": {[]event.Data{gone, drained}, false, "·", "moved off; no replacement was seen"},
		"moving again":   {[]event.Data{gone, replaced, is(event.PodEvicted)}, false, "▼", "evicted, shutting down"},
		"watched":        {[]event.Data{gone}, true, "·", "moved off"},
	} {
		s := newScene(80, 24).start(fleetPreview(fleets["eks"])).through(8)
		s.following = c.following
		s.emit(event.NodeChanged{Node: node, State: event.NodeDraining}).emit(c.events...).keys("home", "enter")
		if want := c.glyph + " " + pod + " " + c.fate + " ·"; !strings.Contains(strings.Join(strings.Fields(s.text()), " "), want) {
			t.Errorf("%s: want %q in:\n%s", name, want, s.text())
		}
	}

	s := newScene(80, 24).start(fleetPreview(fleets["eks"])).through(8).emit(gone, replaced)
	if want := "✓ " + pod + " moved to ip-10-20-9-44\n"; !strings.Contains(strings.ReplaceAll(s.text(), ".us-east-1.compute.internal", ""), want) {
		t.Errorf("want %q in the activity:\n%s", want, s.text())
	}
}
