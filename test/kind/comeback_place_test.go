package kind_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestAPodStaysOnItsOperatingSystem(t *testing.T) {
	t.Parallel()
	forBothKinds(t, func(t *testing.T, c *h.Cluster, build builder) {
		c.AddNodes(2, h.Capacity("cpu=4"))
		build(c, "shop/web", 3, h.On("n1"), h.Requests("cpu=1"))
		c.AddNodes(1, h.Labelled("kubernetes.io/os=windows"), h.Capacity("cpu=64"))

		c.Run("drain", "n1", "--yes").ExpectExit(0)
		h.Equal(t, "Ready on", c.ReadyOn("shop/web"), []string{"n2", "n2", "n2"})
		c.ExpectTaints("n3")

		c.Run("drain", "n2", "--yes").ExpectExit(3).ExpectOutput("off-target", "the same operating system")
	})
}

func TestPodsThatOnlyHoldRoomMakeWay(t *testing.T) {
	t.Parallel()
	forBothKinds(t, func(t *testing.T, c *h.Cluster, build builder) {
		c.AddNodes(2, h.Capacity("cpu=4"))
		pause := h.Spec(func(s *corev1.PodSpec) { s.Containers[0].Image, s.Containers[0].Command = "pause:3.10", nil })
		build(c, "shop/web", 2, h.On("n1"), h.Requests("cpu=1500m"))
		c.Deployment("ops/spare", 5, h.On("n1", "n2", "n2", "n2", "n2"), h.Requests("cpu=1"), pause, c.PriorityClass("spare", -1))

		c.Run("drain", "n1", "--yes").ExpectExit(0)

		h.Equal(t, "Ready on", c.ReadyOn("shop/web"), []string{"n2", "n2"})
		h.Equal(t, "pods on n1", len(c.PodsOn("n1")), 0)
	})
}

func TestALaterBatchIsHeldToTheBlockersOfTheFirst(t *testing.T) {
	t.Parallel()
	forBothKinds(t, func(t *testing.T, c *h.Cluster, build builder) {
		c.AddNodes(2)
		// It stays open, so that the cluster as a whole is not at stake.
		c.AddNodes(1, h.Labelled("pool=other"))
		c.EditNode("n1", h.Labelled("pool=web"))
		c.EditNode("n2", h.Labelled("pool=web"))
		build(c, "shop/web", 2, h.On("n1", "n2"), h.NodeSelector("pool=web"))
		seen := c.Observe()
		c.Script("hook.sh", h.ShellLine(c.KubectlCommand("delete", "node", "n1")))

		result := c.Run("rollout", planForTwo(c, "each: {steps: [drain: {timeout: 20s}, run: {command: [./hook.sh]}, untaint]}", "onFailure: halt"), "--yes")

		result.ExpectExit(5).ExpectOutput("last-replica")
		h.Equal(t, "departures", len(seen.Departures()), 1)
		h.Equal(t, "Ready on", c.ReadyOn("shop/web"), []string{"n2", "n2"})
		c.ExpectTaints("n2", "maintenance:PreferNoSchedule")
	})
}

func TestATimeoutQuotesWhyTheReplacementDoesNotStart(t *testing.T) {
	t.Parallel()
	forBothKinds(t, func(t *testing.T, c *h.Cluster, build builder) {
		c.AddNodes(2)
		build(c, "shop/web", 1, h.On("n1"), h.ReadyOnlyOn("n1"))
		run := c.Start("drain", "n1", "--yes", "--timeout=20s")
		run.Await("the replacement", func() bool { return len(c.PodsOn("n2")) == 1 })

		pod := c.PodsOn("n2")[0]
		c.FailPod(pod, "ImagePullBackOff")
		c.Create(&corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Namespace: "shop", Name: "pull"},
			InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: "shop", Name: pod.Name, UID: pod.UID},
			Type:           corev1.EventTypeWarning, Reason: "Failed", Message: "manifest unknown", LastTimestamp: metav1.Now(),
		})

		_, cause, _ := strings.Cut(run.Wait().ExpectExit(5).Output(), "did not finish within 20s")
		for _, quoted := range []string{"ImagePullBackOff", "manifest unknown"} {
			if !strings.Contains(cause, quoted) {
				t.Errorf("the cause does not say %s", quoted)
			}
		}
	})
}

// backdate has the pod of a Job say that it started so long ago.
func backdate(c *h.Cluster, job string, age time.Duration) {
	pod := c.Pods(job)[0]
	c.Kubectl("patch", "pod", "--namespace="+pod.Namespace, pod.Name, "--subresource=status", "--type=merge",
		"--patch", `{"status":{"startTime":"`+time.Now().Add(-age).UTC().Format(time.RFC3339)+`"}}`)
}

func TestAJobAtWorkIsNotEvicted(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Job("batch/report", h.On("n1"))
	backdate(c, "batch/report", 3*time.Hour)
	seen := c.Observe()

	c.Run("drain", "n1", "--yes", "--timeout=2s").ExpectExit(5).ExpectOutput("has run for 3h", "of Job batch/report to finish")
	run := c.Start("drain", "n1", "--yes")
	run.AwaitOutput("of Job batch/report to finish")
	c.FinishPod("batch/report")

	run.Wait().ExpectExit(0)
	h.Equal(t, "departures", len(seen.Departures()), 0)
}

func TestAStepThatIsPinnedToItsNodeIsWaitedFor(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Operator("TaskRun", "ci/build", 1, h.RunsOnce(), h.NodeSelector("kubernetes.io/hostname=n1"))
	seen := c.Observe()
	drainBlocked(c).Expect("blocker", "job-interrupted", "ci/build")

	run := c.Start("drain", "n1", "--yes", "--wait-for-jobs=2m")
	run.AwaitOutput("to finish or use up its 2m")
	c.FinishPod("ci/build")

	run.Wait().ExpectExit(0)
	h.Equal(t, "departures", len(seen.Departures()), 0)
}

func TestAWaveWithTwoOperatingSystemsKeepsThemApart(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.AddNodes(2, h.Labelled("kubernetes.io/os=windows"))
	c.Deployment("shop/linux", 3, h.On("n1"))
	c.StatefulSet("shop/db", 2, h.On("n1"))
	c.Deployment("shop/windows", 3, h.On("n3"))

	c.Run("drain", "n1", "n3", "--yes").ExpectExit(0)

	h.Equal(t, "workloads on Linux", c.WorkloadsOn("n2"), []string{"shop/db", "shop/linux"})
	h.Equal(t, "workloads on Windows", c.WorkloadsOn("n4"), []string{"shop/windows"})
}
