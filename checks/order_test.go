package checks

import "testing"

func TestRoomThatDependsOnOrderIsAWarning(t *testing.T) {
	apps := []fixtureApp{{name: "small", on: "n1 n1 n1 n1", cpu: "1"}, {name: "large", on: "n1 n1", cpu: "4"}}
	runFixtures(t, []fixture{
		{
			name: "small pods can take a piece of every node", nodes: []string{"n1 pool=batch cpu:16", "n2", "n3", "n4"}, apps: apps,
			want: []string{"warning no-capacity large"}, says: []string{"may find no node with room"},
		},
		{name: "with room in any order", nodes: []string{"n1 pool=batch cpu:16", "n2 cpu:8", "n3 cpu:8"}, apps: apps},
	})
}
