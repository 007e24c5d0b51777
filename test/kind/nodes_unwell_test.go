package kind_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

const rebootEach = "each: {steps: [drain: {evict: all}, run: {command: [./hook.sh], reboot: true}, untaint]}"

func planOn(c *h.Cluster, name, nodes, timeout, steps string) string {
	return c.Plan("name: " + name + "\ntaint: maintenance\nnodes: {names: [" + nodes + "]}\ngates: {soak: 0s, timeout: " + timeout + "}\nsteps: [" + steps + "]\n")
}

// threeMembers adds n1 to n3, which run etcd, and n4.
func threeMembers(c *h.Cluster) {
	nodes := c.AddNodes(3, h.Labelled("node-role.kubernetes.io/control-plane="))
	c.AddNodes(1)
	c.StaticPod("db/etcd", h.On(nodes...), h.PodLabels("component=etcd"), h.RestartsIn(time.Second))
}

func podOfOn(c *h.Cluster, workload, node string) corev1.Pod {
	pods := c.Pods(workload)
	if i := slices.IndexFunc(pods, func(p corev1.Pod) bool { return p.Spec.NodeName == node }); i >= 0 {
		return pods[i]
	}
	return corev1.Pod{}
}

func expectN1Closed(t *testing.T, c *h.Cluster) {
	t.Helper()
	h.Equal(t, "n1 is closed", slices.Contains(c.Taints("n1"), maintenanceTaint), true)
}

func TestAStaticPodThatDiesInTheLastSoakClosesItsNodeAgain(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	threeMembers(c)
	c.Script("hook.sh", c.RebootCommand(0))
	seen := c.Observe()
	run := c.Start("rollout", planOn(c, "patch", "n1, n2", "5s", strings.Replace(rebootEach, "untaint", "untaint: {soak: 1m}", 1)), "--yes", "-o", "json")
	run.AwaitEvent("node", `"n1"`, `"done"`)

	c.FailPod(podOfOn(c, "db/etcd", "n1"), "CrashLoopBackOff")

	run.Wait().ExpectExit(5)
	expectN1Closed(t, c)
	atLeast(t, "Ready etcd pods", seen.LowestReady("db/etcd"), 2)
}

func TestTwoPlansRebootTheControlPlaneInTurn(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	threeMembers(c)
	c.Script("hook.sh", "true")
	seen := c.Observe()
	first := c.Start("rollout", planOn(c, "first", "n1", "2m", rebootEach), "--yes", "-o", "json")
	first.AwaitEvent("waiting", "boot ID has not changed")
	second := c.Start("rollout", planOn(c, "second", "n2", "2m", rebootEach), "--yes", "-o", "json")
	second.AwaitEvent("waiting", "the reboot of n2 to be safe")

	c.Reboot("n1", 0)
	second.AwaitEvent("waiting", "boot ID has not changed")
	c.Reboot("n2", 0)

	first.Wait().ExpectExit(0)
	second.Wait().ExpectExit(0)
	atLeast(t, "Ready etcd pods", seen.LowestReady("db/etcd"), 2)
}

func TestADaemonSetsBudgetIsCountedAgainBeforeAReboot(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2, h.Labelled("edge=true"))
	c.AddNodes(1)
	c.DaemonSet("edge/ingress", h.NodeSelector("edge=true"), h.Tolerates(""))
	c.PDB("edge/ingress", h.MinAvailable("1"))
	c.Script("hook.sh", c.RebootCommand(0))
	seen := c.Observe()
	run := startHeld(c.CLI, planOn(c, "patch", "n1", "3s", "pause, "+rebootEach))

	c.FailPod(podOfOn(c, "edge/ingress", "n2"), "CrashLoopBackOff")
	c.Run("continue", "patch").ExpectExit(0)

	run.Wait().ExpectExit(4).ExpectOutput("budget-blocks")
	atLeast(t, "Ready ingress pods", seen.LowestReady("edge/ingress"), 1)
}

func TestAPodThatRestartsBeforeADelayedRebootProvesNothing(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.DaemonSet("net/agent", h.Tolerates(""), h.RestartsIn(4*time.Second))
	c.Script("hook.sh", "true")
	run := c.Start("rollout", planOn(c, "patch", "n1", "1m", rebootEach), "--yes", "-o", "json")
	run.AwaitEvent("waiting", "boot ID has not changed")
	old := podOfOn(c, "net/agent", "n1")
	c.DeletePod("net/" + old.Name)
	c.Eventually("a new agent", func() bool { pod := podOfOn(c, "net/agent", "n1"); return pod.UID != old.UID && h.PodReady(&pod) })
	for range 3 {
		beat := c.LastHeartbeat("n1")
		c.Eventually("a heartbeat", func() bool { return !c.LastHeartbeat("n1").Equal(beat) })
	}

	c.Reboot("n1", 0)

	run.Wait().ExpectExit(0)
	pod := podOfOn(c, "net/agent", "n1")
	h.Equal(t, "the agent has restarted and is Ready", h.PodReady(&pod) && pod.Status.ContainerStatuses[0].RestartCount > 0, true)
}

func TestARetriedRebootStartsFromTheNodeThatRegisteredSince(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Script("hook.sh", "if [ ! -e once ]; then touch once; "+h.ShellLine(c.KubectlCommand("delete", "node", "n1"))+"; fi")
	plan := planOn(c, "patch", "n1", "1m", strings.Replace(rebootEach, "reboot: true", "reboot: true, timeout: 15s", 1))
	c.Run("rollout", plan, "--yes").ExpectExit(5)
	c.AddNode("n1")

	run := c.Start("rollout", plan, "--yes", "--retry-hooks", "-o", "json")
	run.AwaitEvent("waiting", "boot ID has not changed")
	expectN1Closed(t, c)
	c.Reboot("n1", 0)

	run.Wait().ExpectExit(0)
	c.ExpectTaints("n1")
}

func TestTheRunsOwnDeadMemberDoesNotBlockItsRetry(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	threeMembers(c)
	c.Script("hook.sh", "test -e fixed")
	plan := planOn(c, "patch", "n1, n2, n3", "1m", rebootEach)
	c.Run("rollout", plan, "--yes").ExpectExit(5)
	c.KillKubelet("n1")

	h.Equal(t, "blockers", c.Check(plan).Codes("blocker"), nil)
}

func TestARepairedMachineMustBringBackItsAgentsAndItsRunResumes(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.DaemonSet("net/agent", h.Tolerates(""))
	c.KillKubelet("n1")
	c.Script("hook.sh", "test -e fixed")
	plan := planOn(c, "patch", "n1", "3s", "each: {steps: [drain: {outOfService: true}, run: {command: [./hook.sh]}, untaint]}")
	c.Run("rollout", plan, "--yes").ExpectExit(5)
	c.FailPod(podOfOn(c, "net/agent", "n1"), "CrashLoopBackOff")
	c.ReviveKubelet("n1")
	c.File("fixed", "")

	c.Run("rollout", plan, "--yes", "--retry-hooks").ExpectExit(5).ExpectOutput("net/agent to be Ready on n1")
	expectN1Closed(t, c)
}

func TestAnInterruptOpensNoNodeThatIsYetToBeProved(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.DaemonSet("net/agent", h.Tolerates(""))
	c.Script("hook.sh", "true")
	run := c.Start("rollout", planOn(c, "patch", "n1", "1m", "each: {steps: [drain, run: {command: [./hook.sh], soak: 1h}, untaint]}"), "--yes", "-o", "json")
	run.AwaitEvent("waiting", `"soak"`)
	c.FailPod(podOfOn(c, "net/agent", "n1"), "CrashLoopBackOff")

	c.Run("abort", "patch")

	run.Wait().ExpectExit(5)
	expectN1Closed(t, c)
}

func TestAnInterruptLeavesNoNodeDoneThatLacksAPod(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.DaemonSet("logs/agent")
	c.Kubectl("patch", "--namespace=logs", "daemonset/agent", "--patch",
		`{"spec":{"updateStrategy":{"type":"OnDelete"},"template":{"metadata":{"annotations":{"sandbox/ready-on":"n2,n3"}}}}}`)
	run := c.Start("rollout", planOn(c, "patch", "n1, n2", "1m", "each: {steps: [drain: {evict: all, effect: NoExecute}, untaint]}"),
		"--allow=daemonset-evicted", "--yes", "-o", "json")
	run.AwaitEvent("gates", "has no Ready pod on n1")

	run.Signal(os.Interrupt)

	run.Wait().ExpectExit(5)
	expectN1Closed(t, c)
}

func TestAHookMayStopTheKubeletOfANodeThatIsRetired(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Script("off.sh", "while [ ! -e off ]; do sleep 0.1; done")
	run := c.Start("rollout", planOn(c, "patch", "n1", "1m", "each: {steps: [drain, run: {command: [./off.sh], soak: 2s}]}"), "--yes", "-o", "json")
	run.AwaitEvent("waiting", `"hook"`)

	c.KillKubelet("n1")
	c.File("off", "")

	run.Wait().ExpectExit(0)
	expectN1Closed(t, c)
}
