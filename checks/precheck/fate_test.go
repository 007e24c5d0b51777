package precheck

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/podfilter"
	"github.com/taintctl/taintctl/plan"
)

func TestFateOf(t *testing.T) {
	const all, twoTaints = "[drain: {evict: all, effect: NoExecute}]", "[dedicated=batch, tenant]"
	labelled := func(value string) clustertest.App {
		return clustertest.App{Labels: map[string]string{podfilter.DrainLabel: value}}
	}
	timed := func(tenant string) clustertest.App {
		return clustertest.App{Spec: "tolerations: [{key: dedicated, operator: Exists, effect: NoExecute, tolerationSeconds: 60}, {key: tenant, operator: Exists" + tenant + "}]"}
	}
	for _, c := range []struct {
		name         string
		app          clustertest.App
		taint, steps string
		want         podfilter.Fate
		// hit says that NoExecute would delete it, were it still there.
		hit bool
	}{
		{name: "intolerant", want: podfilter.Fate{Leaves: true}},
		{name: "tolerant", app: clustertest.App{Spec: bearsSchedule}},
		{name: "tolerant of NoSchedule only", app: clustertest.App{Spec: bearsSchedule}, steps: noExecuteSteps, want: podfilter.Fate{Leaves: true}, hit: true},
		{name: "tolerant, when all go", app: clustertest.App{Spec: bearsAll}, steps: all, want: podfilter.Fate{Leaves: true}},
		{name: "timed", app: clustertest.App{Spec: bearsMinute}, steps: all, want: podfilter.Fate{Leaves: true, After: time.Minute}, hit: true},
		{name: "timed beside untimed", app: timed(""), taint: twoTaints, steps: noExecuteSteps, want: podfilter.Fate{Leaves: true, After: time.Minute}, hit: true},
		{name: "the shorter time wins", app: timed(", effect: NoExecute, tolerationSeconds: 5"), taint: twoTaints, steps: noExecuteSteps, want: podfilter.Fate{Leaves: true, After: 5 * time.Second}, hit: true},
		{name: "a negative time is none", app: timed(", effect: NoExecute, tolerationSeconds: -1"), taint: twoTaints, steps: noExecuteSteps, want: podfilter.Fate{Leaves: true}, hit: true},
		{name: "of a DaemonSet", app: clustertest.App{Kind: "DaemonSet"}, steps: all},
		{name: "static", app: clustertest.App{Kind: "Node"}, steps: all},
		{name: "skipped", app: labelled("skip"), steps: all, hit: true},
		{name: "awaited", app: labelled("wait-completed"), want: podfilter.Fate{Leaves: true, Completes: true}},
		{name: "of a Job", app: clustertest.App{Kind: "Job"}, steps: "[drain: {waitForJobs: 2m}]", want: podfilter.Fate{Leaves: true, After: 2 * time.Minute}},
		{name: "not of a Job", steps: "[drain: {waitForJobs: 2m}]", want: podfilter.Fate{Leaves: true}},
		{name: "surging", steps: "[drain: {surge: true}]", want: podfilter.Fate{Leaves: true, Surge: true}},
		{name: "held by its volume", app: clustertest.App{LocalVolumes: true}, steps: "[drain: {surge: true}]", want: podfilter.Fate{Leaves: true}},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.app.On = "n1"
			in := fixture{apps: []clustertest.App{c.app}, taint: c.taint, steps: c.steps}.build(t)
			drain := in.Plan.Steps[0]
			got := fateOf(in, drain, in.Snapshot.PodsOn("n1")[0])
			if c.want.Why = got.Why; got != c.want || got.Why == "" {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
			if hit := len(podfilter.Remaining(in.Plan, drain, in.Snapshot, "n1")) > 0; hit != c.hit {
				t.Errorf("Remaining lists it: %t, want %t", hit, c.hit)
			}
		})
	}
}

func TestARebootHitsEveryUnfinishedPodButThoseOfTheNode(t *testing.T) {
	in := fixture{
		steps: rebootSteps,
		apps: []clustertest.App{
			{On: "n1 n1!", Spec: bearsAll}, {Kind: "DaemonSet", Name: "agent", On: "n1"}, {Kind: "Node", Name: "proxy", On: "n1"}, {Kind: "Pod", Name: "done", On: "n1"},
		},
		edit: editEach(func(pod *corev1.Pod) {
			if pod.Name == "done" {
				pod.Status.Phase = corev1.PodSucceeded
			}
		}),
	}.build(t)
	if got := podfilter.Remaining(in.Plan, in.Plan.Steps[1], in.Snapshot, "n1"); len(got) != 2 || got[0].Name != "web-0" || got[1].Name != "web-1" {
		t.Errorf("got %v, want both pods of web", got)
	}
}

func fateOf(in Input, drain plan.Step, pod *cluster.Pod) podfilter.Fate {
	return podfilter.FateOf(in.Plan, drain, in.Snapshot, in.Snapshot.WorkloadOf(pod), pod)
}
