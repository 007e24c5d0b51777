package kind_test

import (
	"errors"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// awaitHeldReplacement waits for a pod of the workload that has a node, and that ReadyOnlyOn keeps from starting.
func awaitHeldReplacement(c *h.Cluster, run *h.Process, workload string) corev1.Pod {
	var held corev1.Pod
	run.Await("a replacement for "+workload, func() bool {
		for _, held = range c.Pods(workload) {
			if held.Spec.NodeName != "" && held.Status.Phase == corev1.PodPending {
				return true
			}
		}
		return false
	})
	return held
}

// expectAsItWas fails the test unless the pod becomes the only one of its workload again, unchanged.
func expectAsItWas(t *testing.T, c *h.Cluster, was corev1.Pod) {
	t.Helper()
	workload := h.WorkloadOf(&was)
	awaitPodCount(c, workload, 1)
	now := c.Pods(workload)[0]
	now.ResourceVersion, now.ManagedFields = was.ResourceVersion, was.ManagedFields
	h.Equal(t, "the pod of "+workload, now, was)
}

func TestAPodWhoseReplacementNeverStartsIsLeftAsItWas(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Deployment("shop/web", 1, h.On("n1"), h.ReadyOnlyOn("n1"))
	c.Service("shop/web")
	pod, nodes, seen := c.Pods("shop/web")[0], c.NodeStates(), c.Observe()

	c.Run("drain", "n1", "--timeout=2s", "--yes").ExpectExit(5).ExpectOutput("shop/web")
	c.ExpectNoneReleased()
	c.Run("restore", "n1", "--yes").ExpectExit(0)

	expectAsItWas(t, c, pod)
	c.ExpectNodeStates(nodes)
	h.Equal(t, "most pods", seen.MostLive("shop/web"), 2)
	h.Equal(t, "fewest Ready pods", seen.LowestReady("shop/web"), 1)
	h.Equal(t, "evictions", c.Requests().Evictions().Names(), nil)
	c.ExpectOnlySurgePatches()
}

func TestAReplacementThatStaysUnreadyPrintsHowToTurnTheSurgeOff(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Deployment("shop/leader", 1, h.On("n1"), h.ReadyOnlyOn("n1"))
	pod := c.Pods("shop/leader")[0]
	plan := c.Plan(`
		name: patch
		taint: maintenance
		nodes: {names: [n1]}
		gates: {soak: 0s, timeout: 4s}
		steps: [drain]`)

	run := c.Start("rollout", plan, "--yes")
	c.RunUnready(awaitHeldReplacement(c, run, "shop/leader"))

	run.Wait().ExpectExit(4).ExpectOutput("kubectl annotate deployment --namespace shop leader taintctl/surge=false")
	expectAsItWas(t, c, pod)
}

func TestADeploymentThatChangesInMidMoveLeavesNoOldPod(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	workloads := []string{"shop/updated", "shop/stopped", "shop/deleted"}
	for _, workload := range workloads {
		c.Deployment(workload, 1, h.On("n1"), h.ReadyOnlyOn("n1"))
		c.PDB(workload, h.MinAvailable("1"))
	}
	seen := c.Observe()
	run := c.Start("drain", "n1", "--yes")
	for _, workload := range workloads {
		awaitHeldReplacement(c, run, workload)
	}

	c.Kubectl("patch", "deployment", "--namespace=shop", "updated", "--patch", `{"spec":{"template":{"metadata":{"annotations":{"sandbox/ready-on":"n2"}}}}}`)
	c.Scale("shop/stopped", 0)
	c.Kubectl("delete", "deployment", "--namespace=shop", "deleted")
	run.Wait().ExpectExit(0)

	h.Equal(t, "workloads on n1", c.WorkloadsOn("n1"), nil)
	h.Equal(t, "fewest Ready pods of the updated Deployment", seen.LowestReady("shop/updated"), 1)
	c.Eventually("only the updated pod to be left", func() bool { return len(c.PodsOn("n2")) == 1 })
	h.Equal(t, "the updated Deployment is Ready on", c.ReadyOn("shop/updated"), []string{"n2"})
	c.ExpectNoneReleased()
}

func TestAPodThatBecomesTheOnlyReplicaInMidDrainStaysUp(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Deployment("shop/web", 3, h.On("n1"), h.ReadyOnlyOn("n1"))
	seen := c.Observe()
	run := c.Start("drain", "n1", "--yes")
	first := awaitHeldReplacement(c, run, "shop/web")

	c.Scale("shop/web", 1)
	run.Await("the scale-down to take the replacement", func() bool {
		return !slices.ContainsFunc(c.Pods("shop/web"), func(pod corev1.Pod) bool { return pod.UID == first.UID })
	})
	c.Eventually("the drain to end", func() bool {
		c.LetStart("shop/web")
		return run.Exited()
	})

	run.Wait().ExpectExit(0)
	h.Equal(t, "fewest Ready pods", seen.LowestReady("shop/web"), 1)
	h.Equal(t, "Ready on", c.ReadyOn("shop/web"), []string{"n2"})
	c.ExpectNoneReleased()
}

func TestWhatAKilledSurgeLeavesIsSettledAtNoOtherPodsCost(t *testing.T) {
	t.Parallel()
	drain := []string{"drain", "n1", "--name=reserve-batch", "--yes"}
	for name, test := range map[string]struct {
		settle func(c *h.Cluster)
		stays  []string
	}{
		"resume": {settle: func(c *h.Cluster) {
			run := c.Start(drain...)
			run.Await("the pod that has a replacement to go", func() bool { return len(c.PodsOn("n1")) == 1 })
			c.LetStart("shop/starting")
			run.Wait().ExpectExit(0)
		}},
		"kubectl drain": {settle: func(c *h.Cluster) {
			c.LetStart("shop/starting")
			c.AwaitReady("shop/starting", 2)
			c.AwaitKubectl("drain", "n1")
		}},
		"restore": {stays: []string{"shop/starting"}, settle: func(c *h.Cluster) {
			c.Eventually("the dead run's lock to lapse", func() bool { return statusOf(c.CLI).State != "running" })
			c.Run("restore", "n1", "--yes").ExpectExit(0)
		}},
		"rollback without the record": {stays: []string{"shop/starting"}, settle: func(c *h.Cluster) {
			c.Kubectl("delete", "--namespace=kube-system", "configmap", stateName)
			c.Run("rollback", "reserve-batch", "--yes").ExpectExit(0)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			c.AddNodes(2)
			// A ReplicaSet with a Ready pod too many deletes one on its most crowded node, which is n2.
			c.Deployment("shop/replaced", 3, h.On("n1", "n2", "n2"), h.ReadyOnlyOn("n1", "n2"))
			c.Deployment("shop/starting", 1, h.On("n1"), h.ReadyOnlyOn("n1"))
			c.EditNode("n2", h.Cordoned())
			c.AddNodes(1)
			seen := c.Observe()

			run := c.Start(drain...)
			awaitHeldReplacement(c, run, "shop/replaced")
			awaitHeldReplacement(c, run, "shop/starting")
			run.Kill()
			shortenLease(t, c)
			c.LetStart("shop/replaced")
			c.AwaitReady("shop/replaced", 4)
			h.Equal(t, "released pods after the kill", len(c.ReleasedPods()), 2)

			test.settle(c)

			c.ExpectNoneReleased()
			for workload, replicas := range map[string]int{"shop/replaced": 3, "shop/starting": 1} {
				awaitPodCount(c, workload, replicas)
				h.Equal(t, "fewest Ready pods of "+workload, seen.LowestReady(workload), replicas)
			}
			h.Equal(t, "workloads on n1", c.WorkloadsOn("n1"), test.stays)
			h.Equal(t, "the three replicas are Ready on", c.ReadyOn("shop/replaced"), []string{"n2", "n2", "n3"})
			for _, departure := range seen.Departures("shop/replaced") {
				h.Equal(t, "the node that "+departure.Pod+" left", departure.Node, "n1")
			}
		})
	}
}

func TestARefusedEvictionPutsThePodBackInItsService(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.StatefulSet("shop/db", 2, h.On("n1", "n2"))
	c.Service("shop/db")
	proxy := c.Proxy()
	proxy.Intercept(func(call h.Call) h.Fault {
		if isRealEviction(call) {
			return h.Refuse(apierrors.NewTooManyRequests("another eviction has used up the budget", 0))
		}
		return nil
	})

	run := proxy.Start("drain", "n1", "--yes")
	run.Await("a second try", func() bool { return len(proxy.Calls(isRealEviction)) > 1 })

	h.Equal(t, "Ready on", c.ReadyOn("shop/db"), []string{"n1", "n2"})
	c.AwaitEndpoints("shop/db", "db-0", "db-1")
	proxy.Intercept(nil)
	run.Wait().ExpectExit(0)
	// One withdraws the pod and one puts it back, so that was not left to the kubelet. Later tries leave it Ready.
	h.Equal(t, "writes of a pod's status", c.Requests().Writes().To("pods/status").Names(), []string{"db-0", "db-0"})
	h.Equal(t, "Ready on, at the end", c.ReadyOn("shop/db"), []string{"n2", "n2"})
}

func TestAQuotaThatWasNotForeseenLetsSeveralReplicasGoOnByEviction(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Deployment("full/web", 3, h.On("n1", "n1", "n2"))
	fillQuota(t, c, "full", 3)
	seen, proxy := c.Observe(), c.Proxy()
	proxy.Intercept(func(call h.Call) h.Fault {
		if call.Resource == "resourcequotas" {
			return h.Refuse(apierrors.NewForbidden(corev1.Resource(call.Resource), metav1.NamespaceAll, errors.New("the role may not read them")))
		}
		return nil
	})

	proxy.Run("drain", "n1", "--yes").ExpectExit(0)

	atLeast(t, "patches that released a pod and gave it back", len(c.Requests().Writes().To("pods").Succeeded()), 2)
	h.Equal(t, "Ready on", c.ReadyOn("full/web"), []string{"n2", "n2", "n2"})
	h.Equal(t, "fewest Ready pods", seen.LowestReady("full/web"), 2)
	c.ExpectNoneReleased()
	c.ExpectNoPodDeletes()
}
