package hook

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/taintctl/taintctl/checks/gates"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/plan"
	"github.com/taintctl/taintctl/test/plantest"
)

func TestWhatMustFollowADestroyedMachine(t *testing.T) {
	const short = " (1 of 2 nodes are there)"
	for name, c := range map[string]struct {
		// added is a node that has joined, and daemon and static place the pods as in machine.
		added, daemon, static        string
		oldRemains, deleting, byName bool
		want                         string
	}{
		"the old Node remains":                       {oldRemains: true, want: "node n1 to be deleted"},
		"no node has come":                           {want: "a node in the place of n1" + short},
		"the plan names its nodes":                   {byName: true, want: "nothing"},
		"a node of another pool":                     {added: "n3 pool=web", daemon: "n3", want: "a node in the place of n1" + short},
		"a node that is being deleted":               {added: "n3 pool=batch", daemon: "n3", deleting: true, want: "a node in the place of n1" + short},
		"a node that is not Ready":                   {added: "n3 pool=batch broken", daemon: "n3", want: "the new node n3 to be Ready" + short},
		"a node that its cloud has yet to set up":    {added: "n3 pool=batch +node.cloudprovider.kubernetes.io/uninitialized:NoSchedule", want: "the new node n3 to be Ready" + short},
		"a node that Karpenter has yet to register":  {added: "n3 pool=batch +karpenter.sh/unregistered:NoExecute", want: "the new node n3 to be Ready" + short},
		"a node that lacks the old one's DaemonSet":  {added: "n3 pool=batch", want: "DaemonSet shop/cni to be Ready on n3" + short},
		"a node whose own static pod is not Ready":   {added: "n3 pool=batch", daemon: "n3", static: "n3?", want: "static pod shop/etcd-0 to be Ready on n3" + short},
		"a node with the old name that is not Ready": {added: "n1 pool=batch broken", want: "the new node n1 to be Ready" + short},
		"a node that is well":                        {added: "n3 pool=batch", daemon: "n3", want: "nothing"},
	} {
		t.Run(name, func(t *testing.T) {
			p := plantest.Parse(t, "steps: [each: {steps: [drain, run: {command: [a], recreate: true}]}]")
			if c.byName {
				p.Nodes = plan.Nodes{Names: []string{"n1", "n2"}}
			}
			record := &state.Record{Targets: []string{"n1", "n2"}, Baseline: &gates.Baseline{UIDs: map[string]types.UID{"n1": "old"}}}
			objects := clustertest.Sketch(t, []string{"n2 pool=batch"}, []clustertest.App{{Kind: "DaemonSet", Name: "cni", On: c.daemon}, {Kind: "Node", Name: "etcd", On: c.static}})
			if c.added != "" {
				added := clustertest.Node(c.added)
				if c.deleting {
					added.DeletionTimestamp = new(metav1.NewTime(clustertest.Now()))
				}
				objects = append(objects, added)
			}
			old := clustertest.Node("n1 pool=batch")
			if !c.oldRemains {
				old = nil
			}
			if got := messageOf(missingReplacement(cluster.FromObjects(objects...), old, p, record, hookOnAWellNode(t))); got != c.want {
				t.Errorf("it waits for %q, want %q", got, c.want)
			}
		})
	}
}
