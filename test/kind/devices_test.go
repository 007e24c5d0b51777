package kind_test

import (
	"slices"
	"strings"
	"testing"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ct "github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/words"
	h "github.com/taintctl/taintctl/test/kind/harness"
)

// gpuCluster has nodes with no devices yet, and in the namespace ml the templates gpu, for any device, and big, for one of that model.
func gpuCluster(t *testing.T, nodes int) *h.Cluster {
	c := h.New(t)
	c.AddNodes(nodes)
	c.Namespace("ml")
	c.Create(ct.DeviceClass(), ct.ClaimTemplate("ml", "gpu", ct.Asking(1)), ct.ClaimTemplate("ml", "big", ct.Asking(1, ct.OfModel("big")...)))
	return c
}

// publish is what the node's driver does.
func publish(c *h.Cluster, node string, devices []resourcev1.Device) {
	c.Kubectl("delete", "resourceslices", node, node+"-counters", "--ignore-not-found")
	for _, slice := range ct.Pool(node, devices) {
		c.Create(slice)
	}
}

// devicesHeld lists, as node/device, those that the pods of the workload have.
func devicesHeld(t *testing.T, c *h.Cluster, workload string) (held []string) {
	claims, err := c.Client.ResourceV1().ResourceClaims("ml").List(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for _, pod := range c.Pods(workload) {
		for _, claim := range claims.Items {
			if pod.DeletionTimestamp == nil && slices.ContainsFunc(claim.Status.ReservedFor, func(r resourcev1.ResourceClaimConsumerReference) bool { return r.UID == pod.UID }) {
				result := claim.Status.Allocation.Devices.Results[0]
				held = append(held, result.Pool+"/"+result.Device)
			}
		}
	}
	slices.Sort(held)
	return held
}

func TestDevicesAPodIsMovedOnlyToWhereOneIsFree(t *testing.T) {
	t.Parallel()
	for name, asks := range map[string]h.Option{"a claim": h.ClaimFrom("gpu"), "a resource that a class provides": h.Limits(ct.GPU + "=1")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := gpuCluster(t, 3)
			publish(c, "n1", ct.GPUs("n1", "big"))
			c.Deployment("ml/trainer", 1, asks)
			c.Run("drain", "n1", "--yes").ExpectExit(3).ExpectOutput("stranded", "ml/trainer", "2 nodes  do not have the gpu devices")

			publish(c, "n2", ct.GPUs("n2", "big"))
			c.Deployment("ml/other", 1, asks)
			c.Run("drain", "n1", "--yes").ExpectExit(3).ExpectOutput("no-capacity", "has too few free devices of gpu")
			c.ExpectNoWrites()

			publish(c, "n3", ct.GPUs("n3", "big"))
			seen := c.Observe()
			underPrintedRoles(t, c, c.File("drain.yaml", c.Run("drain", "n1", "--print-plan").Stdout)).Run("drain", "n1", "--yes").ExpectExit(0)
			h.Equal(t, "devices", devicesHeld(t, c, "ml/trainer"), []string{"n3/gpu-0"})
			h.Equal(t, "fewest Ready replicas", seen.LowestReady("ml/trainer"), 1)
		})
	}
}

func TestDevicesOfAnotherModelAreOfNoUse(t *testing.T) {
	t.Parallel()
	c := gpuCluster(t, 2)
	publish(c, "n1", ct.GPUs("n1", "big"))
	publish(c, "n2", ct.GPUs("n2", "small", "small"))
	c.Deployment("ml/trainer", 1, h.ClaimFrom("big"))

	c.Run("drain", "n1", "--yes").ExpectExit(3).ExpectOutput("stranded", "has its devices, but this plan cordons it")
	c.Check(planForN1(c, "taint: {effect: NoSchedule}")).Expect("blocker", "stranded", "ml/trainer").Mentions("at its next restart")
	c.ExpectNoWrites()

	c.Deployment("ml/late", 1, h.ClaimFrom("big"), h.NoWait())
	c.Eventually("its pod", func() bool { return len(c.Pods("ml/late")) == 1 })
	c.Run("why", "deployment/late", "-n", "ml").ExpectOutput("has too few free devices of gpu", "No pod is preempted for a device")
}

func TestDevicesAreSharedOutAmongThePodsOfADrain(t *testing.T) {
	t.Parallel()
	c := gpuCluster(t, 3)
	publish(c, "n1", ct.GPUs("n1", "big", "big"))
	c.Deployment("ml/any", 1, h.ClaimFrom("gpu"))
	c.Deployment("ml/picky", 1, h.ClaimFrom("big"))
	publish(c, "n2", ct.GPUs("n2", "big"))
	c.Run("drain", "n1", "--yes").ExpectExit(3).ExpectOutput("no-capacity")

	publish(c, "n3", ct.GPUs("n3", "small"))
	c.Run("drain", "n1", "--yes").ExpectExit(0)

	h.Equal(t, "devices", slices.Concat(devicesHeld(t, c, "ml/picky"), devicesHeld(t, c, "ml/any")), []string{"n2/gpu-0", "n3/gpu-0"})
}

func TestDevicesOfANamedClaimMoveOnlyWithAllItsPods(t *testing.T) {
	t.Parallel()
	c := gpuCluster(t, 2)
	publish(c, "n1", ct.GPUs("n1", "big"))
	c.Create(&resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "ml", Name: "shared"}, Spec: resourcev1.ResourceClaimSpec{Devices: ct.Asking(1)}})
	c.Deployment("ml/serve", 2, h.NamedClaim("shared"))
	publish(c, "n2", ct.GPUs("n2", "big"))

	c.Run("drain", "n1", "--yes").ExpectExit(3).ExpectOutput("shared-claim", "shares the resource claim shared")
	c.ExpectNoWrites()

	c.Run("drain", "n1", "--yes", "--allow", "shared-claim").ExpectExit(0)
	h.Equal(t, "nodes", c.ReadyOn("ml/serve"), []string{"n2", "n2"})
}

func TestDevicesThatMayNotBeReadBlockTheEviction(t *testing.T) {
	t.Parallel()
	c := gpuCluster(t, 2)
	publish(c, "n1", ct.GPUs("n1", "big"))
	c.Deployment("ml/trainer", 1, h.ClaimFrom("gpu"))
	publish(c, "n2", ct.GPUs("n2", "big"))
	plan := planForN1(c, "drain")
	roles := printedRoles(c.CLI, plan)

	underRoles(t, c, strings.ReplaceAll(roles, "resourceclaims", "nothing")).Run("rollout", plan, "--yes").ExpectExit(3).ExpectOutput("forbidden", "you may not list resourceclaims")
	h.Equal(t, "evictions", c.Requests().Evictions().Names(), nil)
}

func TestDevicesAreNotReadWhereNothingUsesAny(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Deployment("shop/web", 1, h.On("n1"))
	proxy := c.Proxy()

	proxy.Run("drain", "n1", "--yes").ExpectExit(0)

	h.Equal(t, "requests", len(proxy.Calls(func(call h.Call) bool {
		return strings.HasPrefix(call.Resource, "resource") && call.Resource != "resourcequotas" || call.Resource == "devicetaintrules"
	})), 0)
}

func TestDevicesThatDoNotComeBackKeepTheirNodeShut(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		lose func(c *h.Cluster) []string
		says string
	}{
		"a driver's": {func(c *h.Cluster) []string { return c.KubectlCommand("delete", "resourceslice", "n1") }, "n1 to offer 8 devices of gpu.example.com again: it offers 0"},
		"a device plugin's": {func(c *h.Cluster) []string {
			return c.KubectlCommand("patch", "node", "n1", "--subresource=status", "--patch", `{"status": {"allocatable": {"example.com/fpga": "0"}}}`)
		}, "n1 to offer 8 of example.com/fpga again: it offers 0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := gpuCluster(t, 0)
			for _, node := range c.AddNodes(3, h.Capacity("example.com/fpga=8")) {
				publish(c, node, ct.GPUs(node, slices.Repeat([]string{"big"}, 8)...))
			}
			c.Script("patch.sh", words.Shell(test.lose(c)...)+"\n"+words.Shell(c.KubectlCommand("annotate", "node")...)+` "$TAINTCTL_NODE" sandbox/reboot-seconds=1`)
			seen := c.Observe()
			plan := c.Plan("name: patch\ntaint: maintenance\nnodes: {all: true}\ngates: {soak: 0s}\n" +
				"steps: [each: {steps: [drain: {evict: all}, run: {command: [./patch.sh], reboot: true, timeout: 15s}, untaint]}]")

			c.Run("rollout", plan, "--yes").ExpectExit(5).ExpectOutput(test.says)

			c.ExpectTaints("n1", maintenanceTaint)
			h.Equal(t, "nodes that were closed after it", slices.Contains(slices.Concat(seen.TaintLog("n2"), seen.TaintLog("n3")), "+"+maintenanceTaint), false)
			c.Run("restore", "n1", "--yes", "--timeout", "2s").ExpectExit(5).ExpectOutput(test.says)
		})
	}
}
