package kind_test

import (
	"bytes"
	"encoding/json"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// killedRun is what a release left in the cluster when it was killed during the hook of n2, the second of three targets.
type killedRun struct {
	Record corev1.ConfigMap     `json:"record"`
	Lease  coordinationv1.Lease `json:"lease"`
	Nodes  []corev1.Node        `json:"nodes"`
}

// killedRunPlan uses every kind of change that a run records: taint, label, cordon and annotation.
const killedRunPlan = `
	owner: platform
	labels: {reserved: batch}
	gates: {soak: 0s}
	steps:
	  - each:
	      steps:
	        - drain: {evict: all, excludeFromLoadBalancers: 0s}
	        - run: {command: [./hook.sh]}
	        - untaint
	  - taint: {effect: NoSchedule}`

// killedRunCluster has the targets n1 to n3, the spare node n4, and a workload on the given nodes.
func killedRunCluster(t *testing.T, podsOn ...string) *h.Cluster {
	c := h.New(t)
	c.AddNodes(3, h.Labelled("pool=batch"), h.Tainted("theirs:PreferNoSchedule"))
	c.AddNodes(1)
	c.Deployment("shop/web", len(podsOn), h.On(podsOn...))
	c.PDB("shop/web", h.MaxUnavailable("1"))
	return c
}

func TestReleasedRunIsShownResumedAndRolledBack(t *testing.T) {
	t.Parallel()
	if *recordRelease != "" && !t.Run("record", recordKilledRun) {
		return
	}
	t.Run("resume", func(t *testing.T) {
		t.Parallel()
		forEachReleased(t, "killed-run", testResumeOfReleasedRun)
	})
	t.Run("restore", func(t *testing.T) {
		t.Parallel()
		forEachReleased(t, "killed-run", testRestoreOfReleasedRun)
	})
	t.Run("rollback", func(t *testing.T) {
		t.Parallel()
		forEachReleased(t, "killed-run", testRollbackOfReleasedRun)
	})
}

func testResumeOfReleasedRun(t *testing.T, dir string) {
	c := killedRunCluster(t, "n4", "n3")
	restoreKilledRun(t, c, dir)
	hook, plan := newHook(t, c), c.File("plan.yaml", readFixture(t, dir, "plan.yaml"))
	var released, today map[string]any
	if err := json.Unmarshal([]byte(readFixture(t, dir, "status.json")), &released); err != nil {
		t.Fatal(err)
	}
	c.Run("status", "reserve-batch", "-o", "json").ExpectExit(0).JSON(&today)
	var listed struct{ Runs []map[string]any }
	c.Run("status", "-o", "json").ExpectExit(0).JSON(&listed)
	h.Equal(t, "listed runs", listed.Runs, []map[string]any{today})
	for field, want := range released {
		h.Equal(t, "status field "+field, withoutNewFields(today[field], want), want)
	}

	c.Run("rollout", plan, "--yes", "--retry-hooks").ExpectExit(0)

	hook.expect("n2", "n3")
	status := statusOf(c.CLI)
	h.Equal(t, "run and state", []any{status.Run, status.State}, []any{released["run"], "succeeded"})
	for _, node := range []string{"n1", "n2", "n3"} {
		c.ExpectTaints(node, batchHard, "theirs:PreferNoSchedule")
		h.Equal(t, "cordon of "+node, c.Node(node).Spec.Unschedulable, false)
	}
	c.ExpectNoPodDeletes()
}

func testRollbackOfReleasedRun(t *testing.T, dir string) {
	c := killedRunCluster(t, "n4", "n3")
	before := c.NodeStates()
	restoreKilledRun(t, c, dir)
	c.ExpectTaints("n2", batchHard, "theirs:PreferNoSchedule")

	run := c.Start("rollback", "reserve-batch", "--yes", "-o", "json")
	run.AwaitEvent("rollback-preview", `"unfinishedHooks":["n2"]`)
	run.Wait().ExpectExit(0)

	c.ExpectNodeStates(before)
	h.Equal(t, "state", statusOf(c.CLI).State, "rolled-back")
}

func testRestoreOfReleasedRun(t *testing.T, dir string) {
	c := killedRunCluster(t, "n4", "n3")
	restoreKilledRun(t, c, dir)

	c.Run("restore", "n2", "--yes").ExpectExit(0)

	c.ExpectTaints("n2", "theirs:PreferNoSchedule")
	h.Equal(t, "cordoned", cordoned(c), nil)
}

// withoutNewFields drops from today's JSON the fields that the released JSON does not have.
func withoutNewFields(today, released any) any {
	switch today := today.(type) {
	case map[string]any:
		kept := map[string]any{}
		fields, _ := released.(map[string]any)
		for name, field := range fields {
			kept[name] = withoutNewFields(today[name], field)
		}
		return kept
	case []any:
		if items, _ := released.([]any); len(items) == len(today) {
			kept := make([]any, len(items))
			for i := range items {
				kept[i] = withoutNewFields(today[i], items[i])
			}
			return kept
		}
	}
	return today
}

func restoreKilledRun(t *testing.T, c *h.Cluster, dir string) {
	t.Helper()
	var run killedRun
	if err := yaml.UnmarshalStrict([]byte(readFixture(t, dir, "objects.yaml")), &run); err != nil {
		t.Fatal(err)
	}
	restoreNodes(c, run.Nodes)
	replaceNodeUIDs(t, c, &run.Record)
	c.Create(&run.Record, &run.Lease)
}

// replaceNodeUIDs gives a record the UIDs of this cluster's nodes, which the API server chooses. It would take them for new machines.
func replaceNodeUIDs(t *testing.T, c *h.Cluster, record *corev1.ConfigMap) {
	t.Helper()
	const key = "record.json.zst"
	text, err := zstd.DecodeTo(nil, record.BinaryData[key])
	if err != nil {
		t.Fatal(err)
	}
	var stored struct {
		Baseline struct{ UIDs map[string]string }
	}
	if err := json.Unmarshal(text, &stored); err != nil {
		t.Fatal(err)
	}
	for name, uid := range stored.Baseline.UIDs {
		text = bytes.ReplaceAll(text, []byte(uid), []byte(c.Node(name).UID))
		record.BinaryData[key] = zstd.EncodeTo(nil, text)
	}
}

func restoreNodes(c *h.Cluster, nodes []corev1.Node) {
	for _, saved := range nodes {
		c.EditNode(saved.Name, func(node *corev1.Node) {
			node.Labels, node.Annotations = saved.Labels, saved.Annotations
			node.Spec.Taints, node.Spec.Unschedulable = saved.Spec.Taints, saved.Spec.Unschedulable
		})
	}
}

// portable leaves out what the API server assigns.
func portable(m metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: m.Name, Namespace: m.Namespace, Labels: m.Labels, Annotations: m.Annotations}
}

func portableNodes(c *h.Cluster) []corev1.Node {
	var nodes []corev1.Node
	for _, node := range c.Nodes() {
		nodes = append(nodes, corev1.Node{ObjectMeta: portable(node.ObjectMeta), Spec: node.Spec})
	}
	return nodes
}

func recordKilledRun(t *testing.T) {
	c := killedRunCluster(t, "n1", "n3")
	hook, plan := newHook(t, c), reservePool(c.CLI, killedRunPlan)
	hook.hold("n2")
	process := c.Start("rollout", plan, "--yes")
	hook.await(process, "n2")
	process.Signal(syscall.SIGKILL)
	hook.release("n2")
	process.Wait()
	c.Eventually("the Lease to expire", func() bool { return statusOf(c.CLI).State == "interrupted" })

	record, err := c.Client.CoreV1().ConfigMaps("kube-system").Get(t.Context(), "taintctl-reserve-batch", metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	lease, err := c.Client.CoordinationV1().Leases("kube-system").Get(t.Context(), record.Name, metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	record.ObjectMeta, lease.ObjectMeta = portable(record.ObjectMeta), portable(lease.ObjectMeta)
	run := killedRun{Record: *record, Lease: *lease, Nodes: portableNodes(c)}
	objects, err := yaml.Marshal(run)
	if err != nil {
		t.Fatal(err)
	}
	saveFixture(t, "killed-run/objects.yaml", string(objects))
	saveFixture(t, "killed-run/plan.yaml", readFixture(t, plan))
	saveFixture(t, "killed-run/status.json", c.Run("status", "reserve-batch", "-o", "json").ExpectExit(0).Stdout)
}

// test/compat holds the exit codes that need no cluster.
func TestReleasedExitCodesOfAFailedRunAreKept(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	for _, ending := range []struct {
		onFailure string
		code      int
	}{{"rollback", 4}, {"halt", 5}} {
		plan := c.Plan(`
			name: reserve
			taint: dedicated=batch
			nodes: {names: [n1]}
			gates: {soak: 0s, timeout: 1s, commands: [{name: untainted, command: [./gate.sh]}]}
			steps: [{taint: {effect: NoSchedule}}]
			onFailure: ` + ending.onFailure)
		c.Script("gate.sh", `test -z "$(`+h.ShellLine(c.KubectlCommand("get", "node", "n1", "-o", "jsonpath={.spec.taints}"))+`)"`)
		c.Run("rollout", plan, "--yes").ExpectExit(ending.code)
	}
}
