package precheck

import (
	"testing"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

func TestMissingToleration(t *testing.T) {
	with := func(toleration string) []clustertest.App {
		return []clustertest.App{{On: "n1 n1", Spec: inPool + ", tolerations: [" + toleration + "]"}}
	}
	const meant = "intended: [shop/web]"
	missing := []string{"blocker missing-toleration web"}
	runFixtures(t, []fixture{
		{name: "it tolerates", apps: with("{key: dedicated, value: batch, effect: NoSchedule}"), more: meant, steps: "[taint: {effect: PreferNoSchedule}, drain]"},
		{name: "none", apps: with(""), more: meant, want: missing, says: []string{"- {key: dedicated, value: batch, effect: NoSchedule}"}},
		{name: "wrong key", apps: with("{key: dedicate, value: batch}"), more: meant, want: missing, says: []string{`the key "dedicate"`}},
		{name: "wrong value", apps: with("{key: dedicated, value: gpu}"), more: meant, want: missing, says: []string{`the value "gpu"`}},
		{
			name: "wrong effect", apps: with("{key: dedicated, value: batch, effect: NoSchedule}"), more: meant, steps: noExecuteSteps, want: missing,
			says: []string{"does not tolerate dedicated=batch:NoExecute", "the effect NoSchedule"},
		},
		{name: "under a soft taint alone", apps: with(""), more: meant, steps: softSteps, want: missing},
		{name: "with no pod", apps: []clustertest.App{{Kind: "CronJob", Spec: inPool}}, more: meant, want: missing},
		{
			name: "waived, it is any other workload", apps: []clustertest.App{{On: "n1", Spec: inPool}}, more: meant + "\nallow: [finding: missing-toleration]",
			want: []string{"blocker stranded web", "allowed missing-toleration web"},
		},
		{name: "named by its top owner", apps: []clustertest.App{{On: "n1", Under: "Shop"}}, more: "intended: [shop/main]", want: []string{"blocker missing-toleration main"}},
		{name: "named by itself", apps: []clustertest.App{{On: "n1", Under: "Shop"}}, more: meant, want: []string{"blocker missing-toleration main"}},
		{name: "a DaemonSet", apps: []clustertest.App{{Kind: "DaemonSet", On: "n1"}}, more: meant, steps: noExecuteSteps, want: missing},
		{name: "a DaemonSet for other nodes", apps: []clustertest.App{{Kind: "DaemonSet", On: "n2", Spec: "nodeSelector: {kubernetes.io/hostname: n2}"}}, more: "intended: [shop/*]"},
		{name: "a name that matches nothing", more: meant, want: []string{"warning unchecked"}, says: []string{"shop/web"}},
		{name: "a plan that only untaints", apps: with(""), more: meant, steps: "[untaint: {adopt: true}]"},
	})
}

func TestNotPinned(t *testing.T) {
	with := func(spec string) []clustertest.App {
		return []clustertest.App{{On: "n1", Spec: toleratesTaint + "," + spec}}
	}
	const meant = "intended: [shop/web]"
	loose := []string{"warning not-pinned web"}
	const fromClass = "containers: [{name: c, resources: {requests: {example.com/gpu: 1}}}]"
	gpusOn := func(nodes ...string) func(*Input) {
		return func(in *Input) {
			put(in.Snapshot, cluster.DeviceClasses, clustertest.DeviceClass())
			for _, node := range nodes {
				put(in.Snapshot, cluster.ResourceSlices, clustertest.Pool(node, clustertest.GPUs(node, "big"))[0])
			}
		}
	}
	unread := func(in *Input) {
		gpusOn()(in)
		in.Snapshot.SetGap(cluster.Gap{Resource: cluster.ResourceSlices, Forbidden: true})
	}
	runFixtures(t, []fixture{
		{name: "nothing draws it", apps: with(""), more: meant, want: loose, says: []string{"nodeSelector: {pool: batch}"}},
		{name: "it asks for other nodes", apps: with("nodeSelector: {zone: b}"), more: meant, want: loose, says: []string{"add no nodeSelector yet, since it asks for other nodes"}},
		{
			name: "its pods would not fit", apps: []clustertest.App{{On: "n2 n3", Spec: toleratesTaint + "," + onePerNode}}, more: meant, want: loose,
			says: []string{"add no nodeSelector yet, since its pods could not all run"},
		},
		{name: "a label that is yet to come", apps: with(""), more: meant + "\nlabels: {role: batch}", want: loose, says: []string{"check again after the rollout"}},
		{name: "a label that others have", nodes: []string{"n1 pool=batch", "n2 role=batch"}, apps: with(""), more: meant + "\nlabels: {role: batch}", want: loose, says: []string{"a label of its own"}},
		{
			name: "a restart would lose data", more: meant, want: loose, says: []string{"first save what it keeps in the emptyDir v"},
			apps: with("volumes: [{name: v, emptyDir: {}}], containers: [{name: c, volumeMounts: [{name: v, mountPath: /config}]}]"),
		},
		{name: "a selector", apps: with(inPool), more: meant},
		{name: "a selector that every node meets", nodes: []string{"n1 pool=batch os=linux", "n2 os=linux"}, apps: with("nodeSelector: {os: linux}"), more: meant, want: loose},
		{name: "the plan's label", apps: with("nodeSelector: {role: batch}"), more: meant + "\nlabels: {role: batch}"},
		{name: "a preference", more: meant, apps: with("affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: " +
			"[{weight: 1, preference: {matchExpressions: [{key: pool, operator: In, values: [batch]}]}}]}}")},
		{name: "a device", nodes: []string{"n1 pool=batch nvidia.com/gpu:1", "n2"}, more: meant, apps: with("containers: [{name: c, resources: {requests: {nvidia.com/gpu: 1}}}]")},
		{name: "a driver's device", nodes: []string{"n1 pool=batch", "n2"}, more: meant, apps: with(fromClass), input: gpusOn("n1")},
		{name: "one that other nodes have too", nodes: []string{"n1 pool=batch", "n2"}, more: meant, apps: with(fromClass), input: gpusOn("n1", "n2"), want: loose},
		{name: "one that is yet to be published", nodes: []string{"n1 pool=batch", "n2"}, more: meant, apps: with(fromClass), input: gpusOn()},
		{name: "one that could not be read", apps: with(fromClass), more: meant, input: unread, want: []string{"warning unchecked web"}, says: []string{"resourceslices"}},
		{name: "the same, with a selector for other nodes", apps: with(fromClass + ", nodeSelector: {pool: other}"), more: meant, input: unread, want: loose},
		{name: "a DaemonSet", apps: []clustertest.App{{Kind: "DaemonSet", On: "n1 n2", Spec: toleratesTaint}}, more: meant},
	})
}

func TestCamper(t *testing.T) {
	trainer := clustertest.App{Name: "trainer", On: "n1", Spec: inPool + "," + toleratesTaint}
	const meant = "intended: [shop/trainer]"
	camps := []string{"warning camper web"}
	runFixtures(t, []fixture{
		{name: "keyless", apps: []clustertest.App{{On: "n1", Spec: toleratesAll}}, want: camps, says: []string{"no key"}},
		{name: "keyless, off the targets", apps: []clustertest.App{{On: "n2", Spec: toleratesAll}}},
		{name: "keyless and intended", apps: []clustertest.App{{Name: "trainer", On: "n1", Spec: inPool + "," + toleratesAll}}, more: meant},
		{name: "keyless DaemonSet and static pods", apps: []clustertest.App{{Kind: "DaemonSet", On: "n1", Spec: toleratesAll}, {Kind: "Node", Name: "proxy", On: "n1", Spec: toleratesAll}}},
		{name: "keyed, when none is intended", apps: []clustertest.App{{On: "n1", Spec: toleratesTaint}}},
		{name: "keyed, when another is intended", apps: []clustertest.App{{On: "n1", Spec: toleratesTaint}, trainer}, more: meant, want: camps, says: []string{"not intended"}},
	})
}
