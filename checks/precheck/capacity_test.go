package precheck

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/taintctl/taintctl/checks"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

func TestNoCapacity(t *testing.T) {
	two := []string{"n1 pool=batch cpu:16", "n2"}
	three := []clustertest.App{{Name: "a", On: "n1 n1", CPU: "750m"}, {Name: "b", On: "n1 n1", CPU: "750m"}, {Name: "c", On: "n1 n1", CPU: "750m"}}
	short := []string{"blocker no-capacity c"}
	runFixtures(t, []fixture{
		{name: "each fits alone", nodes: two, apps: three, want: short, says: []string{"500m cpu short: a pod needs 750m", "n2, has 250m"}},
		{
			name: "a surge needs room", nodes: two, want: []string{"blocker no-capacity web"},
			apps: []clustertest.App{{On: "n1", CPU: "2"}, {Name: "hog", On: "n2", CPU: "3"}},
		},
		{name: "with no drain", nodes: two, apps: three, steps: hardSteps, want: short, says: []string{"at its next restart"}},
		{name: "an exact fit", nodes: []string{"n1 pool=batch cpu:16", "n2 cpu:4500m"}, apps: three},
		{name: "pods that stay need no room", nodes: two, apps: []clustertest.App{three[0], three[1], {Name: "c", On: "n1 n1", CPU: "750m", Spec: toleratesTaint}}},
		{name: "a terminating pod is about to free its room", nodes: two, apps: []clustertest.App{three[0], three[1], {Name: "old", On: "n2!", CPU: "4"}}},
		{
			name: "an earlier wave has used the room", nodes: []string{"n1 pool=batch", "n2 pool=batch", "n3"},
			apps: []clustertest.App{{Name: "b", On: "n1 n1", CPU: "1500m"}, {Name: "c", On: "n2 n2", CPU: "1500m"}}, want: short,
		},
		{
			name: "a node that has come back has room again", nodes: []string{"n1 pool=batch", "n2 pool=batch", "n3"}, steps: rollingSteps,
			apps: []clustertest.App{{Name: "b", On: "n1 n1", CPU: "1500m"}, {Name: "c", On: "n2 n2", CPU: "1500m"}},
		},
		{
			name: "a taint and then a drain count each pod once", nodes: []string{"n1 pool=batch", "n2"}, steps: "[taint: {effect: NoSchedule}, drain]",
			apps: []clustertest.App{{On: "n1 n1", CPU: "2"}},
		},
		{name: "too large for any other node", nodes: two, apps: []clustertest.App{{On: "n1", CPU: "8"}}, want: []string{"blocker stranded web"}, says: []string{"cpu"}},
		{
			name: "it would fit by preempting", nodes: two, apps: []clustertest.App{{Name: "c", On: "n1 n1", CPU: "2", Spec: "priority: 100"}, {On: "n2", CPU: "4"}},
			want: short, says: []string{"preempting"},
		},
	})
}

func TestRoomIsMeasuredWhileMostNodesAreOut(t *testing.T) {
	nodes := []string{"n1 pool=batch", "n2 pool=batch", "n3", "n4 +other:NoSchedule"}
	apps := []clustertest.App{{On: "n1 n2 n3", CPU: "1"}}
	for steps, want := range map[string]checks.Room{
		"[drain]":     {Resource: "cpu", Nodes: 1, Allocatable: 4000, Before: 1000, After: 3000},
		hardSteps:     {Resource: "cpu", Nodes: 1, Allocatable: 4000, Before: 1000, After: 3000},
		rollingSteps:  {Resource: "cpu", Nodes: 2, Allocatable: 8000, Before: 2000, After: 3000},
		pairwiseSteps: {Resource: "cpu", Nodes: 1, Allocatable: 4000, Before: 1000, After: 3000},
		softSteps:     {Resource: "cpu", Nodes: 3, Allocatable: 12000, Before: 3000, After: 3000},
	} {
		room := Run(fixture{nodes: nodes, apps: apps, steps: steps}.build(t)).Room
		if len(room) != 2 || room[1].Resource != "memory" {
			t.Fatalf("%s: room is %v, want cpu and memory", steps, room)
		}
		if diff := cmp.Diff(want, room[0]); diff != "" {
			t.Errorf("%s (-want +got):\n%s", steps, diff)
		}
	}
}

// Without a drain, pods move when they restart, in an order that nobody chooses.
func TestRoomThatDependsOnOrderIsAWarning(t *testing.T) {
	apps := []clustertest.App{{Name: "small", On: "n1 n1 n1 n1", CPU: "1"}, {Name: "large", On: "n1 n1", CPU: "4"}}
	runFixtures(t, []fixture{
		{
			name: "small pods can take a piece of every node", nodes: []string{"n1 pool=batch cpu:16", "n2", "n3", "n4"}, apps: apps, steps: hardSteps,
			want: []string{"warning no-capacity large"}, says: []string{"may find no node with room"},
		},
		{
			name: "another pool's lack of room does not hide it", steps: hardSteps,
			nodes: []string{"n1 pool=batch cpu:32", "n2", "n3", "n4", "n5 gpu=yes +gpu:NoSchedule"},
			apps: append([]clustertest.App{
				{Name: "trainer", On: "n1 n1", CPU: "3", Spec: "nodeSelector: {gpu: 'yes'}, tolerations: [{key: gpu, operator: Exists}]"},
			}, apps...),
			want: []string{"blocker no-capacity trainer", "warning no-capacity large"},
		},
		{name: "with room in any order", nodes: []string{"n1 pool=batch cpu:16", "n2 cpu:8", "n3 cpu:8"}, apps: apps, steps: hardSteps},
		{name: "a drain chooses the order", nodes: []string{"n1 pool=batch cpu:16", "n2", "n3", "n4"}, apps: apps},
	})
}

func TestSparePods(t *testing.T) {
	const idle = "containers: [{name: main, image: pause, resources: {requests: {cpu: 3}}}], "
	nodes := []string{"n1 pool=batch", "n2", away}
	beside := func(spare clustertest.App, spec string) []clustertest.App {
		spare.Name = "spare"
		return []clustertest.App{{On: "n1 away", CPU: "2", Spec: spec}, spare}
	}
	spare := clustertest.App{On: "n2", Spec: idle + "priority: -1"}
	full := []string{"blocker no-capacity web"}
	runFixtures(t, []fixture{
		{name: "their room is free", nodes: nodes, apps: beside(spare, "")},
		{name: "not for a pod that never preempts", nodes: nodes, apps: beside(spare, "preemptionPolicy: Never"), want: full},
		{name: "nor for one of their own priority", nodes: nodes, apps: beside(spare, "priority: -1"), want: full},
		{
			name: "nor where a pod that works would be preempted first", nodes: nodes, want: full,
			apps: append(beside(spare, ""), clustertest.App{Kind: "Job", Name: "train", On: "n2", CPU: "1", Spec: "priority: -5"}),
		},
		{name: "one that works is none", nodes: nodes, apps: beside(clustertest.App{On: "n2", CPU: "3", Spec: "priority: -1"}, ""), want: full},
		{name: "nor one of the usual priority", nodes: nodes, apps: beside(clustertest.App{On: "n2", Spec: idle + "priority: 0"}, ""), want: full},
		{name: "one on a target needs no node", nodes: []string{"n1 pool=batch", "n2 cpu:1"}, apps: []clustertest.App{{On: "n1", Spec: spare.Spec}}},
	})
}

func TestOperatingSystems(t *testing.T) {
	const windows = "w1 kubernetes.io/os=windows cpu:16"
	web := []clustertest.App{pair("web", "n1", "2")}
	runFixtures(t, []fixture{
		{name: "a Linux node has room", nodes: []string{"n1 pool=batch", "n2", windows, away}, apps: web},
		{name: "only Windows has", nodes: []string{"n1 pool=batch", "n2 cpu:1", windows, away}, apps: web, want: []string{"blocker off-target web"}, says: []string{"w1"}},
	})
}
