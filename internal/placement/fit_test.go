package placement

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
)

func TestFitGroupsNodesNearestMissFirst(t *testing.T) {
	m := New(cluster.FromObjects(
		node("a", "pool=batch", tainted("dedicated", hard), tainted("dedicated", execute)),
		node("b", "pool=batch", tainted("dedicated", hard), cordoned),
		node("c", "pool=web", tainted("dedicated", hard)),
		node("d", "pool=batch"), pod("hog", "d", requesting("cpu=3")),
		node("e", "pool=batch", cordoned),
		node("f", "pool=batch", offering("cpu=1")),
		node("g", "pool=batch"), pod("twin", "g", labelled("app=web"), withAntiAffinity(of("app=web", host))),
	))
	v := m.Fit(fromTemplate(pod("p", "", labelled("app=web"), selecting("pool=batch"), requesting("cpu=2"), withAntiAffinity(of("app=web", host)))))
	var got []string
	for _, g := range v.Groups {
		got = append(got, strings.Join(g.Nodes, ",")+" "+g.Phrase(len(g.Nodes)))
	}
	want := []string{
		"d has too little cpu left",
		"g is ruled out by pod anti-affinity on kubernetes.io/hostname",
		"f has too little cpu even when empty",
		"e is cordoned",
		"a,b have the taint dedicated:NoSchedule, which it does not tolerate",
		"c does not match pool=batch",
	}
	if diff := cmp.Diff(want, got); diff != "" || !v.LacksRoom || v.Preempts {
		t.Errorf("LacksRoom %t, Preempts %t, groups (-want +got):\n%s", v.LacksRoom, v.Preempts, diff)
	}
}

func TestPlacePrefersNodesAsTheSchedulerDoes(t *testing.T) {
	m := New(cluster.FromObjects(
		node("a", "", tainted("x", soft), tainted("y", soft)),
		node("b", "", tainted("y", soft)),
		node("c", ""), pod("small", "c", requesting("cpu=1")),
		node("d", ""),
	))
	var got []string
	for i := range 8 {
		got = append(got, placeOne(m, fromTemplate(pod(fmt.Sprint(i), "", requesting("cpu=2")))).Node)
	}
	if want := []string{"d", "c", "d", "b", "b", "a", "a", ""}; !slices.Equal(got, want) {
		t.Errorf("pods went to %q, want %q", got, want)
	}
	if _, requested := m.Room("c"); requested.Cpu().String() != "3" || requested.Pods().Value() != 2 {
		t.Errorf("c has requests of %v, want 3 CPUs and 2 pods", requested)
	}
}

func TestPlaceAll(t *testing.T) {
	for _, c := range []struct {
		name    string
		cluster objects
		pods    []*corev1.Pod
		want    []string
	}{{
		name:    "the largest goes first",
		cluster: objects{node("a", ""), node("b", "")},
		pods:    []*corev1.Pod{pod("1", "", requesting("cpu=2")), pod("2", "", requesting("cpu=2")), pod("3", "", requesting("cpu=4"))},
		want:    []string{"b", "b", "a"},
	}, {
		name:    "but after the one with the least choice",
		cluster: objects{node("a", "ssd=yes"), node("b", "")},
		pods:    []*corev1.Pod{pod("1", "", requesting("cpu=4")), pod("2", "", requesting("cpu=1"), selecting("ssd=yes"))},
		want:    []string{"b", "a"},
	}, {
		name:    "and after priority",
		cluster: objects{node("a", "")},
		pods:    []*corev1.Pod{pod("1", "", requesting("cpu=4")), pod("2", "", requesting("cpu=1"), priority(1))},
		want:    []string{"", "a"},
	}, {
		name:    "a pod waits for the one it must be near",
		cluster: objects{node("a", "")},
		pods:    []*corev1.Pod{pod("1", "", requesting("cpu=2"), withAffinity(of("app=db", host))), pod("2", "", labelled("app=db"))},
		want:    []string{"a", "a"},
	}} {
		t.Run(c.name, func(t *testing.T) {
			var pods []*cluster.Pod
			for _, p := range c.pods {
				pods = append(pods, fromTemplate(p))
			}
			var got []string
			for _, v := range New(cluster.FromObjects(c.cluster...)).PlaceAll(pods) {
				got = append(got, v.Node)
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAtRiskFindsWhatABadOrderLeavesOut(t *testing.T) {
	s := cluster.FromObjects(node("a", ""), node("b", ""), pod("large", "a", requesting("cpu=4")))
	m := New(s)
	pods := []*cluster.Pod{s.Pod("shop", "large"), fromTemplate(pod("1", "", requesting("cpu=2"))), fromTemplate(pod("2", "", requesting("cpu=2")))}
	if got, want := m.AtRisk(pods), []bool{true, false, false}; !slices.Equal(got, want) {
		t.Errorf("with two small pods: got %v, want %v", got, want)
	}
	if got := m.AtRisk(pods[:2]); slices.Contains(got, true) {
		t.Errorf("with one: got %v, want none", got)
	}
	if !slices.Equal(m.PodsOn("a"), pods[:1]) || len(m.PodsOn("b")) > 0 {
		t.Errorf("the model changed: it has %v on a and %v on b", m.PodsOn("a"), m.PodsOn("b"))
	}
}

func TestPreemption(t *testing.T) {
	low, big, db := priority(-1), requesting("cpu=3"), labelled("app=db")
	never := func(p *corev1.Pod) { p.Spec.PreemptionPolicy = new(corev1.PreemptNever) }
	for _, c := range []struct {
		name   string
		others objects
		pod    *corev1.Pod
		want   bool
	}{
		{"for room", objects{pod("x", "a", big, low)}, pod("p", "", big), true},
		{"not an equal", objects{pod("x", "a", big)}, pod("p", "", big), false},
		{"not if that frees too little", objects{pod("x", "a", big), pod("y", "a", requesting("cpu=1"), low)}, pod("p", "", big), false},
		{"not under the policy Never", objects{pod("x", "a", big, low)}, pod("p", "", big, never), false},
		{"not through the kubelet", objects{pod("x", "a", big, low)}, pod("p", "a", big), false},
		{"for a port", objects{pod("x", "a", listening("", 80, ""), low)}, pod("p", "", listening("", 80, "")), true},
		{"for its anti-affinity", objects{pod("x", "a", db, low)}, pod("p", "", withAntiAffinity(of("app=db", zone))), true},
		{"for the victim's", objects{pod("x", "a", withAntiAffinity(of("app=db", zone)), low)}, pod("p", "", db), true},
		{"not from another node", objects{pod("x", "b", db, low), pod("y", "a", low)}, pod("p", "", withAntiAffinity(of("app=db", zone))), false},
		{"not the pod that it must be near", objects{pod("x", "a", db, big, low)}, pod("p", "", big, withAffinity(of("app=db", host))), false},
		{"for a volume", append(bound("data", exclusive), pod("x", "a", mounting("data"), low)), pod("p", "", mounting("data")), true},
	} {
		s := cluster.FromObjects(append(c.others, node("a", "zone=1"), node("b", "zone=1", tainted("k", hard)))...)
		if v := New(s).Fit(fromTemplate(c.pod)); v.Node != "" || v.Preempts != c.want {
			t.Errorf("%s: got %+v, want no node and Preempts %t", c.name, v, c.want)
		}
	}
}

func TestModelLeavesTheSnapshotAlone(t *testing.T) {
	s := cluster.FromObjects(node("a", "pool=web"), node("b", ""), pod("p", "a"))
	before, p := s.Node("a").DeepCopy(), s.Pod("shop", "p")
	m := New(s)
	m.SetNode(node("a", "pool=batch", cordoned, offering("cpu=100")))
	m.Bind(p, "b")

	if got := m.Node("a"); !got.Spec.Unschedulable || got.Labels["pool"] != "batch" || got.Status.Allocatable.Cpu().Value() != 4 {
		t.Errorf("the model has %+v, want the new cordon and labels with the old size", got)
	}
	if len(m.PodsOn("a")) != 0 || !slices.Equal(m.PodsOn("b"), []*cluster.Pod{p}) {
		t.Errorf("the model has %v on a and %v on b", m.PodsOn("a"), m.PodsOn("b"))
	}
	if diff := cmp.Diff(before, s.Node("a")); diff != "" || p.Node != "a" || len(s.PodsOn("a")) != 1 {
		t.Errorf("the snapshot changed: the pod is on %s, and the node differs by:\n%s", p.Node, diff)
	}
}

func TestClusterWithNoNodes(t *testing.T) {
	m := New(cluster.FromObjects())
	p := fromTemplate(pod("p", "", spreading("app=web", zone), withAffinity(of("app=db", host))))
	m.Bind(p, "gone")
	if v := placeOne(m, p); v.Node != "" || v.LacksRoom || len(v.Groups) != 0 {
		t.Errorf("got %+v, want an empty fit", v)
	}
}
