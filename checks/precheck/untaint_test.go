package precheck

import "testing"

func TestTaintRemains(t *testing.T) {
	const theirs = "n1 pool=batch +dedicated=batch:NoSchedule"
	remains := []string{"warning taint-remains"}
	runFixtures(t, []fixture{
		{name: "another writer's", nodes: []string{theirs, "n2"}, steps: "[untaint]", want: remains, says: []string{"dedicated=batch:NoSchedule on n1", "adopt: true"}},
		{name: "there before the maintenance", nodes: []string{theirs, "n2"}, steps: rollingSteps, want: remains},
		{name: "adopted", nodes: []string{theirs, "n2"}, steps: "[untaint: {adopt: true}]"},
		{
			name: "adopted on one node of two", nodes: []string{theirs, "n2 pool=batch +dedicated=batch:NoSchedule", "n3"},
			steps: "[untaint: {adopt: true, nodes: 1}, untaint]", want: remains, says: []string{"NoSchedule on n2,"},
		},
		{name: "an earlier run's", nodes: []string{theirs + " ours", "n2"}, steps: "[untaint]"},
		{name: "this run's", steps: rollingSteps},
		{name: "with no untaint", nodes: []string{theirs, "n2"}},
	})
}
