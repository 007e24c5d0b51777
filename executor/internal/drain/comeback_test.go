package drain

import (
	"testing"

	"github.com/taintctl/taintctl/internal/cluster"
)

func TestWhichPodsMustBeProvedAbleToComeBack(t *testing.T) {
	expectUnproved := func(s *scene, when string, want int) []candidate {
		t.Helper()
		due := s.pods.unproved(s.decide().due, s.now)
		if len(due) != want {
			t.Fatalf("%s, %d pods need a proof, want %d", when, len(due), want)
		}
		return due
	}
	web := app{On: "n1 n2"}
	expectUnproved(newScene(t, surgeFirst, web), "in a surge", 0)

	s := newScene(t, evictFirst, web)
	s.pods.takeProofs(expectUnproved(s, "at first", 1), nil, s.now)
	expectUnproved(s, "with a fresh one", 0)
	s.after(2 * provedFor)
	due := expectUnproved(s, "later", 1)

	s.pods.takeProofs(due, map[*cluster.Pod]string{due[0].task.pod(): "the webhook is down"}, s.now)
	expectDecision(t, s.decide(), "", "the webhook is down")
}
