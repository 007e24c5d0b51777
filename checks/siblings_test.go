package checks

import "testing"

func TestReplicasThatMustRunTogether(t *testing.T) {
	beside := func(app, key string) string {
		return "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
			"[{topologyKey: " + key + ", labelSelector: {matchLabels: {app: " + app + "}}}]}}"
	}
	const host = "kubernetes.io/hostname"
	runFixtures(t, []fixture{
		{
			name: "on one node", apps: []fixtureApp{{on: "n1 n1", spec: beside("web", host)}},
			want: []string{"blocker stranded web", "blocker last-replica web"}, says: []string{"2 nodes  do not meet its pod affinity"},
		},
		{name: "in a zone with another node", nodes: []string{"n1 pool=batch zone=a", "n2 zone=a"}, apps: []fixtureApp{{on: "n1 n1", spec: beside("web", "zone")}}},
		{name: "alone", apps: []fixtureApp{{on: "n1", spec: beside("web", host)}}, want: []string{"warning downtime web"}},
		{name: "beside another that moves", apps: []fixtureApp{{on: "n1 n1", spec: beside("db", host)}, {name: "db", on: "n1 n1"}}},
	})
}
