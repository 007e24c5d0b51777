package kind_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestTheOnlyPodOfACustomResourceIsExpectedBack(t *testing.T) {
	t.Parallel()
	for name, ready := range map[string]bool{"Ready": true, "not Ready": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			c.AddNodes(2)
			c.Operator("Database", "db/pg", 1, h.On("n1")).Keep(0)
			if !ready {
				c.FailPod(c.Pods("db/pg")[0], "CrashLoopBackOff")
			}

			c.Run("rollout", impatientPlan(c, "drain"), "--yes").ExpectExit(4).ExpectOutput(`gate "workloads" failed`, "Database db/pg has 0 of")
		})
	}
}

func TestTheLastReadyPodOfACustomResourceStays(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Operator("Database", "db/pg", 3, h.On("n1", "n2", "n3"), h.ReadyOnlyOn("n1"), h.NoWait())
	c.AwaitReady("db/pg", 1)
	plan := planForN1(c, "drain")

	c.Check(plan).Expect("blocker", "last-replica", "db/pg").Mentions("wants 3")
	c.Run("rollout", plan, "--yes").ExpectExit(3)

	c.ExpectNoWrites()
}

func TestAPodThatItsOperatorRemovesIsNotExpectedBack(t *testing.T) {
	t.Parallel()
	for name, original := range map[string]bool{"one that it had": true, "the replacement": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			c.AddNodes(3)
			operator := c.Operator("Database", "db/pg", 3, h.On("n1", "n2", "n3"))
			before := c.Pods("db/pg")
			run := c.Start("rollout", impatientPlan(c, "drain, pause"), "--yes", "-o", "json")
			run.AwaitEvent("pause", "holding")

			operator.Keep(2)
			pods := c.Pods("db/pg")
			c.DeletePod("db/" + pods[slices.IndexFunc(pods, func(pod corev1.Pod) bool {
				return original == slices.ContainsFunc(before, func(old corev1.Pod) bool { return old.UID == pod.UID })
			})].Name)
			c.Run("continue", "patch").ExpectExit(0)

			run.Wait().ExpectExit(0)
			h.Equal(t, "Ready pods", len(c.ReadyOn("db/pg")), 2)
		})
	}
}

// Argo Workflows and Tekton own each step's pod directly, with restartPolicy Never.
func TestWaitForJobsLetsAPipelineStepFinish(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Operator("TaskRun", "ci/build", 1, h.On("n1"), h.RunsOnce())
	c.Pod("ci/task", h.On("n1"), h.RunsOnce())
	h.Equal(t, "blockers", c.Check(planForN1(c, "drain")).Codes("blocker"), []string{"job-interrupted ci/build", "job-interrupted ci/task", "unmanaged-pod ci/task"})

	run := c.Start("rollout", impatientPlan(c, "drain: {waitForJobs: 5m}"), "--yes", "-o", "json")
	run.AwaitEvent("waiting", "pod-time")
	c.FinishPod("ci/build")
	c.FinishPod("ci/task")

	h.Equal(t, "moved", outcomeOf(t, run.Wait().ExpectExit(0)).Moved, 0)
	h.Equal(t, "evictions", len(c.Requests().Evictions()), 0)
}

func TestAPipelineStepThatIsRetriedAndSucceedsIsNoFailure(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Operator("Workflow", "ci/build", 1, h.On("n1"), h.RunsOnce())
	run := c.Start("rollout", impatientPlan(c, "drain, pause", "allow: [{finding: job-interrupted}]"), "--yes", "-o", "json")
	run.AwaitEvent("pause", "holding")

	c.AwaitReady("ci/build", 1)
	c.FinishPod("ci/build")
	c.Run("continue", "patch").ExpectExit(0)

	h.Equal(t, "moved", outcomeOf(t, run.Wait().ExpectExit(0)).Moved, 1)
}

// A Spark driver is the controller of its executors.
func TestAPodLeavesAfterThePodThatOwnsIt(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Operator("SparkApplication", "data/driver", 1, h.On("n1"), h.RunsOnce(), h.StopsIn(2*time.Second))
	owner := h.OwnedBy(*metav1.NewControllerRef(&c.Pods("data/driver")[0], corev1.SchemeGroupVersion.WithKind("Pod")))
	c.Pod("data/executor", h.On("n1"), owner, h.RunsOnce(), h.NodeSelector("kubernetes.io/hostname=n1"))
	h.Equal(t, "blockers", c.Check(planForN1(c, "drain")).Codes("blocker"), []string{"job-interrupted data/driver"})
	seen := c.Observe()

	c.Run("rollout", planForN1(c, "drain", "allow: [{finding: job-interrupted}]"), "--yes").ExpectExit(0)

	seen.Replay(func(s h.State) {
		for _, pod := range s.Pods {
			if h.WorkloadOf(pod) == "data/driver" && pod.Spec.NodeName == "n1" && s.Ready("data/executor") == 0 {
				t.Fatal("the executor left before its driver had gone")
			}
		}
	})
	h.Equal(t, "pods on n1", len(c.PodsOn("n1")), 0)
}

// An Argo Rollout keeps its pods through ReplicaSets.
func TestTheReplicaSetsOfACustomResourceKeepTheirMinReadySeconds(t *testing.T) {
	t.Parallel()
	const minReady = 2 * time.Second
	c := h.New(t)
	c.AddNodes(2)
	c.ReplicaSet("shop/web", 3, h.On("n1"), h.OwnedBy(c.CustomResource("Rollout", "shop/web")),
		h.Edit(func(s *appsv1.ReplicaSet) { s.Spec.MinReadySeconds = int32(minReady.Seconds()) }))
	c.AwaitAvailable("shop/web", minReady, 3)
	seen := c.Observe()

	c.Run("rollout", planForN1(c, "drain"), "--yes").ExpectExit(0)

	h.Equal(t, "fewest available pods", seen.LowestAvailable(minReady, "shop/web"), 2)
}

// OpenKruise's PodUnavailableBudget denies with 403.
func TestAWebhooksDenialMeansNotYet(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Operator("CloneSet", "shop/web", 2, h.On("n1", "n2"))
	codes := []int32{http.StatusForbidden, http.StatusBadRequest, http.StatusNotFound, http.StatusConflict}
	c.EvictionWebhook("shop", func(string) (code int32, message string) {
		if len(codes) > 0 {
			code, codes = codes[0], codes[1:]
		}
		return code, "no pod may be unavailable"
	})

	c.Run("rollout", planForN1(c, "drain"), "--yes", "-o", "json").ExpectExit(0).ExpectOutput("no pod may be unavailable")

	h.Equal(t, "nodes of the pods", c.ReadyOn("shop/web"), []string{"n2", "n2"})
}

func TestADenialThatLastsIsQuotedAtTheTimeout(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Deployment("shop/web", 2, h.On("n1", "n2"))
	c.EvictionWebhook("shop", func(string) (int32, string) { return http.StatusForbidden, "frozen for the sale" })

	outcome := outcomeOf(t, c.Run("rollout", planForN1(c, "drain: {timeout: 3s}"), "--yes", "-o", "json").ExpectExit(4))

	if !strings.Contains(outcome.Cause.Message, "frozen for the sale") || outcome.Moved != 0 {
		t.Errorf("moved %d, with the cause: %s", outcome.Moved, outcome.Cause.Message)
	}
}

// Strimzi's drain cleaner denies with 500, and its operator then deletes the pod.
func TestAnOperatorMayRollThePodThatItRefusedToHaveEvicted(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Operator("StrimziPodSet", "kafka/broker", 3, h.On("n1", "n1", "n2"), h.StartsIn(time.Second), h.StopsIn(time.Second))
	c.EvictionWebhook("kafka", func(pod string) (int32, string) {
		_ = c.Client.CoreV1().Pods("kafka").Delete(t.Context(), pod, metav1.DeleteOptions{})
		return http.StatusInternalServerError, "the operator will roll the pod"
	})
	seen := c.Observe()

	outcome := outcomeOf(t, c.Run("rollout", planForN1(c, "drain"), "--yes", "-o", "json").ExpectExit(0))

	h.Equal(t, "nodes of the pods at the exit", c.ReadyOn("kafka/broker"), []string{"n2", "n2", "n2"})
	h.Equal(t, "fewest Ready pods", seen.LowestReady("kafka/broker"), 2)
	h.Equal(t, "moved", outcome.Moved, 2)
}

// KubeVirt denies with 429, starts a second pod, and lets the first succeed once the machine has moved.
func TestAVirtualMachineMigratesInPlaceOfAnEviction(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	operator := c.Operator("VirtualMachineInstance", "vms/db", 1, h.On("n1"), h.RunsOnce())
	c.PDB("vms/db", h.MinAvailable("1"))
	source := c.Pods("vms/db")[0].Name
	c.EvictionWebhook("vms", func(string) (int32, string) {
		operator.Keep(2)
		return http.StatusTooManyRequests, "the machine is being migrated"
	})
	h.Equal(t, "blockers", c.Check(planForN1(c, "drain")).Codes("blocker"), []string{"budget-blocks vms/db"})
	seen := c.Observe()

	run := c.Start("rollout", planForN1(c, "drain", "allow: [{finding: budget-blocks}]"), "--yes")
	run.Await("the second pod", func() bool { return len(c.ReadyOn("vms/db")) == 2 })
	c.DeletePDB("vms/db")
	c.Kubectl("annotate", "--namespace=vms", "pod/"+source, "sandbox/run-seconds=0")

	run.Wait().ExpectExit(0)
	h.Equal(t, "fewest Ready pods", seen.LowestReady("vms/db"), 1)
	h.Equal(t, "evictions granted", len(c.Requests().Evictions().Succeeded()), 0)
}

// CloudNativePG keeps its primary under a budget, and switches over when the node is cordoned.
func TestAnOperatorsPrimaryLeavesOnceItHasSwitchedOver(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(3)
	c.Operator("Cluster", "db/pg", 2, h.On("n1", "n2"), h.StartsIn(time.Second))
	c.PDB("db/pg", h.MinAvailable("2"))
	c.Reconcile(func(ctx context.Context) {
		if node, err := c.Client.CoreV1().Nodes().Get(ctx, "n1", metav1.GetOptions{}); err == nil && node.Spec.Unschedulable {
			_ = c.Client.PolicyV1().PodDisruptionBudgets("db").Delete(ctx, "pg", metav1.DeleteOptions{})
		}
	})

	c.Run("rollout", planForN1(c, "drain: {cordon: true}", "allow: [{finding: budget-blocks}]"), "--yes").ExpectExit(0)

	h.Equal(t, "Ready pods at the exit", len(c.ReadyOn("db/pg")), 2)
	h.Equal(t, "pods on n1", len(c.PodsOn("n1")), 0)
}

// Longhorn gives its instance manager a nodeName, labels it with that node, and makes none while the node is cordoned.
func TestAPerNodePodIsExpectedBackOnlyOnceItsNodeIsOpen(t *testing.T) {
	t.Parallel()
	named := []h.Option{h.RunsOnce(), h.PodLabels("example.com/node=n1"), h.Spec(func(s *corev1.PodSpec) { s.NodeName = "n1" })}
	for name, test := range map[string]struct {
		options               []h.Option
		heedsCordon, recovers bool
		exit                  int
	}{
		"it is made again":             {named, true, true, 0},
		"it is not made again":         {named, true, false, 5},
		"it is put straight back":      {named, false, true, 0},
		"it is Pending in the interim": {[]h.Option{h.NodeSelector("kubernetes.io/hostname=n1")}, false, true, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := h.New(t)
			c.AddNodes(2)
			operator := c.Operator("InstanceManager", "storage/engine", 1, test.options...)
			if test.heedsCordon {
				operator.Keep(0)
			}
			plan := impatientPlan(c, "each: {steps: [drain: {evict: all}, run: {command: [./hook.sh], reboot: true, timeout: 1m}, untaint]}")
			c.Script("hook.sh", c.RebootCommand(0))
			h.Equal(t, "blockers", c.Check(plan).Codes("blocker"), nil)

			run := c.Start("rollout", plan, "--yes", "-o", "json")
			run.AwaitEvent("node", `"done"`)
			if test.recovers {
				operator.Keep(1)
			}

			run.Wait().ExpectExit(test.exit)
			h.Equal(t, "evictions", len(c.Requests().Evictions()), 1)
			h.Equal(t, "it is Ready at the exit", slices.Contains(c.ReadyOn("storage/engine"), "n1"), test.recovers)
		})
	}
}

func TestALabelAloneDoesNotMakeAPodPerNode(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Operator("Database", "db/pg", 1, h.On("n1"), h.PodLabels("example.com/node=n1")).Keep(0)

	c.Run("rollout", impatientPlan(c, "drain"), "--yes").ExpectExit(4).ExpectOutput("Database db/pg has 0 of 1")
}
