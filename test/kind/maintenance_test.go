package kind_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func outOfService(node *corev1.Node) bool {
	return node.Spec.Unschedulable || !h.NodeReady(node) || slices.Contains(h.TaintsOf(node), maintenanceTaint)
}

func bootIDs(c *h.Cluster) map[string]string {
	ids := map[string]string{}
	for _, node := range c.Nodes() {
		ids[node.Name] = node.Status.NodeInfo.BootID
	}
	return ids
}

// expectRebootedEmpty checks that every node has rebooted, and was never down with a pod other than a DaemonSet's.
func expectRebootedEmpty(t *testing.T, c *h.Cluster, seen *h.Observer, before map[string]string) {
	t.Helper()
	for node, id := range bootIDs(c) {
		if id == before[node] {
			t.Errorf("%s has not rebooted", node)
		}
	}
	hit := map[string]string{}
	seen.Replay(func(s h.State) {
		for _, pod := range s.Pods {
			if node := s.Nodes[pod.Spec.NodeName]; node != nil && !h.NodeReady(node) && pod.OwnerReferences[0].Kind != "DaemonSet" {
				hit[pod.Name] = node.Name
			}
		}
	})
	h.Equal(t, "pods on a node that was down", hit, nil)
}

func TestMaintenanceWaitsForEachReplicaOnALocalVolume(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	nodes := c.AddNodes(3)
	c.StatefulSet("shop/db", 3, h.On(nodes...), h.LocalVolumes(), h.StartsIn(time.Second))
	hook := newHook(t, c, c.RebootCommand(time.Second))

	c.Check(maintenancePlan(c, 3, "")).Expect("blocker", "last-replica", "shop/db")
	plan := maintenancePlan(c, 1, "reboot: true")
	c.Check(plan).Expect("warning", "waits-for-node", "shop/db")
	hook.expect()

	found, boots, seen := c.NodeStates(), bootIDs(c), c.Observe()
	c.Run("rollout", plan, "--yes").ExpectExit(0)

	hook.expect(nodes...)
	h.Equal(t, "most nodes out at once", seen.MostNodesAtOnce(outOfService), 1)
	h.Equal(t, "fewest Ready replicas", seen.LowestReady("shop/db"), 2)
	h.Equal(t, "Ready replicas", c.ReadyOn("shop/db"), nodes)
	expectRebootedEmpty(t, c, seen, boots)
	c.ExpectNodeStates(found)
	c.ExpectNoPodDeletes()
}

func TestMaintenanceOfABusyClusterTwoAtATime(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	var nodes []string
	for _, zone := range []string{"a", "b", "c"} {
		nodes = append(nodes, c.AddNodes(4, h.InZone(zone))...)
	}
	c.EditNode("n5", h.Tainted("theirs:PreferNoSchedule"))
	slow := h.StartsIn(300 * time.Millisecond)
	c.DaemonSet("kube-system/agent", h.Tolerates(""))
	c.Deployment("shop/web", 12, slow, h.Requests("cpu=4"))
	c.PDB("shop/web", h.MaxUnavailable("2"))
	c.Deployment("shop/api", 6, slow, h.Requests("cpu=4"), h.AntiAffinity(corev1.LabelHostname))
	c.PDB("shop/api", h.MinAvailable("5"))
	c.Deployment("shop/cart", 2, slow, h.On("n1", "n2"))
	c.Deployment("shop/search", 3, slow, h.On("n3"))
	c.PDB("shop/search", h.MaxUnavailable("100%"))
	c.StatefulSet("data/db", 3, slow, h.On("n1", "n5", "n9"), h.LocalVolumes())
	c.PDB("data/db", h.MaxUnavailable("1"))
	c.Deployment("batch/workers", 6)
	hook := newHook(t, c, c.RebootCommand(500*time.Millisecond))

	found, boots, seen := c.NodeStates(), bootIDs(c), c.Observe()
	run := c.Start("rollout", maintenancePlan(c, 2, "reboot: true"), "--yes")
	for i, replicas := range []int{12, 4, 9, 6} {
		run.Await("the next batch", func() bool { return len(hook.nodes()) > 2*i })
		c.Scale("batch/workers", replicas)
	}
	run.Wait().ExpectExit(0)

	h.Equal(t, "nodes that the hook ran on", slices.Sorted(slices.Values(hook.nodes())), slices.Sorted(slices.Values(nodes)))
	h.Equal(t, "most nodes out at once", seen.MostNodesAtOnce(outOfService), 2)
	for workload, least := range map[string]int{"shop/web": 10, "shop/api": 5, "data/db": 2, "shop/cart": 1, "shop/search": 1, "batch/workers": 1} {
		if got := seen.LowestReady(workload); got < least {
			t.Errorf("%s fell to %d Ready pods, want at least %d", workload, got, least)
		}
	}
	expectRebootedEmpty(t, c, seen, boots)
	c.ExpectNodeStates(found)
	h.Equal(t, "pods that taintctl deleted", c.Requests().Verb("delete").To("pods").Names(), nil)
}

func TestMaxUnavailableShrinksTheBatch(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.AddNodes(1, h.Cordoned())
	hook := newHook(t, c)

	found, seen := c.NodeStates(), c.Observe()
	c.Run("rollout", maintenancePlan(c, 2, "", "limits: {maxUnavailable: 50%}"), "--yes").ExpectExit(0)

	h.Equal(t, "nodes that the hook ran on", slices.Sorted(slices.Values(hook.nodes())), []string{"n1", "n2", "n3", "n4"})
	h.Equal(t, "most nodes out at once", seen.MostNodesAtOnce(outOfService), 2)
	c.ExpectNodeStates(found)
}

func TestMaxUnavailableWaitsForANodeThatIsDown(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	nodes := c.AddNodes(3)
	c.KillKubelet("n3")
	hook := newHook(t, c)

	seen := c.Observe()
	run := c.Start("rollout", maintenancePlan(c, 1, "", "limits: {maxUnavailable: 1}"), "--yes", "-o", "json")
	run.AwaitEvent("waiting", `"max-unavailable"`, "n3")
	hook.expect()
	c.ReviveKubelet("n3")
	run.Wait().ExpectExit(0)

	hook.expect(nodes...)
	h.Equal(t, "most nodes out at once", seen.MostNodesAtOnce(outOfService), 1)
}

func TestTheAutoscalerIsKeptFromANodeInMaintenance(t *testing.T) {
	t.Parallel()
	const keep = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	c := h.New(t)
	c.AddNodes(1)
	c.AddNodes(1, func(n *corev1.Node) { n.Annotations = map[string]string{keep: "true"} })
	c.AddNodes(1, func(n *corev1.Node) { n.Annotations = map[string]string{keep: "false"} })
	hook := newHook(t, c)

	found, seen := c.NodeStates(), c.Observe()
	c.Run("rollout", maintenancePlan(c, 1, ""), "--yes").ExpectExit(0)

	hook.expect("n1", "n2", "n3")
	h.Equal(t, "most nodes out at once", seen.MostNodesAtOnce(outOfService), 1)
	for _, change := range seen.Changes() {
		if node := change.Node; node != nil && slices.Contains(h.TaintsOf(node), maintenanceTaint) && node.Annotations[keep] != "true" {
			t.Errorf("%s was out, and the autoscaler free to remove it", node.Name)
		}
	}
	c.ExpectNodeStates(found)
}

func TestMaxUnavailableGivesUpAtTheGatesTimeout(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	hook := newHook(t, c)
	hook.hold("n1")
	run := c.Start("rollout", c.Plan(`
		name: patch
		taint: maintenance
		nodes: {names: [n1, n2, n3]}
		gates: {soak: 0s, timeout: 5s}
		limits: {maxUnavailable: 1}
		steps: [each: {steps: [drain, run: {command: [./hook.sh]}, untaint]}]`), "--yes")
	hook.await(run, "n1")
	c.EditNode("n3", h.Cordoned())
	hook.release("n1")
	run.Wait().ExpectExit(4).ExpectOutput("maxUnavailable", "n3")

	hook.expect("n1")
	c.ExpectTaints("n2")
	h.Equal(t, "n3 is cordoned", c.Node("n3").Spec.Unschedulable, true)
}
