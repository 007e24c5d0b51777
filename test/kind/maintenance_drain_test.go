package kind_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestADrainWaitsForAnOperatorThatReactsToTheCordon(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.StatefulSet("db/primary", 1, h.On("n1"))
	c.PDB("db/primary", h.MaxUnavailable("0"))
	const steps = "{taint: {effect: PreferNoSchedule}}, {taint: {effect: NoSchedule}}, pause, {drain: {evict: all}}"
	c.Check(planForN1(c, steps)).Expect("blocker", "budget-blocks", "db/primary")

	seen := c.Observe()
	run := c.Start("rollout", planForN1(c, steps, "allow: [{finding: budget-blocks, workloads: [db/*]}]"), "--yes", "-o", "json")
	run.AwaitEvent("pause", "holding")
	h.Equal(t, "nodes cordoned by the taint steps", seen.MostNodesAtOnce(func(n *corev1.Node) bool { return n.Spec.Unschedulable }), 0)
	c.Run("continue", "patch").ExpectExit(0)

	run.AwaitEvent("waiting", `"budget"`, "primary")
	h.Equal(t, "n1 is cordoned", c.Node("n1").Spec.Unschedulable, true)
	h.Equal(t, "the primary's node", c.ReadyOn("db/primary"), []string{"n1"})
	c.DeletePDB("db/primary") // As its operator does after the switchover.
	run.Wait().ExpectExit(0)

	h.Equal(t, "pods on n1", len(c.PodsOn("n1")), 0)
	c.ExpectNoPodDeletes()
}

func TestWaitForJobsLetsAJobWithoutRetriesFinish(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Job("batch/report", h.On("n1"), h.Edit(func(j *batchv1.Job) { j.Spec.BackoffLimit = new(int32(0)) }))
	c.Check(planForN1(c, "drain: {waitForJobs: 0s}")).Expect("blocker", "job-interrupted", "batch/report")

	run := c.Start("rollout", planForN1(c, "drain: {waitForJobs: 5m}"), "--yes", "-o", "json")
	run.AwaitEvent("waiting", "report")
	c.FinishPod("batch/report")
	run.Wait().ExpectExit(0)

	c.AwaitKubectl("wait", "--namespace=batch", "--for=condition=Complete", "job/report")
	h.Equal(t, "evictions", c.Requests().Evictions().Names(), nil)
}

func TestAJobThatOutlastsWaitForJobsIsEvicted(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Job("batch/report", h.On("n1"))

	c.Run("rollout", planForN1(c, "drain: {waitForJobs: 2s}"), "--yes").ExpectExit(0)

	expectEvictionAfter(t, c, "NoSchedule", 2*time.Second)
}

// expectEvictionAfter checks that the first eviction came no sooner than this after the first node patch with the text.
func expectEvictionAfter(t *testing.T, c *h.Cluster, text string, least time.Duration) {
	t.Helper()
	patches := c.Requests().Writes().To("nodes").Succeeded().Where(func(r h.Request) bool { return strings.Contains(r.Body, text) })
	evictions := c.Requests().Evictions()
	if len(patches) == 0 || len(evictions) == 0 {
		t.Fatalf("got %d patches with %s and %d evictions, want some of each", len(patches), text, len(evictions))
	}
	if held := evictions[0].Time.Sub(patches[0].Time); held < least {
		t.Errorf("the first eviction came %s after %s, want at least %s", held, text, least)
	}
}

func TestAHookWaitsForVolumesToDetach(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	volume := c.NetworkVolume("shop/data")
	c.Deployment("shop/db", 1, h.On("n1"), h.Claim("data"))
	c.Create(&storagev1.VolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{Name: "data-on-n1", Finalizers: []string{"example.com/attacher"}},
		Spec:       storagev1.VolumeAttachmentSpec{Attacher: h.CSIDriver, NodeName: "n1", Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &volume}},
	})
	c.Kubectl("patch", "volumeattachment/data-on-n1", "--subresource=status", "--type=merge", `--patch={"status":{"attached":true}}`)
	hook := newHook(t, c, h.ShellLine(c.KubectlCommand("get", "volumeattachments", "--output=name"))+" >attached")

	run := c.Start("rollout", planForN1(c, "drain, {run: {command: [./hook.sh]}}, untaint"), "--yes", "-o", "json")
	run.AwaitEvent("waiting", `"volume"`)
	c.AwaitReady("shop/db", 1)
	c.Kubectl("delete", "volumeattachment/data-on-n1", "--wait=false")
	hook.expect()
	c.Kubectl("patch", "volumeattachment/data-on-n1", "--type=merge", `--patch={"metadata":{"finalizers":null}}`)
	run.Wait().ExpectExit(0)

	hook.expect("n1")
	h.Equal(t, "attachments that the hook found", wordsIn(t, c.Path("attached")), nil)
}

func TestTheNextNodeWaitsForBudgetsThatAppearMidRun(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	nodes := c.AddNodes(3)
	for _, node := range nodes {
		c.Deployment("storage/osd-"+node, 1, h.NodeSelector(corev1.LabelHostname+"="+node))
	}
	hook, found := newHook(t, c), c.NodeStates()
	hook.hold("n1")

	run := c.Start("rollout", maintenancePlan(c, 1, ""), "--yes", "-o", "json")
	hook.await(run, "n1")
	c.PDB("storage/osd-n2", h.MaxUnavailable("0"))
	c.PDB("storage/osd-n3", h.MaxUnavailable("0"))
	hook.release("n1")

	run.AwaitEvent("waiting", "budget-blocks", "osd-n2")
	hook.expect("n1")
	h.Equal(t, "the node of the guarded pod", c.ReadyOn("storage/osd-n2"), []string{"n2"})
	c.DeletePDB("storage/osd-n3")
	c.DeletePDB("storage/osd-n2")
	run.Wait().ExpectExit(0)

	hook.expect(nodes...)
	c.ExpectNodeStates(found)
	c.ExpectNoPodDeletes()
}

func TestANodeIsNotRebootedUnderAPodThatCameBack(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Deployment("ops/probe", 1, h.On("n1"), h.Tolerates(""), h.Spec(func(s *corev1.PodSpec) {
		s.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{
			Weight:     100,
			Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: "In", Values: []string{"n1"}}}},
		}}}}
	}))
	hook, found := newHook(t, c, c.RebootCommand(time.Second)), c.NodeStates()
	const steps = "each: {steps: [drain: {evict: all}, run: {command: [./hook.sh], reboot: true}, untaint]}"
	c.Check(planForN1(c, steps)).Expect("blocker", "pod-returns", "ops/probe")

	c.Run("rollout", planForN1(c, steps, "allow: [{finding: pod-returns}]"), "--yes").ExpectExit(4).ExpectOutput("pods-remain", "probe")
	hook.expect()
	h.Equal(t, "evictions", len(c.Requests().Evictions()), 1)
	c.ExpectNodeStates(found)

	c.ForgetRequests()
	c.Run("rollout", planForN1(c, steps, "allow: [{finding: pod-returns}, {finding: pods-remain}]"), "--yes").ExpectExit(0)
	hook.expect("n1")
	h.Equal(t, "evictions once both are waived", len(c.Requests().Evictions()), 1)
}

func TestEvictAndCordonOptions(t *testing.T) {
	t.Parallel()
	for options, want := range map[string]struct{ cordoned, tolerantStays bool }{
		"cordon: true":              {true, true},
		"evict: all":                {true, false},
		"evict: all, cordon: false": {false, true},
	} {
		t.Run(options, func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			c.AddNodes(2)
			c.DaemonSet("kube-system/agent")
			c.Deployment("shop/web", 1, h.On("n1"))
			c.Deployment("shop/tolerant", 1, h.On("n1"), h.Tolerates("maintenance"))
			found, seen := c.NodeStates(), c.Observe()
			plan := planForN1(c, "drain: {"+options+"}")
			if !want.cordoned {
				// Without the cordon, nothing would keep the tolerant pod from landing back.
				c.Check(plan).Expect("blocker", "pod-returns", "shop/tolerant")
				c.Kubectl("label", "--namespace=shop", "pods", "--selector=app=tolerant", "cluster.x-k8s.io/drain=skip")
			}

			c.Run("rollout", plan, "--yes").ExpectExit(0)

			h.Equal(t, "n1 is cordoned", c.Node("n1").Spec.Unschedulable, want.cordoned)
			h.Equal(t, "the tolerant pod stayed", len(seen.Departures("shop/tolerant")) == 0, want.tolerantStays)
			h.Equal(t, "the node of web", c.ReadyOn("shop/web"), []string{"n2"})
			h.Equal(t, "DaemonSet pods that left", len(seen.Departures("kube-system/agent")), 0)
			c.Run("rollback", "patch", "--yes").ExpectExit(0)
			c.ExpectNodeStates(found)
		})
	}
}

func TestGracePeriodReplacesThePodsOwn(t *testing.T) {
	t.Parallel()
	for options, want := range map[string]int64{"": 30, "gracePeriod: 2s": 2, "gracePeriod: 0s": 1} {
		t.Run("{"+options+"}", func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			c.AddNodes(2)
			c.Deployment("shop/web", 1, h.On("n1"))

			seen := c.Observe()
			c.Run("rollout", planForN1(c, "drain: {"+options+"}"), "--yes").ExpectExit(0)

			changes := seen.Changes()
			i := slices.IndexFunc(changes, func(c h.Change) bool { return c.Pod != nil && c.Pod.DeletionGracePeriodSeconds != nil })
			if i < 0 {
				t.Fatal("no pod was given a grace period")
			}
			h.Equal(t, "grace period", *changes[i].Pod.DeletionGracePeriodSeconds, want)
		})
	}
}

func TestANodeLeavesItsLoadBalancersBeforeItsPodsLeaveIt(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Deployment("shop/web", 2, h.On("n1"))
	hook, found := newHook(t, c), c.NodeStates()
	hook.hold("n1")

	run := c.Start("rollout", planForN1(c, "{drain: {excludeFromLoadBalancers: 2s}}, {run: {command: [./hook.sh]}}, untaint"), "--yes")
	hook.await(run, "n1")
	if _, excluded := c.Node("n1").Labels[corev1.LabelNodeExcludeBalancers]; !excluded {
		t.Error("n1 is in its load balancers during its hook")
	}
	hook.release("n1")
	run.Wait().ExpectExit(0)

	expectEvictionAfter(t, c, corev1.LabelNodeExcludeBalancers, 2*time.Second)
	c.ExpectNodeStates(found)
}

func TestADrainObeysTheClusterAPILabel(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Deployment("shop/web", 1, h.On("n1"))
	c.Deployment("ops/proxy", 1, h.On("n1"), h.PodLabels("cluster.x-k8s.io/drain=skip"))
	c.Job("ops/backup", h.On("n1"), h.PodLabels("cluster.x-k8s.io/drain=wait-completed"))
	web := c.Pods("shop/web")[0].Name

	run := c.Start("rollout", planForN1(c, "drain: {evict: all}"), "--yes", "-o", "json")
	run.AwaitEvent("waiting", "backup")
	c.FinishPod("ops/backup")
	run.Wait().ExpectExit(0)

	h.Equal(t, "evictions", c.Requests().Evictions().Names(), []string{web})
	h.Equal(t, "the node of the skipped pod", c.ReadyOn("ops/proxy"), []string{"n1"})
}
