package executor

import (
	"fmt"
	"strings"
	"testing"
)

const rolling = "steps: [each: {batch: 2, steps: [drain, run: {command: [patch]}, untaint]}]"

func TestRemainingWaves(t *testing.T) {
	p := parsePlan(t, rolling)
	key := eachKey(p, 0)
	for name, c := range map[string]struct {
		record record
		want   string
	}{
		"a new run":               {record{}, "drain[a b] run[a b] untaint[a b] drain[c] run[c] untaint[c]"},
		"after a failed attempt":  {record{Done: map[string][]string{key: {"a", "c"}}}, "drain[b] run[b] untaint[b]"},
		"a node is gone":          {record{Wave: 3, Gone: []string{"c"}}, ""},
		"in the midst of a batch": {record{Wave: 2, Batch: &batch{Nodes: []string{"a", "b"}}}, "untaint[a b] drain[c] run[c] untaint[c]"},
		"in a batch that shrank": {
			record{Wave: 2, Batch: &batch{Nodes: []string{"b"}, Rest: []string{"a"}}, Gone: []string{"c"}},
			"untaint[b] drain[a] run[a] untaint[a]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := &forecast{session: &session{record: &c.record}, plan: p, waves: p.Waves([]string{"a", "b", "c"})}
			var got []string
			for _, w := range f.remaining() {
				got = append(got, fmt.Sprint(w.Action.Kind, w.Nodes))
			}
			if got := strings.ReplaceAll(strings.Join(got, " "), " [", "["); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestDoneNodesOutliveAnEditUnlessItChangesTheHook(t *testing.T) {
	key := eachKey(parsePlan(t, rolling), 0)
	if edited := parsePlan(t, "steps: [precheck, each: {steps: [drain: {timeout: 1h}, run: {command: [patch]}, untaint]}]"); eachKey(edited, 1) != key {
		t.Error("a longer timeout would patch the done nodes again")
	}
	if other := parsePlan(t, strings.Replace(rolling, "patch", "upgrade", 1)); eachKey(other, 0) == key {
		t.Error("another command would skip nodes that it never ran on")
	}
}
