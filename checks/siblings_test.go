package checks

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
)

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

func TestAStatefulSetMakesItsPodsInOrder(t *testing.T) {
	set := func(on string) []fixtureApp { return []fixtureApp{{kind: "StatefulSet", on: on}} }
	parallel := editEach(func(s *appsv1.StatefulSet) { s.Spec.PodManagementPolicy = appsv1.ParallelPodManagement })
	runFixtures(t, []fixture{
		{name: "an earlier pod is stuck", apps: set("n2? n3 n1"), want: []string{"blocker stranded web"}, says: []string{"web-2 back", "not Ready: web-0"}},
		{name: "an earlier pod is starting", apps: set("n2* n3 n1")},
		{name: "a later pod is stuck", apps: set("n1 n3 n2?")},
		{name: "in parallel", apps: set("n2? n3 n1"), edit: parallel},
		{
			name: "an earlier pod waits for the batch that is out", apps: set("- n3 n2"), steps: rollingSteps,
			nodes: []string{"n1 pool=batch +dedicated=batch:NoSchedule cordoned ours", "n2 pool=batch", "n3"},
			input: func(in *Input) { in.Waves = in.Waves[1:] },
		},
	})
}
