package audit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/checks/audit"
	"github.com/taintctl/taintctl/internal/cluster"
)

func (s *fixture) why(kind, id string) *audit.WhyReport {
	meta := s.meta(id)
	return audit.Why(s.snapshot(), cluster.Ref{Kind: kind, Namespace: meta.Namespace, Name: meta.Name}, s.in.Now)
}

func (s *fixture) event(kind, id, reason, message string, ago time.Duration) *corev1.Event {
	meta := s.meta(id)
	event := &corev1.Event{
		ObjectMeta: s.meta(fmt.Sprint(id, ".", len(s.objects))), Reason: reason, Message: message, LastTimestamp: metav1.NewTime(s.in.Now.Add(-ago)),
		InvolvedObject: corev1.ObjectReference{APIVersion: "apps/v1", Kind: kind, Namespace: meta.Namespace, Name: meta.Name},
	}
	if kind == "Pod" {
		event.InvolvedObject.APIVersion = "v1"
	}
	s.objects = append(s.objects, event)
	return event
}

func TestWhyGivesTheSmallestFix(t *testing.T) {
	for name, c := range map[string]struct {
		build func(*fixture)
		cause string
		fixes []string
	}{
		"a taint": {app(inPool, ""), "taint", []string{"add this toleration and roll it out.\n- {key: dedicated, value: gpu, effect: NoSchedule}"}},
		"a near miss and a camper together": {func(s *fixture) {
			s.deployment("shop/app", "requests: {cpu: 4}, "+inPool+"tolerations: [{key: dedicated, value: gpus}]", "")
			s.deployment("shop/cache", "requests: {cpu: 6}, "+bearsAll, "g1", "g2")
		}, "taint", []string{"replace {key: dedicated, value: gpus} with", "free 2 cpu on g1, request less, or add a node: Deployment shop/cache camps there and holds 6 of its 8 cpu"}},
		"room, and not someone else's pool": {func(s *fixture) {
			s.deployment("shop/app", "requests: {cpu: 4}", "")
			s.deployment("shop/big", "requests: {cpu: 7}", "n1", "n2")
		}, "no-room", []string{"free 3 cpu on n1, request less, or add a node: Deployment shop/big holds the most"}},
		"a plan's taint": {func(s *fixture) {
			s.marked("")
			s.deployment("shop/app", "nodeSelector: {pool: batch}", "")
		}, "taint", []string{"if data-platform agrees"}},
		"a cordon": {func(s *fixture) {
			s.node("x", "pool=x", "node.kubernetes.io/unschedulable:NoSchedule").Spec.Unschedulable = true
			s.deployment("shop/app", "nodeSelector: {pool: x}", "")
		}, "cordon", []string{"\nkubectl uncordon x"}},
		"a node's condition is not for tolerating": {func(s *fixture) {
			s.node("x", "pool=x", "node.kubernetes.io/disk-pressure:NoSchedule")
			s.deployment("shop/app", "nodeSelector: {pool: x}", "")
		}, "taint", []string{"\nkubectl describe node x"}},
		"a selector":     {app("nodeSelector: {pool: tpu}", ""), "selector", []string{"pool=tpu: correct what the pod selects"}},
		"a huge request": {app("requests: {cpu: 64}", ""), "too-small", []string{"request less"}},
		"a pod from before the template was put right": {func(s *fixture) {
			d, _ := s.deployment("shop/app", inPool, "")
			d.Spec.Template = s.template("app", inPool+bearsGPU)
		}, "taint", []string{"\nkubectl delete pod app-0 --namespace shop"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t)
			c.build(s)
			x := s.why("Pod", "shop/app-0").Pods[0]
			if x.State != audit.PodPending || len(x.Fix) != len(c.fixes) ||
				!slices.ContainsFunc(x.Refusals, func(r audit.NodeRefusal) bool { return r.Cause == c.cause }) {
				t.Fatalf("want a Pending pod, the cause %s and %d fixes; got %+v", c.cause, len(c.fixes), x)
			}
			for i, fix := range c.fixes {
				s.mentions(x.Fix[i], fix)
			}
		})
	}
}

func TestWhyNamesTheTaintItsPlanAndTheLatestEvent(t *testing.T) {
	s := newFixture(t)
	s.marked("2027-06-01")
	s.pod("data/etl", "nodeSelector: {pool: batch}, tolerations: [{key: dedicated, value: bach}]", "").UID = "now"
	s.event("Pod", "data/etl", "FailedScheduling", "older", time.Hour).InvolvedObject.UID = "now"
	s.event("Pod", "data/etl", "FailedScheduling", "latest", time.Minute).InvolvedObject.UID = "now"
	s.event("Pod", "data/etl", "FailedScheduling", "about a namesake", time.Second).InvolvedObject.UID = "then"

	x := s.why("Pod", "data/etl").Pods[0]
	want := []audit.TaintMatch{{
		TaintRecord: audit.TaintRecord{Taint: "dedicated=batch:NoSchedule", Plan: "reserve-batch", Owner: "data-platform", Description: "nightly jobs", ReviewBy: "2027-06-01"},
		Effect:      "NoSchedule", Nodes: []string{"b1"}, NearMiss: `its toleration has the value "bach", and the taint has "batch"`,
	}}
	if diff := cmp.Diff(want, x.Taints); diff != "" {
		t.Error(diff)
	}
	if x.Event == nil || x.Event.Message != "latest" {
		t.Errorf("the event is %+v", x.Event)
	}
}

func TestWhyBlamesNoTaintForAPodThatFits(t *testing.T) {
	s := newFixture(t)
	s.pod("shop/fresh", "", "")
	s.pod("shop/other", "schedulerName: volcano", "")
	if r := s.why("Pod", "shop/fresh"); len(r.Pods[0].Fix)+len(r.Pods[0].Refusals)+len(r.Findings) > 0 || !strings.Contains(r.Pods[0].Summary, "would take it now") {
		t.Errorf("got %+v", r)
	}
	if got := s.codes(s.why("Pod", "shop/other").Findings); !slices.Equal(got, []string{"unchecked shop/other"}) {
		t.Errorf("findings are %q", got)
	}
}

func TestWhyNamesASchedulingGate(t *testing.T) {
	s := newFixture(t)
	s.pod("shop/queued", "schedulingGates: [{name: example.com/quota}]", "")
	x := s.why("Pod", "shop/queued").Pods[0]
	s.mentions(fmt.Sprint(x.Notes, x.Fix), "it has scheduling gates", "kubectl get pod queued --namespace shop")
}

func TestWhyExplainsAPodThatHasANode(t *testing.T) {
	const dead, other = "after 5m  if the node became not ready or unreachable", "at once  by a NoExecute taint that it does not name"
	for name, c := range map[string]struct {
		build   func(*fixture)
		says    []string
		removal []string
	}{
		"a plain node": {app("", "n1"), []string{"has no taint"}, []string{dead, other}},
		"invited": {
			app(inPool+bearsGPU, "g1"),
			[]string{"whose taints it tolerates", "it is pinned"},
			[]string{"at once  if dedicated=gpu became NoExecute", dead, other},
		},
		"a camper": {app(bearsAll, "g1"), []string{"names no key", "nothing draws it"}, []string{
			"never  if dedicated=gpu became NoExecute", "never  if the node became not ready or unreachable", "never  by a NoExecute taint that it does not name",
		}},
		"from before the taint":   {app("", "g1"), []string{"came before the taint", "would fit on n"}, nil},
		"with nowhere to restart": {app(inPool, "g1"), []string{"no node would take its replacement", "add this toleration"}, nil},
		"the first toleration decides": {func(s *fixture) {
			s.node("x", "", "leaving:NoExecute")
			s.deployment("shop/app", "tolerations: [{key: leaving, operator: Exists, effect: NoExecute, tolerationSeconds: 90}, {key: leaving, operator: Exists}]", "x")
		}, nil, []string{"after 1m30s  by leaving:NoExecute, which the node has; the taint does not say since when", dead, other}},
		"an unreachable node": {func(s *fixture) {
			s.node("x", "", "node.kubernetes.io/unreachable:NoExecute").Spec.Taints[0].TimeAdded = new(metav1.NewTime(s.in.Now.Add(-2 * time.Minute)))
			s.deployment("shop/app", "", "x")
		}, nil, []string{"after 5m  by node.kubernetes.io/unreachable:NoExecute, which the node has; about 3m left", other}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t)
			c.build(s)
			x := s.why("Pod", "shop/app-0").Pods[0]
			s.mentions(fmt.Sprint(x.Summary, x.Notes, x.Fix), c.says...)
			if diff := cmp.Diff(c.removal, x.Removal); c.removal != nil && diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestWhyAnswersOnceForPodsThatAreAlike(t *testing.T) {
	s := newFixture(t)
	s.deployment("shop/app", bearsGPU, "n1", "g1", "n2", "", "")
	for kind, id := range map[string]string{"Deployment": "shop/app", "ReplicaSet": "shop/app-7d9"} {
		var got []string
		for _, x := range s.why(kind, id).Pods {
			got = append(got, fmt.Sprint(x.State, " ", x.Pod, " ", x.Alike))
		}
		if want := []string{"pending shop/app-3 [shop/app-4]", "scheduled shop/app-1 []", "scheduled shop/app-0 [shop/app-2]"}; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", kind, got, want)
		}
	}
}

func TestWhyExplainsPodsThatDoNotExist(t *testing.T) {
	s := newFixture(t)
	d, _ := s.deployment("shop/app", "")
	d.Spec.Replicas = new(int32(2))
	s.event("ReplicaSet", "shop/app-7d9", "FailedCreate", "exceeded quota", time.Minute)
	s.daemonSet("logs/agent", "", "n1", "n2")

	if x := s.why("Deployment", "shop/app").Pods[0]; x.State != audit.PodAbsent || x.Event == nil || x.Event.Message != "exceeded quota" {
		t.Errorf("got %+v", x)
	}
	short, _ := s.deployment("shop/short", "", "n1")
	short.Spec.Replicas = new(int32(3))
	s.mentions(s.why("Deployment", "shop/short").Pods[0].Summary, "lacks 2 of its 3 pods")
	if got := s.why("Pod", "shop/short-0").Pods; len(got) != 1 {
		t.Errorf("a question about one pod has the answers %+v", got)
	}
	if got := s.codes(s.why("DaemonSet", "logs/agent").Findings); !slices.Equal(got, []string{"daemonset-excluded logs/agent"}) {
		t.Errorf("findings are %q", got)
	}
	if r := s.why("Pod", "shop/app"); r != nil {
		t.Errorf("a pod that is unknown gives %+v", r)
	}
}
