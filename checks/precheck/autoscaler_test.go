package precheck

import "testing"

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
