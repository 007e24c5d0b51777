package drain

import (
	"testing"
)

func TestRoomIsScarceUnlessAllFitWithRoomForOneMore(t *testing.T) {
	for nodes, want := range map[string]bool{"n3 cpu:1": true, "n3 cpu:2": true, "n3 cpu:3": false} {
		s := newSceneOn(t, []string{"n1 cordoned", "n2 cordoned ours", nodes}, "", app{On: "n1", CPU: "1"}, app{Name: "theirs", On: "n2", CPU: "1"})
		if got := roomIsScarce(s.pods.rules, s.snapshot, []string{"test"}); got != want {
			t.Errorf("with %s, scarce is %t", nodes, got)
		}
	}
}

func TestAPodWaitsForTheTurnOverRoom(t *testing.T) {
	for name, c := range map[string]struct {
		room       roomAccess
		due, waits string
	}{
		"it has the turn":         {due: "evict web-0"},
		"it has yet to ask":       {room: roomAccess{unqueued: true}, waits: "the API server"},
		"another run goes before": {room: roomAccess{ahead: "other"}, waits: "plan other to get nodes"},
	} {
		s := newScene(t, "", app{On: "n1"})
		next := choose(s.pods, s.snapshot, outside{room: c.room}, s.now)
		if steps(next) != c.due || !next.needsRoom {
			t.Errorf("%s: due %q, needs room %t", name, steps(next), next.needsRoom)
		}
		expectWait(t, next, c.waits)
	}
}
