package precheck

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

func TestReplicasThatMustRunTogether(t *testing.T) {
	beside := func(app, key string) string {
		return "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
			"[{topologyKey: " + key + ", labelSelector: {matchLabels: {app: " + app + "}}}]}}"
	}
	const host = "kubernetes.io/hostname"
	runFixtures(t, []fixture{
		{
			name: "on one node", apps: []clustertest.App{{On: "n1 n1", Spec: beside("web", host)}},
			want: []string{"blocker stranded web", "blocker last-replica web"}, says: []string{"2 nodes  do not meet its pod affinity"},
		},
		{name: "in a zone with another node", nodes: []string{"n1 pool=batch zone=a", "n2 zone=a"}, apps: []clustertest.App{{On: "n1 n1", Spec: beside("web", "zone")}}},
		{name: "alone", apps: []clustertest.App{{On: "n1", Spec: beside("web", host)}}, want: []string{"warning downtime web"}},
		{name: "beside another that moves", apps: []clustertest.App{{On: "n1 n1", Spec: beside("db", host)}, {Name: "db", On: "n1 n1"}}},
	})
}

func TestAStatefulSetMakesItsPodsInOrder(t *testing.T) {
	set := func(on string) []clustertest.App { return []clustertest.App{{Kind: "StatefulSet", On: on}} }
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
