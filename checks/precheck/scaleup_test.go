package precheck

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/conventions"
)

// withNodePool adds one that has 8 CPUs, of this many.
func withNodePool(limit string) func(*Input) {
	return func(in *Input) {
		pool := &conventions.NodePool{}
		pool.Name, pool.Spec.Limits, pool.Status.Resources = "general", corev1.ResourceList{"cpu": resource.MustParse(limit)}, corev1.ResourceList{"cpu": resource.MustParse("8")}
		kinds := cluster.Kinds()
		in.Snapshot.Put(kinds[slices.IndexFunc(kinds, func(k cluster.Kind) bool { return k.Resource == cluster.NodePools })], pool)
	}
}

func TestScaleUp(t *testing.T) {
	const scalesUp = "[drain: {scaleUp: true}]"
	two, full := []string{"n1 pool=batch", "n2"}, []clustertest.App{{On: "n1 n2", CPU: "3"}}
	runFixtures(t, []fixture{
		{name: "it is offered before the waiver", nodes: two, apps: full, input: withNodePool("99"), want: []string{"blocker no-capacity web"}, says: []string{"Fix: set scaleUp: true"}},
		{name: "a lack of room becomes a warning", nodes: two, apps: full, steps: scalesUp, input: withNodePool("99"), want: []string{"warning needs-nodes web"}},
		{name: "so does a lack of nodes", nodes: two, apps: []clustertest.App{{On: "n1 n2", Spec: onePerNode}}, steps: scalesUp, want: []string{"warning needs-nodes web"}, says: []string{"no sign of"}},
		{name: "with room it says nothing", nodes: two, apps: []clustertest.App{{On: "n1 n2"}}, steps: scalesUp},
		{name: "a limit blocks", nodes: two, apps: full, steps: scalesUp, input: withNodePool("10"), want: []string{"blocker no-capacity web"}, says: []string{"limit of 10 cpu"}},
		{
			name: "a selector that no pool meets", nodes: two, apps: []clustertest.App{{On: "n1 n1", Spec: inPool}}, steps: scalesUp, input: withNodePool("99"),
			want: []string{"blocker stranded web"}, says: []string{"NodePool general makes no node that meets the requirement pool In batch", "Fix: lift what keeps"},
		},
		{
			name: "a pod with a local volume still waits for its node", nodes: two, steps: "[each: {steps: [drain: {scaleUp: true}, untaint]}]",
			apps: []clustertest.App{{Kind: "StatefulSet", On: "n1 n2", LocalVolumes: true}}, want: []string{"warning waits-for-node web"},
		},
		{
			name: "a placeholder must not preempt", nodes: two, steps: scalesUp,
			apps: []clustertest.App{pair("web", "n1", "3"), {Name: "batch", On: "n2", CPU: "3", Spec: "priority: -50"}},
			want: []string{"blocker no-capacity web"}, says: []string{"a placeholder would preempt"},
		},
		{
			name: "it takes a priority as low as any other pod's", nodes: two, steps: scalesUp, want: []string{"warning needs-nodes web"},
			apps: []clustertest.App{pair("web", "n1", "3"), {Name: "batch", On: "n2", CPU: "3", Spec: "priority: -5, priorityClassName: low"}},
		},
		{
			name: "room outside to does not count", nodes: append(two, away), apps: []clustertest.App{pair("web", "n1", "1")}, steps: "[drain: {scaleUp: true, to: pool=new}]",
			want: []string{"warning needs-nodes web"},
		},
		{
			name: "every node may be replaced", nodes: []string{"n1 pool=batch", "n2 pool=batch"}, apps: full, want: []string{"warning needs-nodes web"},
			steps: "[each: {steps: [drain: {evict: all, scaleUp: true}, run: {command: [destroy], recreate: true}]}]",
		},
		{
			name: "without it, each new node has room for the next batch", nodes: []string{"n1 pool=batch", "n2 pool=batch", "n3"}, apps: full,
			steps: "[each: {steps: [drain: {evict: all}, run: {command: [destroy], recreate: true}]}]",
		},
	})
}

func TestWhatTaintsDoToAutoscalers(t *testing.T) {
	group := []string{"n1 pool=batch eks.amazonaws.com/nodegroup=g", "n2 eks.amazonaws.com/nodegroup=g"}
	pool := []string{"n1 pool=batch karpenter.sh/nodepool=p", "n2 karpenter.sh/nodepool=p"}
	runFixtures(t, []fixture{
		{name: "one hard taint in a group", nodes: group, steps: hardSteps, want: []string{"warning autoscaler"}, says: []string{"can stop the EKS node group g from growing"}},
		{name: "also for a while", nodes: group, steps: "[each: {steps: [drain, untaint]}]", want: []string{"warning autoscaler"}},
		{name: "not with a cordon", nodes: group, steps: "[drain: {cordon: true}]"},
		{name: "nor under the key that it leaves out", nodes: group, steps: hardSteps, taint: conventions.StatusTaintPrefix + "/soon"},
		{name: "one hard taint in a NodePool", nodes: pool, steps: hardSteps},
		{name: "a soft taint that stays", nodes: pool, steps: softSteps, want: []string{"warning autoscaler"}, says: []string{"may buy nodes"}},
		{name: "a whole NodePool", nodes: []string{pool[0], "n2"}, steps: hardSteps, want: []string{"warning autoscaler"}, says: []string{"replace every node of it"}},
	})
}
