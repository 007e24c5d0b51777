package kind_test

import (
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ct "github.com/taintctl/taintctl/internal/cluster/clustertest"
	h "github.com/taintctl/taintctl/test/kind/harness"
)

// ruledCluster is gpuCluster on a server that can taint a device.
func ruledCluster(t *testing.T, nodes int) *h.Cluster {
	c := gpuCluster(t, nodes)
	if !c.ServesDeviceRules() {
		t.Skip("this version of Kubernetes has no DeviceTaintRules; make test-short runs this on one that has")
	}
	return c
}

// deviceRules lists them as driver/pool/device and effect.
func deviceRules(c *h.Cluster) []string {
	const each = `{.spec.deviceSelector.driver}/{.spec.deviceSelector.pool}/{.spec.deviceSelector.device}:{.spec.taint.effect} `
	return slices.Sorted(strings.FieldsSeq(c.Kubectl("get", "devicetaintrules", "-o", "jsonpath={range .items[*]}"+each+"{end}")))
}

func ruleFor(device string) string { return ct.Driver + "/" + device + ":NoSchedule" }

func TestDevicesCannotBeDrainedOnAnOlderServer(t *testing.T) {
	t.Parallel()
	c := gpuCluster(t, 1)
	if c.ServesDeviceRules() {
		t.Skip("this version of Kubernetes has DeviceTaintRules")
	}
	publish(c, "n1", ct.GPUs("n1", "big"))

	c.Run("drain", "n1", "--device", "gpu-0", "--yes").ExpectExit(1).ExpectOutput("Kubernetes 1.37", "Drain the whole node")
	c.ExpectNoWrites()
}

func TestDevicesOneIsDrainedWithItsPartitionsAndTheNodeStaysOpen(t *testing.T) {
	t.Parallel()
	c := ruledCluster(t, 2)
	cards := ct.GPUs("n1", "big", "small", "big")
	c.Create(ct.ClaimTemplate("ml", "half", ct.Asking(1, ct.OfModel("half")...)), ct.ClaimTemplate("ml", "small", ct.Asking(1, ct.OfModel("small")...)))
	publish(c, "n1", append(ct.Partitioned(cards[0]), cards[1]))
	c.Deployment("ml/halves", 2, h.ClaimFrom("half"))
	c.PDB("ml/halves", h.MaxUnavailable("1"))
	c.Deployment("ml/other", 1, h.ClaimFrom("small"))
	c.Deployment("shop/web", 1, h.On("n1"))
	found := c.NodeStates()

	c.Run("drain", "n1", "--device", "gpu-9", "--yes").ExpectExit(3).ExpectOutput("No device on n1 has the name or UUID gpu-9", "gpu-0")
	c.Run("drain", "n1", "--device", "gpu-0", "--yes").ExpectExit(3).ExpectOutput("stranded", "ml/halves", "has the taint taintctl/out-of-service:NoSchedule on the devices")
	c.ExpectNoWrites()

	publish(c, "n1", slices.Concat(ct.Partitioned(cards[0]), cards[1:2], ct.Partitioned(cards[2])))
	seen := c.Observe()
	drain := []string{"drain", "n1", "--device", "gpu-n1-0", "--surge=false", "--reason", "Xid 79"}
	result := underPrintedRoles(t, c, c.File("drain.yaml", c.Run(append(drain, "--print-plan")...).Stdout)).Run(append(drain, "--yes")...)
	t.Log(result.Output())
	result.ExpectExit(0).ExpectOutput("restore n1 --device gpu-n1-0")

	h.Equal(t, "rules", deviceRules(c), []string{ruleFor("n1/gpu-0-a"), ruleFor("n1/gpu-0-b"), ruleFor("n1/gpu-0")})
	h.Equal(t, "devices", devicesHeld(t, c, "ml/halves"), []string{"n1/gpu-2-a", "n1/gpu-2-b"})
	h.Equal(t, "evictions", len(c.Requests().Evictions().Succeeded().Where(func(r h.Request) bool { return !r.DryRun() })), 2)
	h.Equal(t, "fewest Ready replicas", seen.LowestReady("ml/halves"), 1)
	h.Equal(t, "cordoned", cordoned(c), nil)
	c.ExpectTaints("n1")
	c.Run("status").ExpectExit(0).ExpectOutput("n1 gpu-0", "Xid 79", "restore n1 --device gpu-0")
	c.Run("status", "n1").ExpectExit(0).ExpectOutput("is in service, but for some of its devices")
	c.Run("audit").ExpectOutput("taintctl/out-of-service:NoSchedule", "plan drain-", "gpu.example.com/n1/gpu-0")

	c.Run("restore", "n1", "--device", "gpu-0-a", "--yes").ExpectExit(2).ExpectOutput("together with gpu-0")
	c.Run("restore", "n1", "--yes").ExpectExit(0).ExpectOutput("n1 keeps gpu-0 out of service")
	h.Equal(t, "rules after a restore of the node", len(deviceRules(c)), 3)
	t.Log(c.Run("restore", "n1", "--device", "gpu-0", "--yes").ExpectExit(0).Output())
	h.Equal(t, "rules at the end", deviceRules(c), nil)
	c.ExpectNodeStates(found)
}

func TestDevicesStayOutWhileTheirNodeIsDrainedAndRestored(t *testing.T) {
	t.Parallel()
	c := ruledCluster(t, 2)
	publish(c, "n1", ct.GPUs("n1", "big", "big", "big"))
	found := c.NodeStates()

	c.Run("drain", "n1", "--device", "gpu-0,gpu-1", "--name", "faults", "--yes").ExpectExit(0)
	c.Run("drain", "n1", "--yes").ExpectExit(0)
	c.Run("restore", "n1", "--device", "gpu-1", "--yes").ExpectExit(0)
	h.Equal(t, "cordoned", cordoned(c), []string{"n1"})
	c.Run("restore", "n1", "--yes").ExpectExit(0).ExpectOutput("Keeps     gpu-0 on n1 out of service")
	h.Equal(t, "rules", deviceRules(c), []string{ruleFor("n1/gpu-0")})

	c.Run("rollback", "faults", "--yes").ExpectExit(0)
	h.Equal(t, "rules after the rollback", deviceRules(c), nil)
	c.ExpectNodeStates(found)
}

func TestDevicesThatAPodWouldTakeAgainAreNotDrained(t *testing.T) {
	t.Parallel()
	c := ruledCluster(t, 1)
	tolerant := ct.Asking(1, ct.OfModel("small")...)
	tolerant.Requests[0].Exactly.Tolerations = []resourcev1.DeviceToleration{{Operator: resourcev1.DeviceTolerationOpExists}}
	named := &resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "ml", Name: "own"}, Spec: resourcev1.ResourceClaimSpec{Devices: ct.Asking(1, ct.OfModel("big")...)}}
	c.Create(ct.ClaimTemplate("ml", "tolerant", tolerant), named)
	publish(c, "n1", ct.GPUs("n1", "small", "big", "small", "big"))
	c.Deployment("ml/tolerant", 1, h.ClaimFrom("tolerant"))
	c.Deployment("ml/named", 1, h.NamedClaim("own"))

	c.Run("drain", "n1", "--device", "gpu-0", "--yes").ExpectExit(3).ExpectOutput("pod-returns", "ml/tolerant")
	c.Run("drain", "n1", "--device", "gpu-1", "--yes").ExpectExit(3).ExpectOutput("shared-claim", "through its resource claim own")
	c.ExpectNoWrites()

	c.Run("drain", "n1", "--device", "gpu-2", "--yes").ExpectExit(0)
	c.Run("audit").ExpectOutput("CLAIMS THAT TOLERATE IT", "ml/tolerant-")
}

func TestDevicesThatAnotherClaimOfThePodCouldTakeAreNotDrained(t *testing.T) {
	t.Parallel()
	c := ruledCluster(t, 1)
	tolerating := func(model string) resourcev1.DeviceClaim {
		claim := ct.Asking(1, ct.OfModel(model)...)
		claim.Requests[0].Exactly.Tolerations = []resourcev1.DeviceToleration{{Operator: resourcev1.DeviceTolerationOpExists}}
		return claim
	}
	c.Create(ct.ClaimTemplate("ml", "strict", ct.Asking(1, ct.OfModel("big")...)), ct.ClaimTemplate("ml", "other", tolerating("small")))
	publish(c, "n1", ct.GPUs("n1", "big", "small", "big", "small"))
	c.Deployment("ml/both", 1, h.ClaimFrom("strict"), h.ClaimFrom("other"))
	c.Run("drain", "n1", "--device", "gpu-0", "--dry-run").ExpectExit(0)

	c.Kubectl("delete", "resourceclaimtemplate", "other", "--namespace=ml")
	c.Create(ct.ClaimTemplate("ml", "other", tolerating("big")))
	c.Run("drain", "n1", "--device", "gpu-0", "--yes").ExpectExit(3).ExpectOutput("pod-returns", "ml/both")
}

func TestDevicesThatTheirDriverHasWithdrawnCanStillBeDrained(t *testing.T) {
	t.Parallel()
	c := ruledCluster(t, 1)
	cards := ct.GPUs("n1", "big", "big")
	publish(c, "n1", cards)
	c.Deployment("ml/trainer", 1, h.ClaimFrom("gpu"))
	publish(c, "n1", cards[1:])
	seen := c.Observe()

	c.Run("drain", "n1", "--device", "gpu-0", "--yes").ExpectExit(0)

	h.Equal(t, "devices", devicesHeld(t, c, "ml/trainer"), []string{"n1/gpu-1"})
	h.Equal(t, "fewest Ready replicas", seen.LowestReady("ml/trainer"), 1)
}

func runResetGPUWithNoFault(t *testing.T, c *h.Cluster, plan string) {
	t.Helper()
	c.AddNodes(1)
	slice := ct.Pool("n1", ct.GPUs("n1", "big"))[0]
	slice.Spec.Driver = "gpu.nvidia.com"
	c.Create(slice)
	result := c.Run("rollout", plan, "--yes")
	if c.ServesDeviceRules() {
		result.ExpectExit(0).ExpectOutput("Nothing to do")
	} else {
		result.ExpectExit(1).ExpectOutput("Kubernetes 1.37")
	}
	c.ExpectNoWrites()
}

func TestDevicesTheRecipeResetsOneThatItsDriverHasTainted(t *testing.T) {
	t.Parallel()
	c := ruledCluster(t, 2)
	publish(c, "n1", ct.GPUs("n1", "big", "big"))
	c.Deployment("ml/trainer", 1, h.ClaimFrom("gpu"))
	publish(c, "n2", ct.GPUs("n2", "big"))
	recipe, err := os.ReadFile(h.RepoPath(t, "examples/plans/reset-gpu.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	plan := c.File("reset-gpu.yaml", strings.NewReplacer("timeout: 10m", "timeout: 5s", "soak: 30s", "soak: 0s", "gpu.nvidia.com", ct.Driver).Replace(string(recipe)))
	found, cli := c.NodeStates(), underPrintedRoles(t, c, plan)
	cli.Run("rollout", plan, "--yes").ExpectExit(0).ExpectOutput("Nothing to do")

	faulty := ct.GPUs("n1", "big", "big")
	faulty[0].Taints = []resourcev1.DeviceTaint{{Key: ct.Driver + "/xid", Value: "79", Effect: resourcev1.DeviceTaintEffectNoSchedule}}
	publish(c, "n1", faulty)
	var told atomic.Pointer[corev1.EnvVar]
	endHookPods(c, func(pod corev1.Pod) ending {
		told.Store(&pod.Spec.Containers[0].Env[2])
		return exits(0)
	})

	// The reset has not cured it.
	cli.Run("rollout", plan, "--yes").ExpectExit(5).ExpectOutput("the taint gpu.example.com/xid to go from gpu-0 on n1")
	h.Equal(t, "the command was told", *told.Load(), corev1.EnvVar{Name: "TAINTCTL_DEVICES", Value: "gpu-0"})
	h.Equal(t, "rules", deviceRules(c), []string{ruleFor("n1/gpu-0")})
	h.Equal(t, "the pod has the faulty device", slices.Contains(devicesHeld(t, c, "ml/trainer"), "n1/gpu-0"), false)

	publish(c, "n1", ct.GPUs("n1", "big", "big")[1:])
	cli.Run("rollout", plan, "--yes").ExpectExit(5).ExpectOutput("its driver to publish gpu-0 on n1 again")

	publish(c, "n1", ct.GPUs("n1", "big", "big"))
	t.Log(cli.Run("rollout", plan, "--yes").ExpectExit(0).Output())
	h.Equal(t, "rules at the end", deviceRules(c), nil)
	c.ExpectNodeStates(found)
}

// With TAINTCTL_TEST_KILLS=all (make test-kills) this tries every write, and otherwise those of the rules.
func TestDevicesKilledDrainLeavesNoRule(t *testing.T) {
	t.Parallel()
	drain, restore := []string{"drain", "n1", "--device", "gpu-0", "--yes"}, []string{"restore", "n1", "--device", "gpu-0", "--yes"}
	setUp := func(t *testing.T) *h.Cluster {
		c := ruledCluster(t, 1)
		cards := ct.GPUs("n1", "big", "big")
		publish(c, "n1", append(ct.Partitioned(cards[0]), cards[1]))
		c.Deployment("ml/trainer", 1, h.ClaimFrom("big"))
		return c
	}
	var writes []h.Call
	if !t.Run("unbroken", func(t *testing.T) {
		proxy := setUp(t).Proxy()
		proxy.Run(drain...).ExpectExit(0)
		writes = proxy.Calls(h.Call.Write)
	}) || writes == nil {
		return
	}
	points := []killPoint{{"POST devicetaintrules", 1, false}, {"POST devicetaintrules", 2, true}}
	if os.Getenv("TAINTCTL_TEST_KILLS") == "all" {
		points = everyKillPoint(writes)
	}
	for _, point := range points {
		t.Run(point.String(), func(t *testing.T) {
			t.Parallel()
			c := setUp(t)
			found := c.NodeStates()
			killAt(t, c, point, drain...)
			c.Kubectl("delete", "leases", "--namespace", "kube-system", "--selector", "taintctl/plan")

			c.Run(restore...).ExpectExit(0)

			h.Equal(t, "rules", deviceRules(c), nil)
			c.ExpectNoneReleased()
			c.ExpectNodeStates(found)
		})
	}
	t.Run("a resumed drain and a killed restore", func(t *testing.T) {
		t.Parallel()
		c := setUp(t)
		killAt(t, c, killPoint{"POST devicetaintrules", 1, false}, drain...)
		c.Kubectl("delete", "leases", "--namespace", "kube-system", "--selector", "taintctl/plan")
		c.Run(drain...).ExpectExit(0)
		h.Equal(t, "rules", len(deviceRules(c)), 3)
		h.Equal(t, "devices", devicesHeld(t, c, "ml/trainer"), []string{"n1/gpu-1"})

		killAt(t, c, killPoint{"DELETE devicetaintrules", 2, true}, restore...)
		c.Kubectl("delete", "leases", "--namespace", "kube-system", "--selector", "taintctl/plan")
		c.Run(restore...).ExpectExit(0)
		h.Equal(t, "rules at the end", deviceRules(c), nil)
	})
}

func TestDevicesAPodThatMayLeaveItsOpenNodeWouldLoseItsHostPath(t *testing.T) {
	t.Parallel()
	c := ruledCluster(t, 2)
	publish(c, "n1", ct.GPUs("n1", "big", "big"))
	c.Deployment("ml/trainer", 1, h.ClaimFrom("gpu"), h.Spec(func(s *corev1.PodSpec) {
		s.Volumes = []corev1.Volume{{Name: "state", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/mnt/trainer"}}}}
		s.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "state", MountPath: "/data"}}
	}))
	c.Deployment("shop/busy", 1, h.On("n2"), h.Requests("cpu=8"))
	c.Run("drain", "n1", "--device", "gpu-0", "--dry-run").ExpectExit(0)

	publish(c, "n2", ct.GPUs("n2", "big"))
	c.Run("drain", "n1", "--device", "gpu-0", "--yes").ExpectExit(3).ExpectOutput("local-data", "hostPath state")
}
