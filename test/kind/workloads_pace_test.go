package kind_test

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// impatientPlan drains n1, and gives the gates only a few seconds.
func impatientPlan(c *h.Cluster, steps string, more ...string) string {
	return c.Plan("name: patch\ntaint: maintenance\nnodes: {names: [n1]}\ngates: {soak: 0s, timeout: 5s, pendingGrace: 2s}\nsteps: [" + steps + "]\n" + strings.Join(more, "\n"))
}

func atLeast(t *testing.T, what string, got, least int) {
	t.Helper()
	if got < least {
		t.Errorf("%s: %d, want at least %d", what, got, least)
	}
}

func parallelPods() h.Option {
	return h.Edit(func(s *appsv1.StatefulSet) { s.Spec.PodManagementPolicy = appsv1.ParallelPodManagement })
}

func TestAReplacementCountsOnlyAfterMinReadySeconds(t *testing.T) {
	t.Parallel()
	const minReady = 3 * time.Second
	c := h.New(t)
	c.AddNodes(3)
	slow := h.Edit(func(d *appsv1.Deployment) {
		d.Spec.MinReadySeconds = int32(minReady.Seconds())
		d.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.FromInt32(1))}
	})
	workloads := []string{"shop/web", "shop/budgeted"}
	for _, name := range workloads {
		c.Deployment(name, 4, h.On("n1"), slow)
	}
	c.PDB("shop/budgeted", h.MaxUnavailable("1"))
	c.AwaitAvailable("shop/budgeted", minReady, 4)
	c.Check(planForN1(c, "drain: {timeout: 10s, surge: false}")).Expect("warning", "slow-start", "shop/web")

	seen := c.Observe()
	c.Run("rollout", planForN1(c, "drain: {surge: false}"), "--yes").ExpectExit(0)

	for _, name := range workloads {
		h.Equal(t, "available pods of "+name+" at the exit", c.Now().Available(minReady, name), 4)
		h.Equal(t, "fewest available pods of "+name, seen.LowestAvailable(minReady, name), 3)
	}
}

func TestThePaceHoldsDuringARollingDeploy(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Deployment("shop/web", 8, h.On("n1"), h.StartsIn(2*time.Second))
	seen := c.Observe()
	c.Kubectl("set", "image", "--namespace=shop", "deployment/web", "main=busybox:2")
	c.AwaitReady("shop/web", 6)

	c.Run("rollout", planForN1(c, "drain"), "--yes").ExpectExit(0)

	atLeast(t, "fewest Ready pods", seen.LowestReady("shop/web"), 6)
	h.Equal(t, "pods on n1", len(c.PodsOn("n1")), 0)
}

func TestAnExcusedPodDoesNotLiftThePaceOfAParallelStatefulSet(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	// The first pod has its volume on n1. The others may go anywhere, and start nowhere else.
	c.NetworkVolume("db/data-pg-1")
	c.NetworkVolume("db/data-pg-2")
	c.NetworkVolume("db/data-pg-3")
	c.StatefulSet("db/pg", 1, h.On("n1"), h.LocalVolumes(), h.ReadyOnlyOn("n1"), parallelPods())
	c.EditNode("n2", h.Tainted("closed:NoSchedule"))
	c.Kubectl("scale", "--namespace=db", "statefulset/pg", "--replicas=4")
	c.AwaitReady("db/pg", 4)
	c.EditNode("n2", h.Untainted("closed:NoSchedule"))
	seen := c.Observe()

	c.Run("rollout", impatientPlan(c, "drain", "allow: [{finding: stranded, acceptPending: true}]"), "--yes").ExpectExit(4)

	h.Equal(t, "fewest Ready pods", seen.LowestReady("db/pg"), 2)
}

func TestSiblingsUnderOneOwnerMoveOneAtATime(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	owner := h.OwnedBy(c.CustomResource("Search", "db/logs"))
	c.StatefulSet("db/a", 1, h.On("n1"), owner, h.StartsIn(time.Second))
	c.StatefulSet("db/b", 1, h.On("n2"), owner, h.StartsIn(time.Second))
	seen := c.Observe()

	c.Run("rollout", planForTwo(c, "drain: {batch: 2}", ""), "--yes").ExpectExit(0)

	h.Equal(t, "fewest Ready members", seen.LowestAvailable(0, "db/a", "db/b"), 1)
}

func TestASiblingThatWaitsForItsNodeHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	owner := h.OwnedBy(c.CustomResource("Storage", "db/disks"))
	for _, name := range []string{"db/a", "db/b"} {
		c.Deployment(name, 1, owner, h.NodeSelector("kubernetes.io/hostname=n1"))
	}

	c.Run("rollout", planForN1(c, "each: {steps: [drain: {timeout: 1m}, untaint]}"), "--yes").ExpectExit(0)

	h.Equal(t, "evictions", len(c.Requests().Evictions().Succeeded()), 2)
	h.Equal(t, "Ready members", c.Now().Available(0, "db/a", "db/b"), 2)
}

func TestTwoRunsTakeTurnsOverAWorkload(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Deployment("shop/web", 2, h.On("n1", "n2"), h.StartsIn(2*time.Second))
	// Both evictions are held until both have been sent, or one run says that it waits for the other.
	proxy, release := c.Proxy(), make(chan struct{})
	proxy.Intercept(func(call h.Call) h.Fault {
		if call.Resource != "pods/eviction" {
			return nil
		}
		return h.Hold(func() { <-release })
	})
	seen := c.Observe()
	var runs []*h.Process
	for _, node := range []string{"n1", "n2"} {
		plan := c.Plan("name: patch-" + node + "\ntaint: maintenance\nnodes: {names: [" + node + "]}\ngates: {soak: 0s}\nsteps: [drain: {surge: false}]")
		runs = append(runs, proxy.Start("rollout", plan, "--yes", "-o", "json"))
	}
	c.Eventually("both runs to reach their evictions", func() bool {
		sent := proxy.Calls(func(call h.Call) bool { return call.Resource == "pods/eviction" })
		return len(sent) == 2 || strings.Contains(runs[0].Stdout()+runs[1].Stdout(), `"reason":"turn"`)
	})
	close(release)

	for _, run := range runs {
		run.Wait().ExpectExit(0)
	}
	h.Equal(t, "fewest Ready pods", seen.LowestReady("shop/web"), 1)
	h.Equal(t, "nodes of the pods", c.ReadyOn("shop/web"), []string{"n3", "n3"})
}

func TestAStuckUpdateIsNotSpreadToHealthyReplicas(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.StatefulSet("db/pg", 3, h.On("n1", "n2", "n3"))
	c.Kubectl("patch", "--namespace=db", "statefulset/pg", "--patch", `{"spec":{"template":{
		"metadata":{"annotations":{"sandbox/ready-on":""}},"spec":{"containers":[{"name":"main","image":"busybox:broken"}]}}}}`)
	c.Eventually("the update to reach its first pod", func() bool {
		pods := c.Pods("db/pg")
		return len(pods) == 3 && pods[2].Spec.Containers[0].Image == "busybox:broken"
	})
	plan := planForN1(c, "drain")

	c.Check(plan).Expect("blocker", "revision-change", "db/pg").Mentions("busybox:broken", "pg-2")
	c.Run("rollout", plan, "--yes").ExpectExit(3)

	c.ExpectNoWrites()
}

func TestAStagedImageIsToldAndTriedOnOnePodFirst(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.StatefulSet("db/pg", 4, h.On("n1"), h.ReadyOnlyOn("n1"), h.Edit(func(s *appsv1.StatefulSet) {
		s.Spec.UpdateStrategy.Type, s.Spec.PodManagementPolicy = appsv1.OnDeleteStatefulSetStrategyType, appsv1.ParallelPodManagement
	}))
	c.PDB("db/pg", h.MaxUnavailable("3"))
	c.Kubectl("set", "image", "--namespace=db", "statefulset/pg", "main=busybox:2")
	c.AwaitKubectl("wait", "--namespace=db", "statefulset/pg", "--for=jsonpath={.status.observedGeneration}=2")
	plan := impatientPlan(c, "drain: {timeout: 8s}")
	c.Check(plan).Expect("warning", "revision-change", "db/pg").Mentions("busybox:1.37", "busybox:2")

	seen := c.Observe()
	c.Run("rollout", plan, "--yes").ExpectExit(4)

	h.Equal(t, "fewest Ready pods", seen.LowestReady("db/pg"), 3)
}

func TestAPodResizedInPlaceIsJudgedAtItsTemplatesSize(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1)
	c.AddNodes(1, h.Capacity("cpu=4"))
	c.Deployment("shop/shrunk", 1, h.On("n1"), h.Requests("cpu=8"))
	c.Deployment("shop/grown", 1, h.On("n1"), h.Requests("cpu=1"))
	for workload, cpu := range map[string]string{"shop/shrunk": "1", "shop/grown": "6"} {
		pod := "pod/" + c.Pods(workload)[0].Name
		// A kubelet shows that it can resize by reporting its containers' resources.
		c.Kubectl("patch", "--namespace=shop", pod, "--subresource=status", "--type=json", "--patch", `[{"op":"add","path":"/status/containerStatuses/0/resources","value":{}}]`)
		c.Kubectl("patch", "--namespace=shop", pod, "--subresource=resize", "--patch",
			`{"spec":{"containers":[{"name":"main","resources":{"requests":{"cpu":"`+cpu+`"},"limits":{"cpu":"`+cpu+`"}}}]}}`)
	}

	h.Equal(t, "blockers", c.Check(planForN1(c, "drain")).Codes("blocker"), []string{"stranded shop/shrunk"})
}

func TestMovingPodsWithNoPreStopGetOneWarning(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Deployment("shop/careful", 2, h.On("n1", "n2"), h.Spec(func(s *corev1.PodSpec) {
		s.Containers[0].Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 5}}}
	}))
	for _, name := range []string{"web", "api", "worker"} {
		c.Deployment("shop/"+name, 2, h.On("n1", "n2"))
	}
	for _, name := range []string{"web", "api", "careful"} {
		c.Kubectl("expose", "--namespace=shop", "deployment/"+name, "--port=80")
	}

	h.Equal(t, "warnings where the pods leave their Services first", c.Check(planForN1(c, "drain")).Codes("warning"), nil)
	report := c.Check(planForN1(c, "drain: {surge: false}"))

	h.Equal(t, "warnings", report.Codes("warning"), []string{"abrupt-stop"})
	found := report.Expect("warning", "abrupt-stop", "")
	found.Mentions("2 workloads", "shop/api", "shop/web", "sleep")
}

func TestAPausedRunKeepsItsTurnUntilItsPodIsBack(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Deployment("shop/web", 3, h.On("n1", "n2", "n3"), h.ReadyOnlyOn("n1", "n2", "n3"))
	c.EditNode("n3", h.Cordoned())
	c.EditNode("n2", h.Tainted("maintenance:NoSchedule"))
	c.AddNodes(1)
	planFor := func(node string) string {
		return c.Plan("name: patch-" + node + "\ntaint: maintenance\nnodes: {names: [" + node + "]}\ngates: {soak: 0s}\nsteps: [drain: {surge: false}]")
	}
	first := c.Start("rollout", planFor("n1"), "--yes", "-o", "json")
	first.AwaitEvent("pod", `"gone"`)
	c.Run("pause", "patch-n1").ExpectExit(0)
	first.AwaitEvent("pause", "holding")

	c.Start("rollout", planFor("n2"), "--yes", "-o", "json").AwaitEvent("waiting", `"turn"`, "patch-n1")

	h.Equal(t, "Ready pods", len(c.ReadyOn("shop/web")), 2)
}
