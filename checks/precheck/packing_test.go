package precheck

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

// pair is a workload with a replica to move, and one on the node "away", which takes no more.
func pair(name, on, cpu string) clustertest.App {
	return clustertest.App{Name: name, On: on + " away", CPU: cpu}
}

const (
	away          = "away cordoned cpu:64"
	prefersSpread = "topologySpreadConstraints: [{topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}]"
)

func TestPackingOfAllWaves(t *testing.T) {
	twoWaves := []string{"n1 pool=batch cpu:2", "n2 pool=batch cpu:5", "n3 cpu:6", "n4 cpu:3", away}
	smallThenLarge := []clustertest.App{pair("small", "n1", "2"), pair("large", "n2", "5")}
	oneHole := []string{"n1 pool=batch", "n2", away}
	runFixtures(t, []fixture{
		{
			name: "a packing that hardest first would miss", nodes: []string{"n1 pool=batch cpu:16", "n2 cpu:7", "n3 cpu:6", away}, steps: "[drain: {steer: true}]",
			apps: []clustertest.App{pair("a", "n1", "4"), pair("b", "n1", "3"), pair("c", "n1", "2"), pair("d", "n1", "2"), pair("e", "n1", "2")},
		},
		{
			name: "an early pod may take a late pod's room", nodes: twoWaves, apps: smallThenLarge,
			want: []string{"warning no-capacity large"}, says: []string{"its place to a pod of Deployment shop/small", "set steer: true"},
		},
		{name: "not if it is steered", nodes: twoWaves, apps: smallThenLarge, steps: "[drain: {steer: true}]"},
		{name: "nor in one wave", nodes: twoWaves, apps: smallThenLarge, steps: "[drain: {batch: all}]"},
		{
			name: "steering does not hold a pod that tolerates it", nodes: twoWaves, steps: "[drain: {steer: true}]",
			apps: []clustertest.App{{Name: "small", On: "n1 away", CPU: "2", Spec: "tolerations: [{operator: Exists, effect: PreferNoSchedule}]"}, smallThenLarge[1]},
			want: []string{"warning no-capacity large"}, says: []string{"add a node, or take fewer"},
		},
		{
			name: "no packing", nodes: twoWaves, apps: []clustertest.App{pair("small", "n1", "4"), smallThenLarge[1]},
			want: []string{"blocker no-capacity large"},
		},
		{
			name: "a Pending pod is ahead in the queue", nodes: oneHole, apps: []clustertest.App{pair("web", "n1", "3"), {Name: "new", On: "-", CPU: "2"}},
			edit: editPods(func(pod *corev1.Pod) {
				pod.Status.Conditions = slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodScheduled })
			}),
			want: []string{"blocker no-capacity web"},
		},
		{name: "not one that fits nowhere", nodes: oneHole, apps: []clustertest.App{pair("web", "n1", "3"), {Name: "new", On: "-", CPU: "5"}}},
		{
			name: "one that is waiting for room takes the node that is given back", steps: "[each: {steps: [drain, untaint]}]",
			nodes: []string{"n1 pool=batch", "n2 pool=batch", "n3 cpu:1", away},
			apps:  []clustertest.App{pair("small", "n1", "1"), pair("web", "n2", "3"), {Name: "queued", On: "-", CPU: "4"}},
			want:  []string{"blocker no-capacity web"}, says: []string{"1 Pending pod, such as shop/queued-0"},
		},
		{
			name: "a pod of an earlier batch may take the only room that a later one fits in", steps: "[each: {steps: [drain, untaint]}]",
			nodes: []string{"n1 pool=batch", "n2 pool=batch disk=ssd", "n3 disk=ssd", "n4 cpu:16", away + " disk=ssd"},
			apps:  []clustertest.App{pair("small", "n1", "2"), {Name: "large", On: "n2 away", CPU: "3", Spec: "nodeSelector: {disk: ssd}"}},
			want:  []string{"warning no-capacity large"}, says: []string{"a pod of an earlier batch"},
		},
		{
			name: "room is kept beside a pod for one that must follow it", nodes: []string{"n1 pool=batch cpu:8", "n2", "n3 cpu:2", away}, steps: "[drain: {steer: true}]",
			apps: []clustertest.App{pair("cache", "n1", "1"), pair("other", "n1", "2"), {
				On: "n1 away", CPU: "3",
				Spec: "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: cache}}}]}}",
			}},
		},
		{
			name: "steering may not hold a pod that has a preference", nodes: twoWaves, steps: "[drain: {steer: true}]",
			apps: []clustertest.App{{Name: "small", On: "n1 away", CPU: "2", Spec: prefersSpread}, smallThenLarge[1]}, want: []string{"warning no-capacity large"},
		},
	})
}

func editPods(edit func(*corev1.Pod)) func([]runtime.Object) {
	return func(objects []runtime.Object) {
		for _, o := range objects {
			if pod, ok := o.(*corev1.Pod); ok {
				edit(pod)
			}
		}
	}
}

func TestSearchThatIsCutShortSaysSo(t *testing.T) {
	// The sizes are all even and the holes odd, so a tenth of a CPU is lost in each. Only trying every way would show that.
	f := fixture{name: "twelve holes", nodes: []string{"n1 pool=batch cpu:64", "away cordoned cpu:64"}, says: []string{"the search for a packing was cut short"}}
	for i := range 12 {
		f.nodes = append(f.nodes, fmt.Sprintf("hole%d cpu:3100m", i))
	}
	for i, total := 0, 0; total <= 36000; i++ {
		cpu := 600 + 200*(i%4)
		f.apps, total = append(f.apps, pair(fmt.Sprint("app", i), "n1", fmt.Sprint(cpu, "m"))), total+cpu
	}
	if report := Run(f.build(t)); !slices.ContainsFunc(report.Findings, func(found checks.Finding) bool { return strings.Contains(found.Message, f.says[0]) }) {
		t.Errorf("no finding says %q:\n%s", f.says[0], findingsText(report.Findings))
	}
}

func TestDrainTo(t *testing.T) {
	const toNew = "[drain: {to: pool=new}]"
	nodes := []string{"n1 pool=batch", "new pool=new", "spot pool=spot karpenter.sh/capacity-type=spot cpu:16", away}
	large := []string{"n1 pool=batch", "new pool=new", away}
	for i := range 100 {
		large = append(large, fmt.Sprint("other", i))
	}
	web := []clustertest.App{pair("web", "n1", "1")}
	runFixtures(t, []fixture{
		{name: "without it a pod may land on spot", nodes: nodes, apps: web, want: []string{"warning lands-on-spot web"}},
		{name: "with it none does", nodes: nodes, apps: web, steps: toNew},
		{
			name: "too little room there", nodes: nodes, apps: []clustertest.App{pair("web", "n1", "5")}, steps: toNew,
			want: []string{"blocker off-target web", "warning lands-on-spot web"}, says: []string{"outside pool=new, on a node such as spot", "1 node  has too little cpu even when empty"},
		},
		{
			name: "waived", nodes: nodes, apps: []clustertest.App{pair("web", "n1", "5")}, steps: toNew, more: "allow: [{finding: off-target}]",
			want: []string{"warning lands-on-spot web", "allowed off-target web"},
		},
		{name: "no node matches", apps: []clustertest.App{{On: "n1 n2"}}, steps: toNew, want: []string{"blocker no-nodes"}, says: []string{"No node matches pool=new"}},
		{
			name: "the scheduler avoids those nodes", nodes: []string{"n1 pool=batch", "new pool=new +fresh:PreferNoSchedule", "other", away}, apps: web, steps: toNew,
			want: []string{"blocker off-target web"}, says: []string{"PreferNoSchedule taint"},
		},
		{
			name: "a pod that ignores steering", nodes: []string{"n1 pool=batch", "new pool=new", "other", away}, steps: toNew,
			apps: []clustertest.App{{On: "n1 away", Spec: "tolerations: [{operator: Exists, effect: PreferNoSchedule}]"}},
			want: []string{"blocker off-target web"}, says: []string{"outweigh"},
		},
		{name: "a pod with a preference", nodes: nodes, apps: []clustertest.App{{On: "n1 away", Spec: prefersSpread}}, steps: toNew, want: []string{"warning off-target web"}},
		{
			name: "a node with two soft taints weakens the steering", nodes: append([]string{"soft +a:PreferNoSchedule +b:PreferNoSchedule"}, nodes...), apps: web, steps: toNew,
			want: []string{"warning off-target web"}, says: []string{"may outweigh"},
		},
		{name: "more nodes than the scheduler looks at", nodes: large, apps: web, steps: toNew, want: []string{"warning off-target web"}},
	})
}

func put(s *cluster.Snapshot, resource cluster.Resource, o cluster.Object) {
	s.Put(cluster.Kinds()[slices.IndexFunc(cluster.Kinds(), func(k cluster.Kind) bool { return k.Resource == resource })], o)
}

func TestResourceOfADeviceClass(t *testing.T) {
	trainer := []clustertest.App{{On: "n1 away", Spec: "containers: [{name: main, resources: {limits: {example.com/gpu: 1}}}]"}}
	nodes := []string{"n1 pool=batch", "n2", away}
	with := func(change func(*cluster.Snapshot)) func(*Input) { return func(in *Input) { change(in.Snapshot) } }
	class := func(s *cluster.Snapshot) { put(s, cluster.DeviceClasses, clustertest.DeviceClass()) }
	unread := func(s *cluster.Snapshot) { s.SetGap(cluster.Gap{Resource: cluster.DeviceClasses, Forbidden: true}) }
	runFixtures(t, []fixture{
		{name: "no class provides it", nodes: nodes, apps: trainer, want: []string{"blocker stranded web"}},
		{name: "one does, and no node has a device", nodes: nodes, apps: trainer, input: with(class), want: []string{"blocker stranded web"}, says: []string{"not have the gpu devices"}},
		{name: "one does, and another node has one", nodes: nodes, apps: trainer, input: with(func(s *cluster.Snapshot) {
			class(s)
			put(s, cluster.ResourceSlices, clustertest.Pool("n2", clustertest.GPUs("n2", "big"))[0])
		})},
		{name: "classes may not be read, and its node does not list it", nodes: nodes, apps: trainer, input: with(unread), want: []string{"blocker forbidden web"}},
		{
			name: "a snapshot lacks them", nodes: nodes, apps: trainer, want: []string{"warning unchecked web"}, says: []string{"for want of deviceclasses"},
			input: with(func(s *cluster.Snapshot) { s.SetGap(cluster.Gap{Resource: cluster.DeviceClasses}) }),
		},
		{
			name: "classes are unread, and a device plugin provides it", nodes: []string{"n1 pool=batch example.com/gpu:1", "n2", away + " example.com/gpu:1"},
			apps: trainer, input: with(unread), want: []string{"blocker stranded web"},
		},
	})
}

func TestDeclaredFeatures(t *testing.T) {
	apps := []clustertest.App{{On: "n1 away", Spec: "hostNetwork: true, hostUsers: false"}}
	declaredBy := func(names ...string) func([]runtime.Object) {
		return func(objects []runtime.Object) {
			for _, o := range objects {
				if node, ok := o.(*corev1.Node); ok && slices.Contains(names, node.Name) {
					node.Status.DeclaredFeatures = []string{"UserNamespacesHostNetworkSupport"}
				}
			}
		}
	}
	nodes := []string{"n1 pool=batch", "n2", away}
	runFixtures(t, []fixture{
		{name: "no open node declares it", nodes: nodes, apps: apps, edit: declaredBy("n1"), want: []string{"blocker stranded web"}, says: []string{"not declare the feature UserNamespacesHostNetworkSupport"}},
		{name: "one does", nodes: nodes, apps: apps, edit: declaredBy("n1", "n2")},
		{name: "a cluster whose nodes declare nothing", nodes: nodes, apps: apps},
	})
}
