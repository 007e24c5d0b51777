//go:build nodes

package nodes

import (
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

const (
	stateNamespace = "ops"
	rebootTaint    = "rebooting:NoSchedule"
)

// cronJob is the CronJob of the starter plan for reboots. Its schedule is half a year away, so only the test starts Jobs.
type cronJob struct{ scene }

func (s scene) applyCronJob() cronJob {
	s.t.Helper()
	s.Namespace(stateNamespace)
	starter := s.Run("init", "reboot").ExpectExit(0).Stdout
	plan := s.File("reboot.yaml", strings.Replace(starter, "soak: 30s", "soak: 3s", 1))
	schedule := "0 3 1 " + time.Now().AddDate(0, 6, 0).Format("1") + " *"
	s.Apply(s.Run("cronjob", plan, "--schedule", schedule, "--image", s.TaintctlImage(), "--state-namespace", stateNamespace, "--cluster-name", "prod").ExpectExit(0).Stdout)
	return cronJob{s}
}

func (c cronJob) start(job string) {
	c.t.Helper()
	c.Kubectl("create", "job", job, "--namespace", stateNamespace, "--from", "cronjob/taintctl-reboot")
}

// runners lists the Job's pods, oldest first.
func (c cronJob) runners(job string) []corev1.Pod {
	c.t.Helper()
	list, err := c.Client.CoreV1().Pods(stateNamespace).List(c.t.Context(), metav1.ListOptions{LabelSelector: batchv1.JobNameLabel + "=" + job})
	if err != nil {
		c.t.Fatal(err)
	}
	return slices.SortedFunc(slices.Values(list.Items), func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
}

// await outlasts the Job controller's pauses between pods, which double from 10 s. It fails the test if the Job fails.
func (c cronJob) await(job, what string, condition func(*batchv1.Job) bool) {
	c.t.Helper()
	for deadline := time.Now().Add(6 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		now, err := c.Client.BatchV1().Jobs(stateNamespace).Get(c.t.Context(), job, metav1.GetOptions{})
		switch {
		case err != nil:
			c.t.Fatal(err)
		case condition(now):
			return
		case has(now, batchv1.JobFailed), time.Now().After(deadline):
			logs, _ := c.TryKubectl("logs", "--namespace", stateNamespace, "--selector", batchv1.JobNameLabel+"="+job, "--tail=-1", "--prefix")
			c.t.Fatalf("Job %s did not get to %s: %+v\n%s\n%s", job, what, now.Status, c.Kubectl("get", "events", "--namespace", stateNamespace), logs)
		}
	}
}

// awaitSuccess returns the log of the Job's last pod.
func (c cronJob) awaitSuccess(job string) string {
	c.t.Helper()
	c.await(job, "its end", func(j *batchv1.Job) bool { return has(j, batchv1.JobComplete) })
	runners := c.runners(job)
	log := c.Kubectl("logs", "--namespace", stateNamespace, runners[len(runners)-1].Name)
	c.t.Log(log)
	return log
}

func has(job *batchv1.Job, condition batchv1.JobConditionType) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == condition && c.Status == corev1.ConditionTrue })
}

func outForReboot(node *corev1.Node) bool { return slices.Contains(h.TaintsOf(node), rebootTaint) }

func TestACronJobRebootsEachNodeThatAsksAndThenNone(t *testing.T) {
	s := newScene(t)
	s.plainApp("shop/admin", "n1")
	c := s.applyCronJob()
	s.NeedReboot("n1", "n2", "n3")
	load, before, seen := s.startLoad(), s.NodeStates(), s.Observe()

	c.start("first")
	c.awaitSuccess("first")

	order, runners := rebooted(seen), c.runners("first")
	h.Equal(t, "nodes rebooted", slices.Sorted(slices.Values(order)), []string{"n1", "n2", "n3"})
	h.Equal(t, "the last of them", order[len(order)-1], runners[0].Spec.NodeName)
	h.Equal(t, "pods of the Job", len(runners), 2)
	h.Equal(t, "most nodes closed at once", seen.MostNodesAtOnce(outForReboot), 1)
	s.ExpectNodeStates(before)
	s.Run("report", "reboot", "--state-namespace", stateNamespace).ExpectExit(0).ExpectOutput("succeeded", " in prod ")

	record := func() string {
		return s.Kubectl("get", "configmap", "taintctl-reboot", "--namespace", stateNamespace, "-o", "yaml")
	}
	stored, seen := record(), s.Observe()
	c.start("second")
	h.Equal(t, "the second Job says that it has nothing to do", strings.Contains(c.awaitSuccess("second"), "Nothing to do"), true)
	h.Equal(t, "taints that it changed", seen.TaintLog(), nil)
	h.Equal(t, "nodes that it rebooted", rebooted(seen), nil)
	h.Equal(t, "the record", record(), stored)
	h.Equal(t, "pods left", s.Kubectl("get", "pods", "--all-namespaces", "--selector", "taintctl/hook-of", "-o", "name"), "")
	s.expectNoFailedRequest(load)
}

func TestDeletingTheRunnerInEachWaveLosesNothing(t *testing.T) {
	s := newScene(t)
	s.plainApp("shop/admin", "n1")
	c := s.applyCronJob()
	// A hand-over would only add a longer pause, so the runner is kept off the node.
	s.Kubectl("patch", "cronjob", "taintctl-reboot", "--namespace", stateNamespace, "--patch",
		`{"spec": {"jobTemplate": {"spec": {"template": {"spec": {"nodeSelector": {"kubernetes.io/hostname": "n3"}}}}}}}`)
	s.NeedReboot("n1")
	load, before, seen := s.startLoad(), s.NodeStates(), s.Observe()

	c.start("job")
	hookOnN1 := func(pod corev1.Pod) bool {
		return pod.Labels["taintctl/hook-of"] != "" && slices.Contains(pod.Spec.Containers[0].Command, "reboot")
	}
	for _, wave := range []struct {
		name  string
		begun func() bool
	}{
		{"the drain", func() bool { return len(s.ReleasedPods()) > 0 }},
		{"the reboot", func() bool { return slices.ContainsFunc(s.PodsOn("n1"), hookOnN1) }},
		{"the untaint", func() bool { return !outForReboot(s.Node("n1")) }},
	} {
		c.await("job", wave.name, func(*batchv1.Job) bool { return wave.begun() })
		s.Kubectl("delete", "pods", "--namespace", stateNamespace, "--selector", batchv1.JobNameLabel+"=job")
	}
	h.Equal(t, "the last pod resumed the run", strings.Contains(c.awaitSuccess("job"), "Resumes"), true)

	h.Equal(t, "nodes rebooted", rebooted(seen), []string{"n1"})
	h.Equal(t, "pods left", s.Kubectl("get", "pods", "--all-namespaces", "--selector", "taintctl/hook-of", "-o", "name"), "")
	s.ExpectNodeStates(before)
	s.ExpectNoneReleased()
	s.expectNoFailedRequest(load)
}
