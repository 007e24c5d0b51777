package precheck

import (
	"testing"

	"github.com/taintctl/taintctl/internal/conventions"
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

func TestAutoscaler(t *testing.T) {
	const gke = " cloud.google.com/gke-nodepool="
	whole := []string{"n1 pool=batch" + gke + "a", "n2 pool=batch" + gke + "a", "n3" + gke + "b"}
	warned := []string{"warning autoscaler"}
	runFixtures(t, []fixture{
		{name: "a whole pool", nodes: whole, want: warned, says: []string{"GKE node pool a", "--node-taints", "stop growing"}},
		{name: "a whole NodePool", nodes: []string{"n1 pool=batch karpenter.sh/nodepool=a", "n2"}, want: warned, says: []string{"spec.template.spec.taints"}},
		{name: "part of a pool", nodes: whole, steps: "[drain: {nodes: 1, cordon: true}]"},
		{name: "a pool that is given back", nodes: whole, steps: pairwiseSteps},
		{name: "a key that the autoscaler ignores", nodes: whole, taint: conventions.StatusTaintPrefix + "/patching"},
	})
}
