//go:build karpenter

package karpenter

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func planFor(c *h.Cluster, node, steps string) string {
	return c.Plan(fmt.Sprintf("name: patch\ntaint: maintenance\nnodes: {names: [%s]}\ngates: {soak: 0s}\nsteps: [%s]", node, steps))
}

func TestAFullPoolIsDrainedUnlessItIsAtItsLimit(t *testing.T) {
	c := start(t)
	fill(t, c, 2)
	node := c.Nodes()[0].Name
	plan := planFor(c, node, "drain: {scaleUp: true}")
	first := c.WorkloadsOn(node)[0]
	c.Check(planFor(c, node, "drain")).Expect("blocker", "no-capacity", first).Mentions("set scaleUp: true")

	limit := func(limits string) {
		c.Kubectl("patch", "nodepool/general", "--type=merge", "--patch", `{"spec":{"limits":`+limits+`}}`)
	}
	c.AwaitKubectl("wait", "nodepool/general", "--for=jsonpath={.status.resources.nodes}=2")
	limit(`{"cpu":"8"}`)
	c.Check(plan).Expect("blocker", "no-capacity", first).Mentions("NodePool general", "limit of 8 cpu")
	snapshot := c.File("cluster.json", c.Kubectl("get", "nodes,pods,deploy,rs,pdb,nodepools", "--all-namespaces", "--output=json"))
	h.Offline(t).Check(plan, "--snapshot", snapshot).Expect("blocker", "no-capacity", first).Mentions("limit of 8 cpu")
	limit(`{"cpu":null,"nodes":"2"}`)
	c.Check(plan).Expect("blocker", "no-capacity", first).Mentions("limit of 2 nodes")

	limit(`{"cpu":"100","nodes":null}`)
	bootsIn(c, 3*time.Second)
	c.Check(plan).Expect("warning", "needs-nodes", first)
	seen := c.Observe()
	c.Run("rollout", plan, "--yes").ExpectExit(0).ExpectOutput("a new node for pod", "Nominated")

	expectNoneUnschedulable(t, seen)
	h.Equal(t, "workloads on the node", c.WorkloadsOn(node), nil)
	awaitSettled(t, c, 2)
}

func TestANodeThatIsOutForMaintenanceSurvives(t *testing.T) {
	c := start(t)
	c.Deployment("shop/web", 3, h.Requests("cpu=3"), h.NoWait())
	c.AwaitReady("shop/web", 3)
	awaitSettled(t, c, 3)
	nodes := c.ReadyOn("shop/web")
	c.Script("hook.sh", "until [ -e go-on ]; do sleep 0.1; done")
	plan := c.Plan(fmt.Sprintf("name: patch\ntaint: maintenance\nnodes: {names: [%s, %s]}\ngates: {soak: 0s}\n", nodes[0], nodes[1]) +
		"steps: [each: {steps: [drain: {evict: all, scaleUp: true}, run: {command: [./hook.sh]}, untaint]}]")
	run := c.Start("rollout", plan, "--yes", "-o", "json")
	run.AwaitEvent("waiting", "hook.sh to finish")
	h.Equal(t, "taints of the node that is next", c.Taints(nodes[1]), nil)

	// Karpenter deletes a node that became empty later, so it has passed this one over.
	c.Scale("shop/web", 2)
	awaitSettled(t, c, 3)

	h.Equal(t, "its annotation", c.Node(nodes[0]).Annotations["karpenter.sh/do-not-disrupt"], "true")
	if err := os.WriteFile(c.Path("go-on"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	run.Wait().ExpectExit(0)
	h.Equal(t, "protected nodes", strings.Contains(c.Kubectl("get", "nodes", "--output=yaml"), "do-not-disrupt"), false)
}

// That is why the nodes that an each has yet to take get no PreferNoSchedule.
func TestKarpenterBuysANodeRatherThanUseOneWithPreferNoSchedule(t *testing.T) {
	t.Parallel()
	for taint, buys := range map[string]bool{"": false, "soft:PreferNoSchedule": true} {
		t.Run(fmt.Sprint("buys ", buys), func(t *testing.T) {
			c := start(t)
			c.StatefulSet("shop/db", 1, h.Requests("cpu=1"), h.StopsIn(time.Hour), h.NoWait())
			c.AwaitReady("shop/db", 1)
			awaitSettled(t, c, 1)
			c.Kubectl("patch", "nodepool/general", "--type=merge", "--patch", `{"spec":{"disruption":{"consolidateAfter":"Never"}}}`)
			c.AddNode("roomy", h.Tainted(strings.Fields(taint)...))

			c.Kubectl("delete", "node", c.ReadyOn("shop/db")[0], "--wait=false")

			// Once this pod has a node, Karpenter has thought about the other too.
			c.Deployment("shop/later", 1, h.Requests("cpu=3500m"), h.NodeSelector("karpenter.sh/nodepool=general"), h.NoWait())
			c.AwaitReady("shop/later", 1)
			h.Equal(t, "it bought a node beside the old one and that one", len(claims(c)) > 2, buys)
		})
	}
}

func TestMovingANodeGroupToKarpenter(t *testing.T) {
	c := start(t)
	c.AddNodes(2, h.Labelled(h.GroupLabel+"=general"), h.Capacity("cpu=8"))
	c.Deployment("shop/web", 6, h.On("n1", "n2"), h.Requests(third))
	c.PDB("shop/web", h.MaxUnavailable("1"))
	cli, plan := example(t, c, "move-to-karpenter.yaml")
	seen := c.Observe()

	cli.Run("rollout", plan, "--yes").ExpectExit(0)

	expectNoneUnschedulable(t, seen)
	h.Equal(t, "workloads on the group", c.WorkloadsOn("n1", "n2"), nil)
	h.Equal(t, "moves", len(seen.Departures("shop/web")), 6)
	h.Equal(t, "nodes bought", len(claims(c)), 2)
}

// It logs the figures of docs/performance.md.
func TestReplacingEveryNodeOfAFullPool(t *testing.T) {
	t.Parallel()
	const nodes, boot = 6, 20 * time.Second
	replace := func(t *testing.T, with func(c *h.Cluster, old []string)) (c *h.Cluster, seen *h.Observer, workloads []string) {
		c = start(t)
		workloads = fill(t, c, nodes)
		bootsIn(c, boot)
		var old []string
		for _, node := range c.Nodes() {
			old = append(old, node.Name)
		}
		seen, began := c.Observe(), time.Now()
		with(c, old)
		for _, name := range workloads {
			c.AwaitReady(name, 3)
		}
		total, pods := unschedulable(seen)
		t.Logf("%.0f s; %d pods were unschedulable, for %.0f pod-seconds; %d nodes at the end", time.Since(began).Seconds(), pods, total.Seconds(), len(claims(c)))
		for _, node := range c.Nodes() {
			h.Equal(t, node.Name+" is an old node", slices.Contains(old, node.Name), false)
		}
		return c, seen, workloads
	}
	t.Run("taintctl", func(t *testing.T) {
		c, seen, workloads := replace(t, func(c *h.Cluster, _ []string) {
			cli, plan := example(t, c, "replace-nodes.yaml")
			if out, err := cli.Command("rollout", plan, "--yes").CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
		})
		expectNoneUnschedulable(t, seen)
		for _, name := range workloads {
			if lowest := seen.LowestReady(name); lowest < 2 {
				t.Errorf("%s fell to %d Ready", name, lowest)
			}
		}
		if got := len(claims(c)); got > nodes+1 {
			t.Errorf("%d nodes at the end, where %d would do", got, nodes)
		}
	})
	t.Run("kubectl", func(t *testing.T) {
		_, seen, _ := replace(t, func(c *h.Cluster, old []string) {
			for _, node := range old {
				// Karpenter may have deleted the node first.
				_, _ = c.TryKubectl("drain", node, "--timeout=5m")
				c.Kubectl("delete", "node", node, "--ignore-not-found")
			}
		})
		if _, pods := unschedulable(seen); pods == 0 {
			t.Error("no pod was unschedulable, so the pool was not full")
		}
	})
}
