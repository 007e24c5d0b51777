package executor

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/plan"
	"github.com/taintctl/taintctl/test/plantest"
)

type app = clustertest.App

const (
	// closedByRun follows the name of a node that the scene's run has tainted.
	closedByRun = " +dedicated=batch:NoSchedule ours"
	// maintenance has the waves drain, run and untaint, for n1 and then for n2.
	maintenance = "steps: [each: {steps: [drain, run: {command: [patch], reboot: true}, untaint]}]"
)

// scene is a run on n1 and n2, which began when all was well.
type scene struct {
	plan     *plan.Plan
	record   *state.Record
	snapshot *cluster.Snapshot
}

// newScene has the cluster as it is now. Before the run, each node had a Ready pod of the DaemonSet agent.
func newScene(t *testing.T, fields string, nodes []string, apps ...app) scene {
	t.Helper()
	before := cluster.FromObjects(clustertest.Sketch(t, []string{"n1", "n2"}, []app{agent("n1 n2")})...)
	record := &state.Record{Run: "earlier", Targets: []string{"n1", "n2"}}
	record.Begin("test", before, clustertest.Now())
	return scene{plantest.Parse(t, fields), record, cluster.FromObjects(clustertest.Sketch(t, nodes, apps)...)}
}

func agent(on string) app {
	return app{Kind: "DaemonSet", Name: "agent", On: on, Spec: "tolerations: [{operator: Exists}]"}
}

func (s scene) wave(index int) plan.Wave { return s.record.Waves(s.plan)[index] }

// existing returns those of the named nodes that the cluster has.
func (s scene) existing(names []string) []*corev1.Node {
	return slices.DeleteFunc(slices.Clone(s.snapshot.Nodes()), func(node *corev1.Node) bool { return !slices.Contains(names, node.Name) })
}
