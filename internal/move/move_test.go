package move_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/plan"
)

const (
	toleratesAll      = "tolerations: [{operator: Exists}]"
	toleratesSchedule = "tolerations: [{key: dedicated, value: batch, effect: NoSchedule}]"
	toleratesMinute   = "tolerations: [{key: dedicated, value: batch, effect: NoExecute, tolerationSeconds: 60}]"
	noExecuteSteps    = "[drain: {effect: NoExecute}]"
)

// parsePlan gives a plan that taints dedicated=batch and drains, unless taint or steps say otherwise.
func parsePlan(t *testing.T, taint, steps string) *plan.Plan {
	t.Helper()
	p, err := plan.Parse("plan.yaml", fmt.Appendf(nil, "apiVersion: taintctl/v1\nkind: Plan\nname: test\ntaint: %s\nnodes: {names: [n1]}\nsteps: %s\n",
		cmp.Or(taint, "dedicated=batch"), cmp.Or(steps, "[drain]")))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func onOneNode(t *testing.T, apps ...clustertest.App) []runtime.Object {
	return clustertest.Sketch(t, []string{"n1"}, apps)
}

// outcome is how a pod moves. Its zero value stays.
type outcome struct {
	method move.Name
	after  time.Duration
}

func TestOf(t *testing.T) {
	const all, twoTaints = "[drain: {evict: all, effect: NoExecute}]", "[dedicated=batch, tenant]"
	labelled := func(value string) clustertest.App {
		return clustertest.App{Labels: map[string]string{conventions.DrainLabel: value}}
	}
	timed := func(tenant string) clustertest.App {
		return clustertest.App{Spec: "tolerations: [{key: dedicated, operator: Exists, effect: NoExecute, tolerationSeconds: 60}, {key: tenant, operator: Exists" + tenant + "}]"}
	}
	for _, c := range []struct {
		name         string
		app          clustertest.App
		taint, steps string
		want         outcome
		// hit says that NoExecute would delete it, were it still there.
		hit bool
	}{
		{name: "intolerant", want: outcome{method: move.Surge}},
		{name: "tolerant", app: clustertest.App{Spec: toleratesSchedule}},
		{name: "tolerant of NoSchedule only", app: clustertest.App{Spec: toleratesSchedule}, steps: noExecuteSteps, want: outcome{method: move.Surge}, hit: true},
		{name: "tolerant, when all go", app: clustertest.App{Spec: toleratesAll}, steps: all, want: outcome{method: move.Surge}},
		{name: "timed", app: clustertest.App{Spec: toleratesMinute}, steps: all, want: outcome{method: move.Surge, after: time.Minute}, hit: true},
		{name: "timed beside untimed", app: timed(""), taint: twoTaints, steps: noExecuteSteps, want: outcome{method: move.Surge, after: time.Minute}, hit: true},
		{name: "the shorter time wins", app: timed(", effect: NoExecute, tolerationSeconds: 5"), taint: twoTaints, steps: noExecuteSteps, want: outcome{method: move.Surge, after: 5 * time.Second}, hit: true},
		{name: "a negative time is none", app: timed(", effect: NoExecute, tolerationSeconds: -1"), taint: twoTaints, steps: noExecuteSteps, want: outcome{method: move.Surge}, hit: true},
		{name: "of a DaemonSet", app: clustertest.App{Kind: "DaemonSet"}, steps: all},
		{name: "static", app: clustertest.App{Kind: "Node"}, steps: all},
		{name: "skipped", app: labelled("skip"), steps: all, hit: true},
		{name: "awaited", app: labelled("wait-completed"), want: outcome{method: move.Await}},
		{name: "of a Job", app: clustertest.App{Kind: "Job"}, steps: "[drain: {waitForJobs: 2m}]", want: outcome{method: move.Evict, after: 2 * time.Minute}},
		{name: "not of a Job", steps: "[drain: {waitForJobs: 2m}]", want: outcome{method: move.Surge}},
		{name: "bare, and given time to finish", app: clustertest.App{Kind: "Pod", Spec: "restartPolicy: Never"}, steps: "[drain: {waitForJobs: 2m}]", want: outcome{method: move.Await, after: 2 * time.Minute}},
		{name: "on a machine that is off", steps: "[drain: {outOfService: true}]", want: outcome{method: move.OutOfService}},
		{name: "not selected", steps: "[drain: {podSelector: app=other}]"},
		{name: "with the surge off", steps: "[drain: {surge: false}]", want: outcome{method: move.Evict}},
		{name: "held by its volume", app: clustertest.App{LocalVolumes: true}, want: outcome{method: move.Evict}},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.app.On = "n1"
			p, s := parsePlan(t, c.taint, c.steps), cluster.FromObjects(onOneNode(t, c.app)...)
			drain, pod := p.Steps[0], s.PodsOn("n1")[0]
			got := move.RulesOf(p, plan.Wave{Action: drain}, move.Refusals{}).Of(s, s.WorkloadOf(pod), pod)
			if got.Method.Name != cmp.Or(c.want.method, move.Stay) || got.After != c.want.after || got.Why() == "" {
				t.Errorf("got %s after %s because it %s, want %+v", got.Method.Name, got.After, got.Why(), c.want)
			}
			if hit := move.Hits(p, drain, pod); hit != c.hit {
				t.Errorf("the step hits it: %t, want %t", hit, c.hit)
			}
		})
	}
}

func TestARebootHitsEveryUnfinishedPodButThoseOfTheNode(t *testing.T) {
	p := parsePlan(t, "", "[drain: {evict: all}, run: {command: [patch], reboot: true}, untaint]")
	objects := onOneNode(t,
		clustertest.App{On: "n1 n1!", Spec: toleratesAll}, clustertest.App{Kind: "DaemonSet", Name: "agent", On: "n1"},
		clustertest.App{Kind: "Node", Name: "proxy", On: "n1"}, clustertest.App{Kind: "Pod", Name: "done", On: "n1"})
	for _, object := range objects {
		if pod, ok := object.(*corev1.Pod); ok && pod.Name == "done" {
			pod.Status.Phase = corev1.PodSucceeded
		}
	}
	got := slices.DeleteFunc(cluster.FromObjects(objects...).PodsOn("n1"), func(pod *cluster.Pod) bool { return !move.Hits(p, p.Steps[1], pod) })
	if len(got) != 2 || got[0].Name != "web-0" || got[1].Name != "web-1" {
		t.Errorf("got %v, want both pods of web", got)
	}
}
