package executor

import (
	"strings"
	"testing"
)

func TestHowManyNodesOfABatchGoOut(t *testing.T) {
	for name, c := range map[string]struct {
		nodes []string
		limit int
		want  string
	}{
		"all, within the limit":                 {[]string{"n1", "n2", "n3"}, 2, "n1 n2"},
		"the first, up to the limit":            {[]string{"n1", "n2", "n3"}, 1, "n1"},
		"a cordoned target counts":              {[]string{"n1", "n2", "n3 cordoned"}, 2, "n1"},
		"so does one that is not Ready":         {[]string{"n1", "n2", "n3 broken"}, 1, ""},
		"one that is out already adds nothing":  {[]string{"n1", "n2 broken", "n3"}, 1, "n2"},
		"even if more are out than it allows":   {[]string{"n1", "n2 cordoned", "n3 broken"}, 1, "n2"},
		"a taint alone leaves a node available": {[]string{"n1", "n2", "n3" + closedByRun}, 1, "n1"},
	} {
		out := unavailable(newScene(t, maintenance, c.nodes).snapshot.Nodes())
		if got := strings.Join(withinLimit([]string{"n1", "n2"}, out, c.limit), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
