package kind_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// expectOnlyN1Closed fails the test unless this node, and no other, has the maintenance taint and a cordon.
func expectOnlyN1Closed(t *testing.T, c *h.Cluster) {
	t.Helper()
	for _, node := range c.Nodes() {
		closed := slices.Contains(h.TaintsOf(&node), maintenanceTaint) && node.Spec.Unschedulable
		h.Equal(t, node.Name+" is closed", closed, node.Name == "n1")
	}
}

// spoilPodsCommand is a line of a hook after which the node's pods do not start again.
func spoilPodsCommand(c *h.Cluster, namespace string) string {
	return h.ShellLine(c.KubectlCommand("annotate", "--overwrite", "--namespace="+namespace, "pods", "sandbox/ready-on=")) + ` --field-selector "spec.nodeName=$TAINTCTL_NODE"`
}

func TestANodeWhoseStaticPodDoesNotReturnStopsTheRun(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	for _, node := range c.AddNodes(3) {
		c.StaticPod("db/store-"+node, h.On(node))
	}
	c.Script("hook.sh", spoilPodsCommand(c, "db")+"\n"+c.RebootCommand(0))

	c.Run("rollout", maintenancePlan(c, 1, "reboot: true, timeout: 10s"), "--yes").ExpectExit(5).ExpectOutput("static pod db/store-n1")

	expectOnlyN1Closed(t, c)
	h.Equal(t, "Ready static pods", c.Now().Available(0, "db/store-n1", "db/store-n2", "db/store-n3"), 2)
}

func TestANodeOpensOnlyAfterItsAgentHasStartedAgain(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.DaemonSet("net/agent", h.Tolerates(""), h.StartsIn(3*time.Second))
	c.Script("hook.sh", c.RebootCommand(0))
	seen := c.Observe()

	c.Run("rollout", maintenancePlan(c, 1, "reboot: true"), "--yes").ExpectExit(0)

	h.Equal(t, "fewest Ready agents", seen.LowestReady("net/agent"), 2)
	h.Equal(t, "Ready agents at the exit", len(c.ReadyOn("net/agent")), 3)
	seen.Replay(func(s h.State) {
		for _, pod := range s.Pods {
			if !h.PodReady(pod) && !s.Nodes[pod.Spec.NodeName].Spec.Unschedulable {
				t.Fatalf("%s was open while its agent was not Ready", pod.Spec.NodeName)
			}
		}
	})
}

func TestANodeWhoseHookKilledItsKubeletStaysClosed(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Script("hook.sh", h.ShellLine(c.KubectlCommand("label", "node"))+` "$TAINTCTL_NODE" sandbox/kubelet=dead
		sleep 1 # A kubelet is dead when the command that kills it ends. The simulated one takes a moment.`)

	c.Run("rollout", maintenancePlan(c, 1, "timeout: 6s"), "--yes").ExpectExit(5).ExpectOutput("the kubelet on n1 to renew its Lease")

	h.Equal(t, "n1 still looks Ready", h.NodeReady(c.Node("n1")), true)
	expectOnlyN1Closed(t, c)
}

func TestANodeWhoseLeaseMayNoLongerBeReadStaysClosed(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	hook, proxy := newHook(t, c), c.Proxy()
	hook.hold("n1")
	run := proxy.Start("rollout", maintenancePlan(c, 1, ""), "--yes")
	hook.await(run, "n1")

	proxy.Intercept(func(call h.Call) h.Fault {
		if call.Resource == "leases" && call.Name == "n1" {
			return h.Refuse(apierrors.NewForbidden(coordinationv1.Resource("leases"), "n1", errors.New("the role was withdrawn")))
		}
		return nil
	})
	hook.release("n1")
	run.AwaitOutput("the role was withdrawn")
	run.Signal(os.Interrupt)

	run.Wait().ExpectExit(5)
	expectOnlyN1Closed(t, c)
}

func TestOneHookMayStopTheKubeletForTheNextToStart(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	label := h.ShellLine(c.KubectlCommand("label", "node")) + ` "$TAINTCTL_NODE" `
	c.Script("stop.sh", label+"sandbox/kubelet=dead")
	c.Script("start.sh", label+"sandbox/kubelet-")

	c.Run("rollout", planForN1(c, "each: {steps: [drain, run: {command: [./stop.sh]}, run: {command: [./start.sh]}, untaint]}"), "--yes").ExpectExit(0)

	c.ExpectTaints("n1")
}

func TestANodeIsClosedAgainIfADaemonSetDoesNotReturnToIt(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.DaemonSet("logs/agent")
	c.Kubectl("patch", "--namespace=logs", "daemonset/agent", "--patch",
		`{"spec":{"updateStrategy":{"type":"OnDelete"},"template":{"metadata":{"annotations":{"sandbox/ready-on":"n2,n3"}}}}}`)
	plan := impatientPlan(c, "each: {steps: [drain: {evict: all, effect: NoExecute}, untaint]}", "allow: [{finding: daemonset-evicted}]")
	run := c.Start("rollout", plan, "--yes", "-o", "json")

	run.Wait().ExpectExit(5).ExpectOutput("DaemonSet logs/agent has no Ready pod on n1")

	expectOnlyN1Closed(t, c)
	if strings.Contains(run.Stdout(), `"done":["n1"]`) {
		t.Error("n1 is recorded as done")
	}
}

func TestANodeThatIsDeletedDuringItsRebootStillCountsAsOut(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	nodes := c.AddNodes(3)
	c.Script("hook.sh", h.ShellLine(c.KubectlCommand("delete", "node"))+` "$TAINTCTL_NODE"`)
	seen := c.Observe()
	run := c.Start("rollout", maintenancePlan(c, 1, "reboot: true", "limits: {maxUnavailable: 1}"), "--yes", "-o", "json")

	for _, name := range nodes {
		run.AwaitEvent("waiting", "node "+name+" to register again")
		c.AddNode(name)
	}

	run.Wait().ExpectExit(0)
	seen.Replay(func(s h.State) {
		open := slices.DeleteFunc(slices.Clone(nodes), func(name string) bool { return s.Nodes[name] == nil || s.Nodes[name].Spec.Unschedulable })
		atLeast(t, "open nodes", len(open), 2)
	})
	for _, name := range nodes {
		c.ExpectTaints(name)
		closings := slices.DeleteFunc(seen.TaintLog(name), func(change string) bool { return change != name+" +"+maintenanceTaint })
		h.Equal(t, "times that "+name+" was closed", len(closings), 2)
	}
}

func TestANewNodeWithATargetsNameIsLeftAlone(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Deployment("shop/web", 3, h.On("n1"))
	c.PDB("shop/web", h.MaxUnavailable("0"))
	run := c.Start("rollout", planForTwo(c, "drain: {effect: NoExecute}, taint: {effect: NoSchedule}", "allow: [{finding: budget-blocks}]"), "--yes", "-o", "json")
	run.AwaitEvent("waiting", `"budget"`)

	c.Kubectl("delete", "node", "n1")
	c.Create(h.NewNode("n1"))
	run.AwaitEvent("node", `"n1"`, `"gone"`)
	c.DeletePDB("shop/web")

	run.Wait().ExpectExit(0)
	h.Equal(t, "evictions granted", len(c.Requests().Evictions().Succeeded()), 0)
	c.ExpectTaints("n1")
}

func TestARollbackLeavesAnEmptiedNodeThatFellIllClosed(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Deployment("shop/web", 2, h.On("n1", "n2"))
	run := c.Start("rollout", impatientPlan(c, "drain: {evict: all, soak: 1h}"), "--yes")
	run.AwaitOutput("stay clean")

	c.KillKubelet("n1")

	run.Wait().ExpectExit(5).ExpectOutput("it was emptied, and is not Ready")
	expectOnlyN1Closed(t, c)
	c.Run("rollback", "patch", "--yes").ExpectExit(0)
	c.ExpectTaints("n1")
}

func TestASpotTargetThatIsMarkedAndThenDeletedIsGone(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	run := c.Start("rollout", c.Plan(`
		name: patch
		taint: maintenance
		nodes: {names: [n1, n2]}
		gates: {soak: 0s, pendingGrace: 0s}
		steps: [taint: {effect: NoSchedule}, pause, drain]`), "--yes", "-o", "json")
	run.AwaitEvent("pause", "holding")

	c.EditNode("n1", h.Tainted("aws-node-termination-handler/spot-itn:NoSchedule"))
	c.KillKubelet("n1")
	run.AwaitEvent("gates", "no longer Ready")
	c.Kubectl("delete", "node", "n1")
	c.Run("continue", "patch").ExpectExit(0)

	run.Wait().ExpectExit(0).ExpectOutput(`"gone":["n1"]`)
}

func TestARebootMayNotTakeHalfOfTheControlPlane(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3, h.Labelled("node-role.kubernetes.io/control-plane="))
	c.AddNodes(2)
	c.Script("hook.sh", c.RebootCommand(0))
	c.Check(maintenancePlan(c, 3, "reboot: true")).Expect("blocker", "quorum", "").Mentions("3 of 3", "batch: 1")

	// One at a time passes, until another of them fails after the preview.
	plan := impatientPlan(c, "pause, each: {steps: [drain, run: {command: [./hook.sh], reboot: true}, untaint]}")
	boot := c.Node("n1").Status.NodeInfo.BootID
	run := startHeld(c.CLI, plan)
	c.KillKubelet("n2")
	c.Run("continue", "patch").ExpectExit(0)

	run.Wait().ExpectExit(4).ExpectOutput(`"quorum"`)
	h.Equal(t, "the boot ID of n1", c.Node("n1").Status.NodeInfo.BootID, boot)
}

func TestOutOfServiceFreesThePodOfANodeThatIsOff(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.NetworkVolume("db/data")
	c.StatefulSet("db/pg", 1, h.On("n1"), h.Claim("data"))
	c.PDB("db/pg", h.MinAvailable("1"))
	plan := planForN1(c, "drain: {outOfService: true}")
	c.Check(plan).Expect("blocker", "node-alive", "").Mentions("it is Ready")
	c.KillKubelet("n1")
	c.Check(planForN1(c, "drain")).Expect("warning", "target-out", "").Mentions("outOfService: true")
	lastFor := func(seconds string) {
		c.Kubectl("patch", "--namespace="+corev1.NamespaceNodeLease, "lease/n1", "--patch", `{"spec":{"leaseDurationSeconds":`+seconds+`}}`)
	}
	lastFor("3600")
	c.Check(plan).Expect("blocker", "node-alive", "").Mentions("Lease")
	lastFor("1")
	c.Eventually("the Lease to run out", func() bool { return c.Check(plan).Verdict == "pass" })

	c.Run("rollout", plan, "--yes").ExpectExit(0)

	c.AwaitReady("db/pg", 1)
	h.Equal(t, "the node of the pod", c.ReadyOn("db/pg"), []string{"n2"})
	h.Equal(t, "evictions", len(c.Requests().Evictions()), 0)
	c.Run("rollback", "patch", "--yes").ExpectExit(0)
	h.Equal(t, "n1 is out of service", slices.ContainsFunc(c.Node("n1").Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService }), false)
}
