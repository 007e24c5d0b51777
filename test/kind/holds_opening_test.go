package kind_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// traces lists what taintctl has left on the nodes: cordons, taints and annotations.
func traces(c *h.Cluster) (left []string) {
	for _, node := range c.Nodes() {
		if node.Spec.Unschedulable {
			left = append(left, node.Name+" cordon")
		}
		for _, taint := range h.TaintsOf(&node) {
			left = append(left, node.Name+" "+taint)
		}
		for _, key := range slices.Sorted(maps.Keys(node.Annotations)) {
			if strings.HasPrefix(key, "taintctl/") || key == scaleDownDisabled || key == doNotDisrupt {
				left = append(left, node.Name+" "+key)
			}
		}
	}
	return left
}

func TestAHookOnANodeThatWasRestoredComesAfterANewDrain(t *testing.T) {
	t.Parallel()
	for name, meddle := range map[string]func(*h.Cluster){
		"restored": func(c *h.Cluster) {
			c.Run("restore", "n1", "--yes").ExpectExit(0)
			c.Deployment("shop/late", 1, h.On("n1"))
		},
		"opened and closed again by hand": func(c *h.Cluster) {
			c.EditNode("n1", h.Untainted(maintenanceTaint), func(n *corev1.Node) { n.Spec.Unschedulable = false })
			c.Deployment("shop/late", 1, h.On("n1"))
			c.EditNode("n1", h.Tainted(maintenanceTaint), h.Cordoned())
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			c.AddNodes(3)
			k := newHook(t, c, "[ -e mended ]")
			plan := planForTwo(c, "{each: {batch: 2, steps: [{drain: {evict: all}}, {run: {command: [./hook.sh]}}, untaint]}}", "onFailure: halt")
			c.Run("rollout", plan, "--yes").ExpectExit(5)
			meddle(c)

			c.File("mended", "")
			k.hold("n1")
			run := c.Start("rollout", plan, "--yes", "--retry-hooks")
			run.Await("the hooks to start again", func() bool { return len(k.nodes()) == 4 })
			h.Equal(t, "workloads under the hook", c.WorkloadsOn("n1"), nil)
			h.Equal(t, "cordoned", cordoned(c), []string{"n1", "n2"})
			k.release("n1")
			run.Wait().ExpectExit(0)
			h.Equal(t, "left", traces(c), nil)
		})
	}
}

func TestAPodThatArrivesBeforeAHookIsMovedFirst(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	k := newHook(t, c)
	k.hold("n1")
	run := c.Start("rollout", planForN1(c, "{drain: {evict: all}}, pause, {run: {command: [./hook.sh]}}, untaint"), "--yes", "-o", "json")
	run.AwaitEvent("pause", "holding")
	// It is bound by hand, as a scheduler does that had chosen the node before it was closed.
	c.Deployment("shop/late", 1, h.NoWait(), h.Spec(func(s *corev1.PodSpec) { s.SchedulerName = "by-hand" }))
	bindByHand(c, "shop/late", "n1", "n2")
	c.AwaitReady("shop/late", 1)

	c.Run("continue", "patch").ExpectExit(0)
	run.AwaitEvent("notice", "drained again")
	run.Await("the pod to have left", func() bool { return len(c.WorkloadsOn("n1")) == 0 })
	h.Succeeds(t, "passing the pause again", func() error {
		if len(k.nodes()) == 0 {
			c.Run("continue", "patch")
			return errors.New("the hook has not started")
		}
		return nil
	})
	k.release("n1")
	run.Wait().ExpectExit(0)
}

// bindByHand binds the workload's first pod to one node, and every later one to another.
func bindByHand(c *h.Cluster, workload, first, later string) {
	namespace, _, _ := strings.Cut(workload, "/")
	node := first
	c.Reconcile(func(ctx context.Context) {
		pods, err := c.Client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName="})
		if err != nil {
			return
		}
		for _, pod := range pods.Items {
			binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Kind: "Node", Name: node}}
			if c.Client.CoreV1().Pods(namespace).Bind(ctx, binding, metav1.CreateOptions{}) == nil {
				node = later
			}
		}
	})
}

func TestNoNodeOpensUnderAHookPodOrBeforeItsReboot(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	var end atomic.Pointer[ending]
	end.Store(&ending{})
	endHookPods(c, func(corev1.Pod) ending { return *end.Load() })
	run := c.Start("rollout", planForN1(c, "{drain: {evict: all}}, {run: {image: tools, command: [patch], reboot: true}}, untaint"), "--yes")
	run.Await("its pod", func() bool { return hookPods(c) != "" })
	run.Kill()
	dropLease(c)

	c.Run("restore", "n1", "--yes").ExpectExit(3).ExpectOutput("still running on n1")
	c.Run("rollback", "patch", "--yes").ExpectExit(3).ExpectOutput("takes n1 down")

	end.Store(new(exits(0)))
	c.AwaitKubectl("wait", "pods", "--all-namespaces", "--selector", hookLabel, "--for=jsonpath={.status.phase}=Succeeded")
	c.Run("status", "n1").ExpectExit(0).ExpectOutput("Reboot", "still due")
	c.Run("restore", "n1", "--yes").ExpectExit(3).ExpectOutput("takes n1 down")
	c.Kubectl("delete", "configmap", "-n", "kube-system", "taintctl-patch")
	c.Run("rollback", "patch", "--yes").ExpectExit(3).ExpectOutput("takes n1 down")
	h.Equal(t, "cordoned", cordoned(c), []string{"n1"})

	bootID := c.Node("n1").Status.NodeInfo.BootID
	c.Reboot("n1", time.Second)
	c.Eventually("the reboot", func() bool { return c.Node("n1").Status.NodeInfo.BootID != bootID })
	c.Run("restore", "n1", "--yes").ExpectExit(0)
	h.Equal(t, "left", traces(c), nil)
	h.Equal(t, "pods left", hookPods(c), "")
}

func TestARollbackCutsNoHookShort(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	run := c.Start("rollout", planForN1(c, "{drain: {evict: all}}, {run: {image: tools, command: [upgrade]}}, untaint"), "--yes")
	run.Await("its pod", func() bool { return hookPods(c) != "" })
	c.Run("status").ExpectExit(0).ExpectOutput("taintctl status patch --watch")
	run.Kill()
	dropLease(c)
	pods := hookPods(c)

	c.Run("rollback", "patch", "--yes").ExpectExit(3).ExpectOutput("still running on n1", "kubectl delete pod -n kube-system")
	h.Equal(t, "pods", hookPods(c), pods)
	h.Equal(t, "cordoned", cordoned(c), []string{"n1"})

	c.Kubectl("delete", "pods", "--all-namespaces", "--selector", hookLabel)
	c.Run("restore", "n1", "--dry-run").ExpectExit(0).ExpectOutput("n1 may be half maintained")
	c.Run("rollback", "patch", "--yes").ExpectExit(0).ExpectOutput("n1 may be half maintained")
	h.Equal(t, "left", traces(c), nil)
}

func TestARollbackSparesAHookOnANodeThatIsOpen(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	run := c.Start("rollout", planForN1(c, "{taint: {effect: PreferNoSchedule}}, {run: {image: tools, command: [upgrade]}}"), "--yes")
	run.Await("its pod", func() bool { return hookPods(c) != "" })
	run.Kill()
	dropLease(c)
	pods := hookPods(c)

	c.Run("rollback", "patch", "--yes").ExpectExit(3).ExpectOutput("still running on n1")
	h.Equal(t, "pods", hookPods(c), pods)
}

func TestNoNodeOpensWhileTheCommandOfAKilledRunGoesOn(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	k := newHook(t, c)
	k.hold("n1")
	run := c.Start("rollout", planForN1(c, "{drain: {evict: all}}, {run: {command: [./hook.sh]}}, untaint"), "--yes")
	k.await(run, "n1")
	run.Kill()
	dropLease(c)

	c.Run("restore", "n1", "--yes").ExpectExit(3).ExpectOutput("still running on this machine")
	c.Run("rollback", "patch", "--yes").ExpectExit(3).ExpectOutput("still running on this machine")

	k.release("n1")
	c.Eventually("the restore to be let through", func() bool { return c.Run("restore", "n1", "--yes").Code == 0 })
	h.Equal(t, "left", traces(c), nil)
}

func TestARollbackLeavesTheCordonThatAnotherRunReliesOn(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Run("drain", "n1", "--name=old", "--yes").ExpectExit(0)
	k := newHook(t, c)
	k.hold("n1")
	run := c.Start("rollout", c.Plan("name: patch\nnodes: {names: [n1]}\ngates: {soak: 0s}\nsteps: [{drain: {evict: all}}, {run: {command: [./hook.sh]}}, untaint]"), "--yes")
	k.await(run, "n1")

	c.Run("rollback", "old", "--yes").ExpectExit(3).ExpectOutput("node-claimed", "Plan patch relies on n1")
	h.Equal(t, "cordoned under the hook", cordoned(c), []string{"n1"})

	k.release("n1")
	run.Wait().ExpectExit(0)
	h.Equal(t, "cordoned after the hook", cordoned(c), []string{"n1"})
	c.Run("rollback", "old", "--yes").ExpectExit(0)
	h.Equal(t, "left", traces(c), nil)
}

func TestARestoreRemovesWhatAKilledDrainLeftOnOtherNodes(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.AddNodes(1, h.Labelled("pool=new"))
	c.Deployment("shop/web", 1, h.On("n1"), h.ReadyOnlyOn("n1"))
	run := c.Start("drain", "n1", "n2", "--to=pool=new", "--name=patch", "--yes")
	run.Await("the steering taint", func() bool { return len(c.Taints("n3")) > 0 })
	run.Kill()
	dropLease(c)

	c.Run("restore", "n1", "--yes").ExpectExit(0)
	h.Equal(t, "left while it holds n2", traces(c), []string{"n2 cordon", "n2 taintctl/patch"})
	c.Run("restore", "n2", "--yes").ExpectExit(0)
	h.Equal(t, "left", traces(c), nil)
	c.ExpectNoneReleased()
}

func TestWhenDoesNotPassOverANodeThatALostRunLeftClosed(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	k := newHook(t, c, "[ -e patched ] || { touch patched; exit 1; }")
	c.Script("when.sh", "[ ! -e patched ]")
	plan := planForN1(c, "{each: {when: [./when.sh], steps: [{drain: {evict: all}}, {run: {command: [./hook.sh]}}, untaint]}}")
	c.Run("rollout", plan, "--yes").ExpectExit(5)
	c.Kubectl("delete", "configmap", "-n", "kube-system", "taintctl-patch")

	c.Run("rollout", plan, "--yes").ExpectExit(0)

	k.expect("n1", "n1")
	h.Equal(t, "left", traces(c), nil)
}

func TestARestoreLiftsAnotherWritersCordonOnlyWhenTold(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2, h.Cordoned())
	c.AddNodes(1)
	c.Run("drain", "n1", "n2", "--reason=new rack", "--yes").ExpectExit(0)
	c.Run("status").ExpectExit(0).ExpectOutput("new rack", "taintctl restore n1 --uncordon")

	c.Run("restore", "n1", "--yes").ExpectExit(5).ExpectOutput("a cordon that taintctl did not set", "taintctl restore n1 --uncordon")
	h.Equal(t, "cordoned", cordoned(c), []string{"n1", "n2"})
	c.Run("restore", "n1", "--uncordon", "--yes").ExpectExit(0).ExpectOutput("Uncordons")
	c.Run("restore", "n2", "--uncordon", "--yes").ExpectExit(0)
	h.Equal(t, "left", traces(c), nil)
}

func TestARestoreAsksBeforeItLiftsAnotherWritersCordon(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1, h.Cordoned())
	c.AddNodes(1)
	asked := func() *screen {
		return startScreen(t, c.Command("restore", "n1", "--no-tui"), 100, 50).sees("Uncordons", "[y/N]")
	}

	asked().types("n\r").ends(3)
	h.Equal(t, "cordoned after a no", cordoned(c), []string{"n1"})

	asked().types("y\r").ends(0)
	h.Equal(t, "left after a yes", traces(c), nil)
}

func TestATaintThatIsAskedToLastOutlivesTheMaintenanceThatWroteIt(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Run("rollout", planForN1(c, "{drain: {evict: all}}", "purpose: maintenance"), "--yes").ExpectExit(0)
	c.Run("taint", "nodes", "n1", maintenanceTaint, "--name=kept", "--soak=0s", "--yes").ExpectExit(0)
	c.Run("rollback", "kept", "--yes").ExpectExit(3).ExpectOutput("Plan patch relies on n1")

	c.Run("restore", "n1", "--yes").ExpectExit(0)

	h.Equal(t, "left", traces(c), []string{"n1 " + maintenanceTaint, "n1 taintctl/kept"})
	c.Run("rollback", "kept", "--yes").ExpectExit(0)
	h.Equal(t, "left after the rollback", traces(c), nil)
}

func TestARestoreSaysThatATaintWhichItFoundStays(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1, h.Tainted(maintenanceTaint))
	c.AddNodes(1)
	c.Run("rollout", planForN1(c, "{drain: {evict: all}}", "purpose: maintenance"), "--yes").ExpectExit(0)

	c.Run("restore", "n1", "--yes").ExpectExit(5).ExpectOutput("taintctl taint nodes n1 " + maintenanceTaint + "-")

	h.Equal(t, "left", traces(c), []string{"n1 " + maintenanceTaint})
}

func TestARestoreSeesALiveRunThatKeepsItsStateElsewhere(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Namespace("ops")
	run := c.Start("rollout", planForN1(c, "{drain: {evict: all}}, pause, untaint"), "--yes", "--state-namespace=ops", "-o", "json")
	run.AwaitEvent("pause", "holding")

	c.Run("restore", "n1", "--yes").ExpectExit(3).ExpectOutput("Plan patch is being run by")

	c.Run("continue", "patch", "--state-namespace=ops").ExpectExit(0)
	run.Wait().ExpectExit(0)
}

func TestARebootMayStillComeFromACommandThatWasAborted(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	k := newHook(t, c, "exit 1")
	k.hold("n1")
	plan := planForN1(c, "{drain: {evict: all}}, {run: {command: [./hook.sh], reboot: true}}, untaint")
	run := c.Start("rollout", plan, "--yes")
	k.await(run, "n1")
	c.Run("abort", "patch").ExpectExit(0)
	run.Wait().ExpectExit(5)

	c.Run("restore", "n1", "--yes").ExpectExit(3).ExpectOutput("takes n1 down")

	// A later try that fails says nothing of what the first has begun.
	k.release("n1")
	c.Run("rollout", plan, "--yes", "--retry-hooks").ExpectExit(5)
	c.Run("rollback", "patch", "--yes").ExpectExit(3).ExpectOutput("takes n1 down")
}
