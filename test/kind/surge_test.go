package kind_test

import (
	"os"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func surgesBy(extra int32) h.Option {
	return h.Edit(func(d *appsv1.Deployment) {
		d.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(extra)), MaxUnavailable: new(intstr.FromInt32(1))}
	})
}

// deploymentVersions has the name, generation and revision of each Deployment of a namespace.
func deploymentVersions(c *h.Cluster, namespace string) string {
	return c.Kubectl("get", "deployments", "--namespace", namespace, "-o",
		`jsonpath={range .items[*]}{.metadata.name} {.metadata.generation} {.metadata.annotations.deployment\.kubernetes\.io/revision}, {end}`)
}

func isRealEviction(call h.Call) bool { return call.Write() && call.Resource == "pods/eviction" }

func TestADrainStartsEachReplacementBeforeItsPodStops(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	slow := h.StartsIn(time.Second)
	c.Deployment("shop/only", 1, h.On("n1"), slow)
	c.Deployment("shop/guarded", 1, h.On("n1"), slow)
	c.PDB("shop/guarded", h.MinAvailable("1"))
	c.Deployment("shop/web", 3, h.On("n1"), slow, surgesBy(2))
	versions, seen := deploymentVersions(c, "shop"), c.Observe()

	c.Run("drain", "n1", "--yes").ExpectExit(0)

	h.Equal(t, "workloads on n1", c.WorkloadsOn("n1"), nil)
	for workload, want := range map[string]struct{ ready, pods int }{"shop/only": {1, 2}, "shop/guarded": {1, 2}, "shop/web": {3, 5}} {
		h.Equal(t, "fewest Ready pods of "+workload, seen.LowestReady(workload), want.ready)
		h.Equal(t, "most pods of "+workload, seen.MostLive(workload), want.pods)
		h.Equal(t, "pods of "+workload+" at the end", len(c.Pods(workload)), want.ready)
	}
	h.Equal(t, "generations and revisions", deploymentVersions(c, "shop"), versions)
	h.Equal(t, "the budget's reply afterwards", evictionReply(t, c, c.Pods("shop/guarded")[0], metav1.DeleteOptions{}), "429 DisruptionBudget")
	c.ExpectNoneReleased()
	c.ExpectNoPodDeletes()
	c.ExpectOnlySurgePatches()
}

func TestABudgetThatAllowsNoEvictionGetsNoExtraPod(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	budgets := map[string]h.BudgetOption{"shop/none": h.MaxUnavailable("0"), "shop/all": h.MinAvailable("100%")}
	for workload, budget := range budgets {
		c.Deployment(workload, 1, h.On("n1"))
		c.PDB(workload, budget)
	}
	seen := c.Observe()

	c.Run("drain", "n1", "--yes").ExpectExit(3).ExpectOutput("budget-blocks", "shop/none", "shop/all")
	c.ExpectNoWrites()
	c.Run("drain", "n1", "--allow=budget-blocks", "--timeout=2s", "--yes").ExpectExit(5)

	for workload := range budgets {
		h.Equal(t, "most pods of "+workload, seen.MostLive(workload), 1)
	}
	h.Equal(t, "departures", seen.Departures(), nil)
}

// expectOutOfServiceFirst fails the test unless the pod was withdrawn for the default delay before it was evicted.
func expectOutOfServiceFirst(t *testing.T, c *h.Cluster, pod string) {
	t.Helper()
	writes := c.Requests().Writes().Succeeded().Where(func(r h.Request) bool { return r.Name == pod })
	withdrawals, evictions := writes.To("pods/status"), writes.Evictions()
	if len(withdrawals) == 0 || len(evictions) != 1 {
		t.Fatalf("%s was not withdrawn and then evicted once: %v", pod, writes)
	}
	if delay := evictions[0].Time.Sub(withdrawals[0].Time); delay < 3*time.Second {
		t.Errorf("%s was evicted %s after it was withdrawn", pod, delay)
	}
}

func TestAPodLeavesItsServiceBeforeItStopsAndNeverLeavesItsNetworkPolicies(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Deployment("shop/web", 1, h.On("n1"))
	c.Service("shop/web")
	old := c.Pods("shop/web")[0]
	// It selects on every label of the pod, and so on pod-template-hash.
	c.Create(&networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"},
		Spec:       networkingv1.NetworkPolicySpec{PodSelector: metav1.LabelSelector{MatchLabels: old.Labels}},
	})
	seen, proxy, looked := c.Observe(), c.Proxy(), make(chan struct{})
	proxy.Intercept(func(call h.Call) h.Fault {
		if isRealEviction(call) {
			return holdUntil(t, looked)
		}
		return nil
	})

	run := proxy.Start("drain", "n1", "--yes")
	run.Await("the Service to have only the new pod", func() bool {
		endpoints := c.Endpoints("shop/web")
		atLeast(t, "endpoints", len(endpoints), 1)
		return !slices.Contains(endpoints, old.Name)
	})
	h.Equal(t, "departures by then", seen.Departures(), nil)
	close(looked)
	run.Wait().ExpectExit(0)

	expectOutOfServiceFirst(t, c, old.Name)
	h.Equal(t, "fewest Ready pods", seen.LowestReady("shop/web"), 1)
	for _, change := range seen.Changes() {
		if change.Pod != nil && !labels.SelectorFromSet(old.Labels).Matches(labels.Set(change.Pod.Labels)) {
			t.Errorf("%s was outside the policy, with the labels %v", change.Pod.Name, change.Pod.Labels)
		}
	}
	c.ExpectOnlySurgePatches()
}

// holdUntil keeps a request back until the channel is closed or the test ends.
func holdUntil(t *testing.T, open <-chan struct{}) h.Fault {
	return h.Hold(func() {
		select {
		case <-open:
		case <-t.Context().Done():
		}
	})
}

func TestAStatefulSetsPodsLeaveTheirServiceFirstWithinTheirBudget(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.StatefulSet("shop/db", 3, h.On("n1", "n1", "n2"))
	c.PDB("shop/db", h.MaxUnavailable("1"))
	c.Service("shop/db", func(s *corev1.ServiceSpec) { s.ClusterIP = corev1.ClusterIPNone })
	seen := c.Observe()

	c.Run("drain", "n1", "--yes").ExpectExit(0)

	expectOutOfServiceFirst(t, c, "db-0")
	expectOutOfServiceFirst(t, c, "db-1")
	for _, departure := range seen.Departures() {
		h.Equal(t, departure.Pod+" was still withdrawn when it stopped", departure.Withdrawn, true)
	}
	h.Equal(t, "fewest Ready pods", seen.LowestReady("shop/db"), 2)
	h.Equal(t, "Ready on", c.ReadyOn("shop/db"), []string{"n2", "n2", "n2"})
	c.ExpectOnlySurgePatches()
}

func TestWhatMustNotRunTwiceIsEvictedFirst(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.NetworkVolume("shop/disk")
	c.SharedVolume("shop/files")
	workloads := map[string]h.Option{
		"shop/recreate":    h.Edit(func(d *appsv1.Deployment) { d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType }),
		"shop/no-surge":    surgesBy(0),
		"shop/own-disk":    h.Claim("disk"),
		"shop/shared-disk": h.Claim("files"),
		"shop/opted-out":   h.Edit(func(d *appsv1.Deployment) { d.Annotations = map[string]string{"taintctl/surge": "false"} }),
		"full/web":         surgesBy(1),
	}
	for workload, option := range workloads {
		c.Deployment(workload, 1, h.On("n1"), option)
	}
	fillQuota(t, c, "full", 1)
	seen := c.Observe()

	result := c.Run("drain", "n1", "--yes").ExpectExit(0)

	for workload := range workloads {
		result.ExpectOutput(workload)
		h.Equal(t, "most pods of "+workload, seen.MostLive(workload), 1)
		h.Equal(t, workload+" is Ready on", c.ReadyOn(workload), []string{"n2"})
	}
	h.Equal(t, "workloads on n1", c.WorkloadsOn("n1"), nil)
	h.Equal(t, "pods that were patched", c.Requests().Writes().To("pods", "pods/status").Names(), nil)
}

func TestADrainKeepsOnePodInEachZone(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2, h.InZone("a"))
	c.AddNodes(1, h.InZone("b"))
	c.AddNodes(1, h.InZone("c"))
	// With n2 the fullest node, a replacement that is free to go to another zone does.
	c.Deployment("shop/ballast", 1, h.On("n2"), h.Requests("cpu=13", "memory=56Gi"))
	placed, size := h.On("n1", "n3", "n4"), h.Requests("cpu=1", "memory=1Gi")
	c.Deployment("shop/apart", 3, placed, size, h.AntiAffinity(corev1.LabelTopologyZone))
	c.Deployment("shop/spread", 3, placed, size, h.Spec(func(s *corev1.PodSpec) {
		s.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule,
			LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "spread"}},
		}}
	}))
	seen := c.Observe()

	c.Run("drain", "n1", "--yes").ExpectExit(0)

	for _, workload := range []string{"shop/apart", "shop/spread"} {
		h.Equal(t, workload+" is Ready on", c.ReadyOn(workload), []string{"n2", "n3", "n4"})
		atLeast(t, "Ready pods of "+workload, seen.LowestReady(workload), 2)
	}
	c.ExpectNoneReleased()
}

func TestDrainsThatCompeteForRoomTakeNoWorkloadDown(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	nodes := c.AddNodes(6, h.Capacity("cpu=1"))
	c.AddNodes(2, h.Capacity("cpu=1"))
	appOn := func(node string) string { return "shop/app-" + node }
	for _, node := range nodes {
		c.Deployment(appOn(node), 1, h.On(node), h.Requests("cpu=1"))
	}
	seen := c.Observe()

	// Each drain passes its check before any has written, so all count on the same room.
	checked := make(chan struct{})
	proxy := c.Proxy()
	cordons := func(call h.Call) bool { return call.Write() && call.Resource == "nodes" }
	proxy.Intercept(func(call h.Call) h.Fault {
		if cordons(call) {
			return holdUntil(t, checked)
		}
		return nil
	})
	runs := map[string]*h.Process{}
	for _, node := range nodes {
		runs[node] = proxy.Start("drain", node, "--timeout=30s", "--yes")
	}
	for node, run := range runs {
		run.Await("the cordon of "+node, func() bool {
			return slices.ContainsFunc(proxy.Calls(cordons), func(call h.Call) bool { return call.Name == node })
		})
	}
	close(checked)

	var emptied []string
	c.Eventually("two nodes to be empty", func() bool {
		emptied = slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return len(c.PodsOn(node)) > 0 })
		return len(emptied) == 2
	})
	for _, node := range emptied {
		runs[node].Wait().ExpectExit(0)
		delete(runs, node)
	}
	for _, run := range runs {
		run.Signal(os.Interrupt)
	}
	for node, run := range runs {
		h.Equal(t, "the drain of "+node+" succeeded", run.Wait().Code == 0, false)
	}
	for _, node := range nodes {
		h.Equal(t, "fewest Ready pods of "+appOn(node), seen.LowestReady(appOn(node)), 1)
	}
	c.ExpectNoneReleased()
}
