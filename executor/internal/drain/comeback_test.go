package drain

import (
	"testing"

	"github.com/taintctl/taintctl/internal/cluster"
)

func TestWhichPodsMustBeProvedAbleToComeBack(t *testing.T) {
	expectUnproved := func(s *scene, when string, want int) []*task {
		t.Helper()
		tasks := s.pods.unproved(s.decide().due, s.now)
		if len(tasks) != want {
			t.Fatalf("%s, %d pods need a proof, want %d", when, len(tasks), want)
		}
		return tasks
	}
	web := app{On: "n1 n2"}
	expectUnproved(newScene(t, surgeFirst, web), "in a surge", 0)

	s := newScene(t, evictFirst, web)
	s.pods.takeProofs(expectUnproved(s, "at first", 1), nil, s.now)
	expectUnproved(s, "with a fresh one", 0)
	s.after(2 * provedFor)
	tasks := expectUnproved(s, "later", 1)

	s.pods.takeProofs(tasks, map[*cluster.Pod]string{tasks[0].pod(): "the webhook is down"}, s.now)
	expectDecision(t, s.decide(), "", "the webhook is down")
}
