package kind_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func selecting(selector labels.Set) func(*corev1.ServiceSpec) {
	return func(spec *corev1.ServiceSpec) { spec.Selector = selector }
}

func fewestBehind(seen *h.Observer, selector labels.Set) int {
	fewest, _ := seen.Lowest(func(s h.State) int { return s.Selected("shop", selector) })
	return fewest
}

// Argo Rollouts keeps a ReplicaSet for each colour, and points the active Service at the hash of one.
func TestTheActiveServiceOfABlueGreenRolloutKeepsAPod(t *testing.T) {
	t.Parallel()
	const hash = "rollouts-pod-template-hash"
	for name, promoted := range map[string]bool{"beside a preview": false, "promoted while the drain waits": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			c.AddNodes(3)
			rollout := h.OwnedBy(c.CustomResource("Rollout", "shop/web"))
			c.ReplicaSet("shop/blue", 2, rollout, h.On("n1"), h.StartsIn(time.Second), h.PodLabels("name=web", hash+"=blue"))
			c.ReplicaSet("shop/green", 2, rollout, h.On("n2"), h.PodLabels("name=web", hash+"=green"))
			c.Apply(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web, namespace: shop}, spec: {minAvailable: 1, selector: {matchLabels: {name: web}}}}`)
			c.AwaitKubectl("wait", "--namespace=shop", "pdb/web", "--for=jsonpath={.status.disruptionsAllowed}=3")
			blue := labels.Set{"name": "web", hash: "blue"}
			c.Service("shop/active", selecting(blue))
			promote := func(colour string) {
				c.Kubectl("patch", "--namespace=shop", "service/active", "--patch", fmt.Sprintf(`{"spec":{"selector":{%q:%q}}}`, hash, colour))
			}
			if promoted {
				promote("green")
			}

			seen := c.Observe()
			run := c.Start("rollout", planForN1(c, "{run: {command: ["+c.Script("hold", "until [ -e "+c.Path("go")+" ]; do sleep 0.1; done")+"]}}, drain"), "--yes", "-o", "json")
			run.AwaitEvent("wave-started")
			promote("blue")
			c.File("go", "")
			run.Wait().ExpectExit(0)

			h.Equal(t, "fewest Ready pods behind the active Service", fewestBehind(seen, blue), 1)
			h.Equal(t, "pods on n1", len(c.PodsOn("n1")), 0)
		})
	}
}

// KubeRay makes a cluster's head and its workers itself, from one image. Only the head is behind a Service.
func TestAHeadIsNoOrdinaryReplica(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Operator("RayCluster", "shop/ray", 3, h.On("n1", "n2", "n2"))
	c.Kubectl("label", "--namespace=shop", "pod", c.PodsOn("n1")[0].Name, "ray.io/node-type=head")
	c.Service("shop/head", selecting(labels.Set{"ray.io/node-type": "head"}))
	plan := planForN1(c, "drain")

	c.Check(plan).Expect("warning", "downtime", "shop/ray").Mentions("the only pod of Service shop/head")
	c.Run("rollout", plan, "--yes").ExpectExit(0)
}

// shards has three members on n1, each under a custom resource of its own. The first two of those are under one store.
func shards(c *h.Cluster, lastStore string) []string {
	c.AddNodes(2)
	members := []string{"shop/shard-a", "shop/shard-b", "shop/shard-c"}
	for i, name := range members {
		c.Operator("Shard", name, 1, h.On("n1"), h.StartsIn(time.Second))
		store := c.CustomResource("Store", "shop/"+[]string{"main", "main", lastStore}[i])
		c.Kubectl("patch", "--namespace=shop", "shards.example.com/"+strings.TrimPrefix(name, "shop/"), "--type=merge", "--patch",
			fmt.Sprintf(`{"metadata":{"ownerReferences":[{"apiVersion":"example.com/v1","kind":"Store","name":%q,"uid":%q,"controller":true}]}}`, store.Name, store.UID))
	}
	return members
}

func TestMembersUnderOwnersOfTheirOwnGoOneAtATime(t *testing.T) {
	t.Parallel()
	t.Run("their owners are read", func(t *testing.T) {
		t.Parallel()
		c := h.New(t)
		members := shards(c, "other")
		seen := c.Observe()

		c.Run("rollout", planForN1(c, "drain"), "--yes", "-o", "json").ExpectExit(0).ExpectOutput("both are part of Store shop/main")

		h.Equal(t, "fewest of the store's two members", seen.LowestAvailable(0, members[:2]...), 1)
		h.Equal(t, "fewest of those and another store's", seen.LowestAvailable(0, members...), 1)
	})
	t.Run("the role may not read them", func(t *testing.T) {
		t.Parallel()
		c := h.New(t)
		members, plan := shards(c, "main"), planForN1(c, "drain")
		cli := underRoles(t, c, printedRoles(c.CLI, plan, "--with-policy"))
		seen := c.Observe()

		cli.Run("rollout", plan, "--yes").ExpectExit(0)

		h.Equal(t, "fewest members", seen.LowestAvailable(0, members...), 2)
	})
}

func TestAutoBatchesKeepPinnedMembersApart(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(5)
	store := h.OwnedBy(c.CustomResource("Store", "shop/main"))
	var members []string
	for name, node := range map[string]string{"shop/mon-a": "n1", "shop/mon-b": "n2", "shop/mon-c": "n3"} {
		members = append(members, name)
		c.Deployment(name, 1, store, h.NodeSelector("kubernetes.io/hostname="+node))
	}
	plan := func(batch string) string {
		return c.Plan("name: patch\ntaint: maintenance\nnodes: {names: [n1, n2, n3, n4]}\ngates: {soak: 0s}\nsteps: [each: {batch: " + batch + ", steps: [drain, untaint]}]")
	}
	c.Check(plan("2")).Expect("blocker", "last-replica", "shop/main").Mentions("one at a time")

	seen := c.Observe()
	c.Run("rollout", plan("auto"), "--yes").ExpectExit(0)

	h.Equal(t, "fewest members", seen.LowestAvailable(0, members...), 2)
	h.Equal(t, "members at the exit", c.Now().Available(0, members...), 3)
}

// A JobSet's pods belong to several Jobs, and it restarts them all when one fails.
func TestAGangIsWaitedForHoweverYoung(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	gang := []h.Option{
		h.OwnedBy(c.CustomResource("JobSet", "shop/train")), h.PodLabels("jobset.sigs.k8s.io/jobset-name=train"),
		h.Edit(func(job *batchv1.Job) { job.Spec.BackoffLimit = new(int32(6)) }),
	}
	c.Job("shop/worker", append(gang, h.On("n1"))...)
	c.Job("shop/driver", append(gang, h.On("n2"))...)
	c.Check(planForN1(c, "drain: {waitForJobs: 0s}")).Expect("blocker", "job-interrupted", "shop/train").Mentions("JobSet shop/train", "driver")

	run := c.Start("rollout", planForN1(c, "drain"), "--yes")
	run.AwaitOutput("of JobSet shop/train to finish")
	c.FinishPod("shop/worker")
	run.Wait().ExpectExit(0)

	h.Equal(t, "evictions", c.Requests().Evictions(), nil)
}

func TestAKilledRunOwesAGroupBackWhole(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Groups("shop/llm", 2, 2, h.On("n1"), h.StartsIn(2*time.Second), h.StopsIn(time.Second))
	plan, seen := planForN1(c, "drain"), c.Observe()

	run := c.Start("rollout", plan, "--yes")
	run.Await("a group to go", func() bool { return c.Now().WholeGroups("shop/llm") == 1 })
	run.Kill()
	c.Run("rollout", plan, "--yes").ExpectExit(0)

	h.Equal(t, "whole groups at the exit", c.Now().WholeGroups("shop/llm"), 2)
	fewest, _ := seen.Lowest(func(s h.State) int { return s.WholeGroups("shop/llm") })
	h.Equal(t, "fewest whole groups", fewest, 1)
}
