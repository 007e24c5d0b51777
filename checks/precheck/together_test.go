package precheck

import (
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/conventions"
)

const (
	preStop     = "containers: [{name: main, lifecycle: {preStop: {sleep: {seconds: 5}}}}]"
	bothInBatch = "names: [n1, n2]"
)

func TestServices(t *testing.T) {
	type apps = []clustertest.App
	one := func(name, on string) clustertest.App {
		return clustertest.App{Kind: "StatefulSet", Name: name, On: on, Roles: "db", Spec: "containers: [{name: main, image: " + name + ", lifecycle: {preStop: {sleep: {seconds: 5}}}}]"}
	}
	pinned := func(name, on string) clustertest.App { a := one(name, on); a.LocalVolumes = true; return a }
	waiting := []string{"warning downtime a", "warning downtime b", "warning waits-for-node a", "warning waits-for-node b"}
	runFixtures(t, []fixture{
		{name: "two of a colour move one by one", steps: evictSteps, apps: apps{{On: "n1 n1 n2 n2", Roles: "active active preview preview", Spec: preStop}}},
		{
			name: "the last Ready pod of a colour", steps: evictSteps, apps: apps{{On: "n1 n2? n2 n2", Roles: "active active preview preview", Spec: preStop}},
			want: []string{"blocker last-replica web"}, says: []string{"web-0, the last Ready pod of Service shop/active"},
		},
		{
			name: "an operator has relabelled one pod", want: []string{"blocker last-replica web"}, says: []string{"Service shop/replica"},
			apps: apps{{Kind: "StatefulSet", On: "n2 n1 n3?", Labels: map[string]string{"role": "replica"}, Roles: "primary replica replica", Spec: preStop}},
		},
		{name: "the other one is starting", steps: evictSteps, apps: apps{{On: "n1 n2* n2 n2", Roles: "active active preview preview", Spec: preStop}}},
		{
			name: "a primary's is only downtime", apps: apps{{Kind: "Database", On: "n1 n2 n3", Roles: "primary replica replica", Spec: preStop}},
			want: []string{"warning downtime web"}, says: []string{"the only pod of Service shop/primary"},
		},
		{name: "a surge keeps the last one", apps: apps{{On: "n1", Labels: map[string]string{"role": "db"}, Spec: preStop}, one("b", "n2?")}},
		{
			name: "one batch holds all its pods", targets: bothInBatch, steps: pairwiseSteps, apps: apps{pinned("a", "n1"), pinned("b", "n2")},
			want: slices.Concat([]string{"blocker last-replica a", "blocker last-replica b"}, waiting), says: []string{"would leave Service shop/db with no Ready pod", "batch: auto"},
		},
		{name: "a node at a time", targets: bothInBatch, steps: rollingSteps, apps: apps{pinned("a", "n1"), pinned("b", "n2")}, want: waiting},
		{name: "one can move away first", steps: rollingSteps, apps: apps{pinned("a", "n1"), one("b", "n1")}, want: waiting[:3]},
	})
}

func TestMembers(t *testing.T) {
	type apps = []clustertest.App
	shard := func(name, on string) clustertest.App {
		return clustertest.App{Kind: "Shard", Name: name, On: on, LocalVolumes: true}
	}
	owned := func(name, on string) clustertest.App {
		return clustertest.App{Kind: "StatefulSet", Name: name, On: on, Under: "Store", LocalVolumes: true}
	}
	agent := func(node string) clustertest.App {
		return clustertest.App{Name: "exporter-" + node, On: node, Under: "Store", Spec: "nodeSelector: {kubernetes.io/hostname: " + node + "}"}
	}
	under := func(stores ...string) func(*Input) {
		return func(in *Input) {
			var shards []metav1.PartialObjectMetadata
			for i, name := range []string{"a", "b"} {
				owner := metav1.OwnerReference{APIVersion: "example.com/v1", Kind: "Store", Name: stores[i], Controller: new(true)}
				shards = append(shards, metav1.PartialObjectMetadata{ObjectMeta: clustertest.Meta(name, owner)})
			}
			in.Snapshot.SetOwners(cluster.OwnerKind{APIVersion: "example.com/v1", Kind: "Shard", Namespace: "shop"}, shards)
			in.Snapshot.SetOwners(cluster.OwnerKind{APIVersion: "example.com/v1", Kind: "Store", Namespace: "shop"},
				[]metav1.PartialObjectMetadata{{ObjectMeta: clustertest.Meta("x")}, {ObjectMeta: clustertest.Meta("y")}})
		}
	}
	shards := apps{shard("a", "n1"), shard("b", "n2")}
	waiting := []string{"warning downtime a", "warning downtime b", "warning waits-for-node a", "warning waits-for-node b"}
	blocked := slices.Concat([]string{"blocker last-replica a", "blocker last-replica b"}, waiting)
	ownerWaits := []string{"warning downtime main", "warning waits-for-node main"}
	runFixtures(t, []fixture{
		{
			name: "two in one batch", targets: bothInBatch, steps: pairwiseSteps, apps: apps{owned("a", "n1"), owned("b", "n2"), owned("c", "n3")},
			want: append([]string{"blocker last-replica main"}, ownerWaits...), says: []string{"both are part of Store shop/main", "batch: auto"},
		},
		{name: "a node at a time", targets: bothInBatch, steps: rollingSteps, apps: apps{owned("a", "n1"), owned("b", "n2")}, want: ownerWaits},
		{name: "two on one node have no other way", steps: rollingSteps, apps: apps{owned("a", "n1"), owned("b", "n1"), owned("c", "n3")}, want: ownerWaits},
		{
			name: "the others are down already", steps: rollingSteps, apps: apps{owned("a", "n2?"), owned("b", "n1"), owned("c", "n3?")},
			want: append([]string{"blocker last-replica main"}, ownerWaits...), says: []string{"the last Ready one of its members"},
		},
		{name: "the other is starting on the same node", steps: rollingSteps, apps: apps{owned("a", "n1*"), owned("b", "n1")}, want: append([]string{"blocker last-replica main"}, ownerWaits...)},
		{name: "one of them is not", steps: rollingSteps, apps: apps{owned("a", "n2?"), owned("b", "n1"), owned("c", "n3")}, want: ownerWaits},
		{name: "agents of one node each", targets: bothInBatch, steps: pairwiseSteps, apps: apps{agent("n1"), agent("n2")}, want: ownerWaits},
		{name: "under one top owner", targets: bothInBatch, steps: pairwiseSteps, apps: shards, input: under("x", "x"), want: blocked, says: []string{"Store shop/x"}},
		{name: "under two", targets: bothInBatch, steps: pairwiseSteps, apps: shards, input: under("x", "y"), want: waiting},
		{name: "under owners that were not read", targets: bothInBatch, steps: pairwiseSteps, apps: shards, want: blocked, says: []string{"of kind Shard, could not be read"}},
	})
}

func TestGroups(t *testing.T) {
	llm := func(on string, edits ...func(*clustertest.App)) []clustertest.App {
		a := clustertest.App{Kind: "LeaderWorkerSet", Name: "llm", On: on}
		for _, edit := range edits {
			edit(&a)
		}
		return []clustertest.App{a}
	}
	rack := func(a *clustertest.App) { a.Exclusive, a.CPU = "rack=a", "3" }
	pinned := func(a *clustertest.App) { a.LocalVolumes = true }
	const restarts, down = "warning group-restart llm", "warning downtime llm"
	runFixtures(t, []fixture{
		{name: "a worker of each of two", apps: llm("n2 n1 n3 | n3 n1 n2"), want: []string{restarts}, says: []string{"LeaderWorkerSet shop/llm", "llm-0 on n2", "llm-1-2 on n2"}},
		{name: "all of a group on the node", apps: llm("n1 n1 | n2 n3")},
		{name: "an only group", apps: llm("n2 n1 n3"), want: []string{down, restarts}, says: []string{"has one group"}},
		{
			name: "the other group is broken", apps: llm("n2 n1 | n3 n2?"),
			want: []string{"blocker last-replica llm", restarts}, says: []string{"last Ready group", "only llm-0 is Ready"},
		},
		{name: "its own group is broken", apps: llm("n2? n1 | n3 n2"), want: []string{restarts}},
		{
			name: "a member elsewhere asks not to be evicted", apps: llm("n2 n1 | n3 n3"), edit: editEach(func(pod *corev1.Pod) {
				if pod.Name == "llm-0" {
					pod.Annotations = map[string]string{conventions.DoNotDisrupt: "true"}
				}
			}),
			want: []string{"blocker do-not-evict llm", restarts},
		},
		{
			name: "its rack is drained, and another is free", nodes: []string{"n1 pool=batch rack=a", "n2 pool=batch rack=a", "n3 rack=b cpu:5", "n4 rack=c", "n5 rack=c"},
			apps: llm("n1 n2", rack), want: []string{down, restarts},
		},
		{
			name: "part of its rack is", nodes: []string{"n1 pool=batch rack=a", "n2 rack=a", "n3 rack=b", "n4 rack=b"},
			apps: llm("n2 n1", rack), want: []string{down, restarts},
		},
		{
			name: "no one rack holds both its workers", nodes: []string{"n1 pool=batch rack=a", "n2 rack=a cpu:7", "n3 rack=b cpu:7"},
			apps: llm("n2 n1 n2", rack), want: []string{"blocker no-capacity llm", down, restarts},
		},
		{
			name: "no rack holds it", nodes: []string{"n1 pool=batch rack=a", "n2 rack=a", "n3 rack=b"},
			apps: llm("n2 n1", rack), want: []string{"blocker no-capacity llm", down, restarts},
		},
		{name: "workers that wait for their nodes, one by one", targets: bothInBatch, steps: rollingSteps, apps: llm("n3 n1 | n3 n2", pinned), want: []string{restarts, "warning waits-for-node llm"}},
		{
			name: "one batch has a worker of each", targets: bothInBatch, steps: pairwiseSteps, apps: llm("n3 n1 | n3 n2", pinned),
			want: []string{"blocker last-replica llm", restarts, "warning waits-for-node llm"}, says: []string{"all 2 of its Ready groups", "batch: auto"},
		},
		{
			name: "one eviction is all that a budget must allow", steps: rollingSteps, apps: llm("n2 n1 n1 | n2 n3 n3", pinned, func(a *clustertest.App) { a.Budgets = []string{"max 1"} }),
			want: []string{restarts, "warning waits-for-node llm"},
		},
		{
			name: "a pinned worker keeps the group on its rack", nodes: []string{"n1 pool=batch rack=a", "n2 rack=a", "n3 rack=b cpu:9", "n4 rack=b"},
			steps: rollingSteps, apps: llm("n2 n1", rack, pinned), want: []string{down, restarts, "warning waits-for-node llm"},
		},
		{
			name: "to is not for its members elsewhere", nodes: []string{"n1 pool=batch", "n2", "n3 pool=new"}, steps: "[drain: {to: pool=new}]",
			apps: llm("n2 n1", func(a *clustertest.App) { a.CPU = "3" }), want: []string{down, restarts},
		},
		{name: "its intended workers tolerate the taint", more: "intended: [shop/llm]", apps: llm("n2 n1"), edit: tolerating("llm-0"), want: []string{"warning not-pinned llm"}},
		{name: "only their leaders do", more: "intended: [shop/llm]", apps: llm("n2 n1"), edit: tolerating("llm"), want: []string{"blocker missing-toleration llm"}},
		{name: "one batch has both workers of one", targets: bothInBatch, steps: pairwiseSteps, apps: llm("n3 n1 n2 | n3 n3 n3", pinned), want: []string{restarts, "warning waits-for-node llm"}},
	})
}

// tolerating has the named StatefulSet and its pods tolerate every taint.
func tolerating(set string) func([]runtime.Object) {
	all := []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	return func(objects []runtime.Object) {
		for _, o := range objects {
			if s, ok := o.(*appsv1.StatefulSet); ok && s.Name == set {
				s.Spec.Template.Spec.Tolerations = all
			}
			if pod, ok := o.(*corev1.Pod); ok && pod.OwnerReferences[0].Name == set {
				pod.Spec.Tolerations = all
			}
		}
	}
}

func TestGangs(t *testing.T) {
	const once = "restartPolicy: Never"
	type apps = []clustertest.App
	jobSet := map[string]string{"jobset.sigs.k8s.io/jobset-name": "train"}
	volcano := map[string]string{"scheduling.k8s.io/group-name": "train"}
	const atOnce = "[drain: {waitForJobs: 0s}]"
	interrupted := []string{"blocker job-interrupted web"}
	runFixtures(t, []fixture{
		{name: "a Job alone has a retry to spare", steps: atOnce, apps: apps{{Kind: "Job", On: "n1 n2", Spec: once}}},
		{
			name: "in a JobSet it has none", steps: atOnce, apps: apps{{Kind: "Job", On: "n1", Spec: once, Labels: jobSet}, {Kind: "Job", Name: "driver", On: "n2", Spec: once, Labels: jobSet}},
			want: interrupted, says: []string{"JobSet shop/train", "driver-0"},
		},
		{name: "unless it is the only pod", steps: atOnce, apps: apps{{Kind: "Job", On: "n1", Spec: once, Labels: jobSet}}},
		{name: "Volcano's is waited for", apps: apps{{Kind: "VolcanoJob", On: "n1 n2", Spec: once, Annotations: volcano}}},
		{name: "Kueue's bare pods are too", apps: apps{
			{Kind: "Pod", On: "n1", Spec: once, Labels: map[string]string{"kueue.x-k8s.io/pod-group-name": "g"}},
			{Kind: "Pod", Name: "b", On: "n2", Spec: once, Labels: map[string]string{"kueue.x-k8s.io/pod-group-name": "g"}},
		}},
		{name: "a native PodGroup", steps: atOnce, apps: apps{{Kind: "Job", On: "n1 n2", Spec: once + ", schedulingGroup: {podGroupName: g}"}}, want: interrupted, says: []string{"PodGroup shop/g"}},
		{
			name: "a parameter server is part of the job", steps: atOnce,
			apps: apps{{Kind: "TFJob", On: "n1", Annotations: volcano}, {Kind: "TFJob", Name: "chief", On: "n2", Spec: once, Annotations: volcano}}, want: interrupted,
		},
		{name: "a Deployment that Volcano schedules is no gang", steps: atOnce, apps: apps{{On: "n1 n2", Annotations: volcano}}},
	})
}

func TestAutoBatchesKeepApartWhatGoesTogether(t *testing.T) {
	pinned := func(name, on string) clustertest.App {
		return clustertest.App{Kind: "StatefulSet", Name: name, On: on, LocalVolumes: true}
	}
	member := func(name, on string) clustertest.App { a := pinned(name, on); a.Under = "Store"; return a }
	served := func(name, on string) clustertest.App { a := pinned(name, on); a.Roles = "db"; return a }
	for name, apps := range map[string][]clustertest.App{
		"members":        {member("a", "n1"), member("b", "n2"), member("c", "n4")},
		"a Service's":    {served("a", "n1"), served("b", "n2")},
		"the last group": {{Kind: "LeaderWorkerSet", On: "n4 n1 | n4 n2", LocalVolumes: true}},
	} {
		in := fixture{nodes: []string{"n1", "n2", "n3", "n4"}, apps: apps, targets: "names: [n1, n2, n3]", more: "limits: {maxUnavailable: 3}", steps: "[each: {batch: auto, steps: " + rebootSteps + "}]"}.build(t)
		batches := Batches(in, nil)[0]
		if len(batches) != 2 || slices.ContainsFunc(batches, func(batch []string) bool { return slices.Contains(batch, "n1") && slices.Contains(batch, "n2") }) {
			t.Errorf("%s: the batches are %v", name, batches)
		}
	}
}
