package precheck

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/conventions"
)

func TestUnmanagedPod(t *testing.T) {
	runFixtures(t, []fixture{
		{name: "evicted", apps: []clustertest.App{{Kind: "Pod", On: "n1"}}, want: []string{"blocker unmanaged-pod web"}},
		{name: "left alone by a taint", apps: []clustertest.App{{Kind: "Pod", On: "n1"}}, steps: hardSteps},
		{name: "tolerant", apps: []clustertest.App{{Kind: "Pod", On: "n1", Spec: toleratesTaint}}},
		{name: "terminating", apps: []clustertest.App{{Kind: "Pod", On: "n1!"}}},
		{name: "static", apps: []clustertest.App{{Kind: "Node", On: "n1"}}, steps: rollingSteps},
		{name: "of a custom controller", apps: []clustertest.App{{Kind: "Cache", On: "n1 n2"}}},
	})
}

func TestLocalData(t *testing.T) {
	with := func(volumes string, marks map[string]string) []clustertest.App {
		return []clustertest.App{{On: "n1 n2", Spec: "volumes: [" + volumes + "]", Annotations: marks}}
	}
	const scratch, spool = "{name: scratch, emptyDir: {}}", "{name: spool, emptyDir: {}}"
	lost := []string{"blocker local-data web"}
	runFixtures(t, []fixture{
		{name: "on disk", apps: with(scratch, nil), want: lost, says: []string{"emptyDir scratch\n"}},
		{name: "in memory", apps: with("{name: scratch, emptyDir: {medium: Memory}}", nil)},
		{name: "a sidecar's", apps: with("{name: istio-data, emptyDir: {}}", nil)},
		{name: "safe to evict", apps: with(scratch, map[string]string{conventions.SafeToEvict: "true"})},
		{name: "all declared disposable", apps: with(scratch+","+spool, map[string]string{conventions.SafeLocalVolumes: "scratch, spool"})},
		{name: "one of two declared disposable", apps: with(scratch+","+spool, map[string]string{conventions.SafeLocalVolumes: "scratch"}), want: lost, says: []string{"emptyDir spool\n"}},
		{name: "not drained", apps: with(scratch, nil), steps: hardSteps},
	})
}

func TestDoNotEvict(t *testing.T) {
	marked := func(key, value string) []clustertest.App {
		return []clustertest.App{{On: "n1 n2", Annotations: map[string]string{key: value}}}
	}
	awaited := []clustertest.App{{On: "n1 n2", Labels: map[string]string{conventions.DrainLabel: "wait-completed"}}}
	refuses := []string{"blocker do-not-evict web"}
	runFixtures(t, []fixture{
		{name: "Karpenter's mark", apps: marked(conventions.DoNotDisrupt, "true"), want: refuses, says: []string{conventions.DoNotDisrupt}},
		{name: "its older mark", apps: marked(conventions.DoNotEvict, "true"), want: refuses, says: []string{conventions.DoNotEvict}},
		{name: "a duration still running", apps: marked(conventions.DoNotDisrupt, "2h"), want: refuses},
		{name: "a duration that has run out", apps: marked(conventions.DoNotDisrupt, "30m")},
		{name: "turned off", apps: marked(conventions.DoNotDisrupt, "false")},
		{name: "Cluster Autoscaler's mark", apps: marked(conventions.SafeToEvict, "false"), want: refuses},
		{name: "waited for, and never done", apps: awaited, want: refuses, says: []string{"never completes"}},
		{
			name: "no longer waited for, once that is waived", steps: evictSteps, more: "allow: [{finding: do-not-evict}]",
			apps: []clustertest.App{{On: "n1", Labels: awaited[0].Labels}}, want: []string{"warning downtime web", "allowed do-not-evict web"},
		},
		{name: "waited for and never evicted", apps: []clustertest.App{{
			Kind: "Pod", On: "n1", Annotations: map[string]string{conventions.SafeToEvict: "false"}, Labels: map[string]string{conventions.DrainLabel: "wait-completed"},
		}}},
	})
}

// failing has a container of the pod wait for its image, and another run or not.
func failing(another bool) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Status.Conditions = nil
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}}}
		if another {
			running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: pod.CreationTimestamp}}
			pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{State: running})
		}
	}
}

// inPod applies the edit to the pod of that name.
func inPod(name string, edit func(*corev1.Pod)) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		if pod.Name == name {
			edit(pod)
		}
	}
}

func TestJobInterrupted(t *testing.T) {
	noRetries := editEach(func(job *batchv1.Job) { job.Spec.BackoffLimit = new(int32(0)) })
	one := []clustertest.App{{Kind: "Job", On: "n1"}}
	two := []clustertest.App{{Kind: "Job", On: "n1 n1"}}
	fails := []string{"blocker job-interrupted web"}
	const atOnce = "[drain: {waitForJobs: 0s}]"
	runFixtures(t, []fixture{
		{name: "no retries", apps: one, edit: noRetries, steps: atOnce, want: fails, says: []string{"waitForJobs"}},
		{name: "one retry for one pod", apps: one, steps: atOnce},
		{name: "one retry for two pods", apps: two, steps: atOnce, want: fails},
		{name: "by default it is not evicted", apps: one, edit: noRetries},
		{name: "nor are two", apps: two},
		{name: "two that cannot start", apps: two, edit: editPods(failing(false)), want: fails, says: []string{"is in ImagePullBackOff"}},
		{name: "one that cannot start has a retry", apps: one, edit: editPods(failing(false))},
		{name: "also beside one that is at work", apps: two, edit: editPods(inPod("web-0", failing(false)))},
		{name: "two whose sidecars cannot start", apps: two, edit: editPods(failing(true))},
		{name: "given time to finish", apps: one, edit: noRetries, steps: "[drain: {waitForJobs: 5m}]"},
	})
}

func TestTimedToleration(t *testing.T) {
	timed := []clustertest.App{{On: "n1 n2", Spec: toleratesMinute}}
	runFixtures(t, []fixture{
		{name: "within the timeout", apps: timed, steps: noExecuteSteps, want: []string{"warning timed-toleration web"}, says: []string{"for 1m,"}},
		{name: "past the timeout", apps: timed, steps: "[drain: {effect: NoExecute, timeout: 30s}]", want: []string{"blocker timed-toleration web"}, says: []string{"timeout: 1m30s"}},
		{name: "a NoSchedule drain evicts it at once", apps: timed},
		{name: "an untimed toleration comes first", steps: noExecuteSteps, apps: []clustertest.App{{
			On: "n1 n2", Spec: "tolerations: [{key: dedicated, value: batch}, {key: dedicated, operator: Exists, effect: NoExecute, tolerationSeconds: 5}]",
		}}},
	})
}

func TestSelfEviction(t *testing.T) {
	self := func(in *Input) { in.Self = "shop/web-0" }
	runFixtures(t, []fixture{
		{name: "drained", apps: []clustertest.App{{On: "n1 n2"}}, input: self, want: []string{"blocker self-eviction web"}},
		{name: "only its sibling is drained", apps: []clustertest.App{{On: "n2 n1"}}, input: self},
		{name: "only tainted", apps: []clustertest.App{{On: "n1 n2"}}, input: self, steps: hardSteps},
		{
			name: "rebooted, though pods may remain", apps: []clustertest.App{{On: "n1 n2", Spec: toleratesTaint}}, input: self,
			steps: "[drain, run: {command: [patch], reboot: true}]", more: "allow: [finding: pods-remain]",
			want: []string{"blocker self-eviction web", "allowed pods-remain web"},
		},
	})
}

func TestSlowStart(t *testing.T) {
	const twoAtOnce = "minReadySeconds: 480, strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 2}}"
	runFixtures(t, []fixture{
		{name: "one round fits in the timeout", apps: []clustertest.App{{On: "n1 n1 n2 n2", Deployment: twoAtOnce}}},
		{
			name: "a full quota makes it two", apps: []clustertest.App{{On: "n1 n1 n2 n2", Deployment: twoAtOnce, Quota: "hard: {pods: 4}"}},
			want: []string{"warning slow-start web"}, says: []string{"needs 16m or more"},
		},
	})
}

func TestSlowShutdown(t *testing.T) {
	stopsIn := func(seconds string) []clustertest.App {
		return []clustertest.App{{On: "n1 n2", Spec: "terminationGracePeriodSeconds: " + seconds}}
	}
	slow := []string{"warning slow-shutdown web"}
	runFixtures(t, []fixture{
		{name: "past the timeout", apps: stopsIn("3600"), want: slow, says: []string{"may take 1h to stop", "after 15m", "timeout: 1h15m"}},
		{name: "beyond any duration", apps: stopsIn("9223372036854775807"), want: slow},
		{name: "within the timeout", apps: stopsIn("600")},
		{name: "given longer", apps: stopsIn("3600"), steps: "[drain: {timeout: 1h15m}]"},
		{name: "cut short", apps: stopsIn("3600"), steps: "[drain: {gracePeriod: 1m}]"},
		{name: "made slow by the drain", apps: stopsIn("30"), steps: "[drain: {gracePeriod: 1h}]", want: slow},
		{name: "the default under a short timeout", apps: stopsIn("30"), steps: "[drain: {timeout: 10s}]"},
		{name: "at its second move", apps: stopsIn("3600"), targets: "names: [n1, n2]", nodes: []string{"n1", "n2"}, steps: "[each: {steps: [drain: {timeout: 2h}, untaint]}, each: {steps: [drain, untaint]}]", want: slow},
		{name: "not drained", apps: stopsIn("3600"), steps: hardSteps},
	})
}
