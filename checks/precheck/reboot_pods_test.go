package precheck

import (
	"testing"

	"github.com/taintctl/taintctl/internal/cluster/clustertest"
)

func TestAnEtcdPodThatIsNotReadyCountsAgainstTheQuorum(t *testing.T) {
	const member = " pool=batch node-role.kubernetes.io/control-plane="
	nodes := []string{"n1" + member, "n2" + member, "n3" + member, "n4"}
	etcd := func(on string) []clustertest.App {
		return []clustertest.App{{Kind: "Node", Name: "etcd", On: on, Labels: map[string]string{"component": "etcd"}}}
	}
	labelled := func(key, value string) []clustertest.App {
		return []clustertest.App{{Kind: "Node", Name: "member", On: "n1 n2 n3?", Labels: map[string]string{key: value}}}
	}
	runFixtures(t, []fixture{
		{name: "all are Ready", nodes: nodes, apps: etcd("n1 n2 n3"), steps: rollingSteps},
		{name: "one is not", nodes: nodes, apps: etcd("n1 n2 n3?"), steps: rollingSteps, want: []string{"blocker quorum"}, says: []string{"n3"}},
		{name: "on kOps", nodes: nodes, apps: labelled("k8s-app", "etcd-manager-main"), steps: rollingSteps, want: []string{"blocker quorum"}},
		{name: "on OpenShift", nodes: nodes, apps: labelled("app", "etcd"), steps: rollingSteps, want: []string{"blocker quorum"}},
		{name: "an API server on Talos", nodes: nodes, apps: labelled("k8s-app", "kube-apiserver"), steps: rollingSteps, want: []string{"blocker quorum"}},
	})
}

func TestABatchOfRebootsKeepsADaemonSetsMinimum(t *testing.T) {
	nodes := []string{"n1 pool=batch", "n2 pool=batch", "n3", "n4"}
	ingress := []clustertest.App{{Kind: "DaemonSet", On: "n1 n2", Spec: toleratesAll + ", nodeSelector: {pool: batch}", Budgets: []string{"min 1"}}}
	runFixtures(t, []fixture{
		{name: "one at a time", nodes: nodes, apps: ingress, steps: rollingSteps},
		{
			name: "both at once", nodes: nodes, apps: ingress, steps: pairwiseSteps,
			want: []string{"blocker budget-blocks web", "warning downtime web"}, says: []string{"batch: 1"},
		},
	})
}
