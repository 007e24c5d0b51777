package precheck

import (
	"testing"
	"time"
)

func TestConflicts(t *testing.T) {
	runFixtures(t, []fixture{
		{
			name: "the taint has another value", nodes: []string{"n1 pool=batch +dedicated=gpu:PreferNoSchedule", "n2"},
			want: []string{"blocker taint-conflict"}, says: []string{`"gpu" on n1`, "kubectl taint node n1 dedicated-"},
		},
		{name: "the taint has the same value", nodes: []string{"n1 pool=batch +dedicated=batch:NoExecute", "n2"}},
		{name: "another value off the targets", nodes: []string{"n1 pool=batch", "n2", "n3 +dedicated=gpu:NoSchedule"}},
		{name: "a taint key of Kubernetes", taint: "node.kubernetes.io/unschedulable", want: []string{"blocker taint-conflict"}},
		{name: "a taint key of an autoscaler", taint: "ToBeDeletedByClusterAutoscaler", want: []string{"blocker taint-conflict"}},
		{name: "a role", taint: "node-role.kubernetes.io/infra", more: "labels: {node-role.kubernetes.io/infra: x}"},
		{name: "the label has another value", more: "labels: {pool: gpu}", want: []string{"blocker label-conflict"}, says: []string{`"batch" on n1`}},
		{name: "the label has the same value", more: "labels: {pool: batch}"},
		{name: "a label key of Kubernetes", more: "labels: {topology.kubernetes.io/zone: a}", want: []string{"blocker label-conflict"}},
	})
}

func TestWholeCluster(t *testing.T) {
	all := []string{"n1 pool=batch", "n2 pool=batch"}
	whole := []string{"blocker whole-cluster"}
	runFixtures(t, []fixture{
		{name: "every node", nodes: all, steps: hardSteps, want: whole},
		{name: "the rest are closed", nodes: []string{"n1 pool=batch", "n2 cordoned", "n3 +control-plane:NoSchedule"}, want: whole, says: []string{"the rest are"}},
		{name: "the rest have a soft taint", nodes: []string{"n1 pool=batch", "n2 +spot:PreferNoSchedule"}},
		{name: "every node, softly", nodes: all, steps: softSteps},
		{name: "every node, in turn", nodes: all, steps: rollingSteps},
		{name: "every node, in one batch", nodes: all, steps: pairwiseSteps, want: whole, says: []string{"batch smaller"}},
		{name: "every node had a taint of its own", nodes: []string{"n1 pool=batch +a:NoSchedule", "n2 +b:NoSchedule"}},
		{name: "waived", nodes: all, more: "allow: [finding: whole-cluster]", want: []string{"allowed whole-cluster"}},
	})
}

func TestOutsideWindow(t *testing.T) {
	const nights = `window: {days: [Wed], from: "22:00", to: "04:00", timeZone: UTC}`
	runFixtures(t, []fixture{
		{name: "closed", more: nights, want: []string{"blocker outside-window"}, says: []string{"22:00", "--wait"}},
		{name: "open", more: nights, input: func(in *Input) { in.Now = in.Now.Add(13 * time.Hour) }},
		{name: "closed, for a check", more: nights, input: func(in *Input) { in.WindowWarns = true }, want: []string{"warning outside-window"}, says: []string{"next opens Wed 3 Mar 22:00"}},
	})
}

func TestAutoscaler(t *testing.T) {
	const gke = " cloud.google.com/gke-nodepool="
	whole := []string{"n1 pool=batch" + gke + "a", "n2 pool=batch" + gke + "a", "n3" + gke + "b"}
	warned := []string{"warning autoscaler"}
	runFixtures(t, []fixture{
		{name: "a whole pool", nodes: whole, want: warned, says: []string{"GKE node pool a", "--node-taints", "stop growing"}},
		{name: "a whole NodePool", nodes: []string{"n1 pool=batch karpenter.sh/nodepool=a", "n2"}, want: warned, says: []string{"spec.template.spec.taints"}},
		{name: "part of a pool", nodes: whole, steps: "[drain: {nodes: 1}]"},
		{name: "a pool that is given back", nodes: whole, steps: pairwiseSteps},
		{name: "a key that the autoscaler ignores", nodes: whole, taint: statusTaintPrefix + "/patching"},
	})
}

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
