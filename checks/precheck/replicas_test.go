package precheck

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

func TestLastReplica(t *testing.T) {
	pool := []string{"n1 pool=batch", "n2 pool=batch", "n3 pool=batch", "n4"}
	local := func(on string) []clustertest.App {
		return []clustertest.App{{Kind: "StatefulSet", On: on, LocalVolumes: true}}
	}
	const last, waits = "blocker last-replica web", "warning waits-for-node web"
	runFixtures(t, []fixture{
		{name: "both in one batch", nodes: pool, apps: local("n1 n2"), steps: pairwiseSteps, want: []string{last, waits}, says: []string{"batch: 1"}},
		{name: "a batch of two would do", nodes: pool, apps: local("n2 n3"), steps: "[each: {batch: 3, steps: [drain, untaint]}]", want: []string{last, waits}, says: []string{"batch: 2"}},
		{name: "both on one node", nodes: pool, apps: local("n1 n1"), steps: rollingSteps, want: []string{last, waits}, says: []string{"no batch size"}},
		{name: "the third is not Ready", nodes: pool, apps: local("n1 n2 n4?"), steps: pairwiseSteps, want: []string{last, waits}},
		{name: "in different batches", nodes: pool, apps: local("n2 n3"), steps: pairwiseSteps, want: []string{waits}},
		{name: "they can run elsewhere", nodes: pool, apps: []clustertest.App{{On: "n1 n2"}}, steps: pairwiseSteps},
		{name: "the only Ready one of two", apps: []clustertest.App{{On: "n1 n2?"}}, steps: evictSteps, want: []string{last}, says: []string{"only web-0 is Ready"}},
		{name: "the other is starting", apps: []clustertest.App{{On: "n1 n2*"}}, steps: evictSteps},
		{name: "the only Ready one stays", apps: []clustertest.App{{On: "n1? n2"}}},
		{
			name: "resumed while the other waits for its node", apps: []clustertest.App{{On: "- n2", Spec: onePerNode + "," + inPool}}, steps: rollingSteps,
			nodes: []string{"n1 pool=batch +dedicated=batch:NoSchedule cordoned ours", "n2 pool=batch", "n3"},
			input: func(in *Input) { in.Waves = in.Waves[1:] }, want: []string{waits},
		},
		{name: "stranded together", apps: local("n1 n1"), want: []string{"blocker stranded web", last}},
		{name: "a waiver counts on new nodes", nodes: pool, apps: local("n1 n2"), more: "allow: [finding: stranded]", want: []string{"allowed stranded web"}},
		{
			name: "left Pending one after the other", nodes: pool, apps: local("n1 n2"), more: "allow: [{finding: stranded, acceptPending: true}]",
			want: []string{last, "allowed stranded web"},
		},
	})
}

func TestDowntime(t *testing.T) {
	down := []string{"warning downtime web"}
	runFixtures(t, []fixture{
		{name: "one replica", apps: []clustertest.App{{On: "n1"}}, steps: evictSteps, want: down, says: []string{"take surge: false out"}},
		{name: "two replicas", apps: []clustertest.App{{On: "n1 n1"}}, steps: evictSteps},
		{name: "one replica that is down already", apps: []clustertest.App{{On: "n1?"}}},
		{name: "one replica that is not drained", apps: []clustertest.App{{On: "n1"}}, steps: hardSteps},
		{name: "one pod of a custom controller", apps: []clustertest.App{{Kind: "Cache", On: "n1"}}, want: down},
		{name: "it surges", apps: []clustertest.App{{On: "n1"}}},
		{
			name: "its strategy cannot surge", apps: []clustertest.App{{On: "n1"}}, want: down, says: []string{"cannot surge"},
			edit: editEach(func(d *appsv1.Deployment) { d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType }),
		},
	})
}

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
