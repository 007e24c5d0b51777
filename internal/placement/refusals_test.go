package placement

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/taintctl/taintctl/internal/cluster"
)

// refusalCase gives, for each node in order, the causes of its refusals joined by "+", or "ok".
type refusalCase struct {
	name    string
	cluster objects
	pod     *corev1.Pod
	// stored puts the pod into the snapshot, as one that the API server has admitted.
	stored bool
	want   string
}

func expectRefusals(t *testing.T, cases []refusalCase) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			s, subject := cluster.FromObjects(c.cluster...), fromTemplate(c.pod)
			if c.stored {
				s = cluster.FromObjects(append(slices.Clone(c.cluster), c.pod)...)
				subject = s.Pod(c.pod.Namespace, c.pod.Name)
			}
			m := New(s)
			var got []string
			for _, n := range s.Nodes() {
				got = append(got, causes(m.Refusals(subject, n.Name)))
			}
			if got := strings.Join(got, " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if fits := m.Fit(subject).Node != ""; fits != slices.Contains(got, "ok") {
				t.Errorf("Fit found a node: %t, but the refusals are %q", fits, got)
			}
		})
	}
}

func causes(refusals []Refusal) string {
	if len(refusals) == 0 {
		return "ok"
	}
	var words []string
	for _, r := range refusals {
		words = append(words, string(r.Cause))
	}
	return strings.Join(words, "+")
}

const (
	soft    = corev1.TaintEffectPreferNoSchedule
	hard    = corev1.TaintEffectNoSchedule
	execute = corev1.TaintEffectNoExecute
)

func TestTaintsAndCordons(t *testing.T) {
	effects := objects{node("a", "", tainted("k", soft)), node("b", "", tainted("k", hard)), node("c", "", tainted("k", execute))}
	unwell := objects{node("a", "", ready("True")), node("b", "", ready("False")), node("c", "", ready("Unknown"))}
	cordons := objects{
		node("a", "", cordoned),
		node("b", "", cordoned, tainted(corev1.TaintNodeUnschedulable, hard)),
		node("c", "", tainted(corev1.TaintNodeUnschedulable, hard)),
	}
	expectRefusals(t, []refusalCase{
		{name: "only hard effects refuse", cluster: effects, pod: pod("p", ""), want: "ok taint taint"},
		{name: "NoSchedule does not cover NoExecute", cluster: effects, pod: pod("p", "", tolerating("k", hard)), want: "ok ok taint"},
		{name: "a keyless toleration covers all", cluster: effects, pod: pod("p", "", tolerating("", "")), want: "ok ok ok"},
		{name: "the cordon's taint follows the flag", cluster: cordons, pod: pod("p", ""), want: "cordon cordon ok"},
		{name: "a cordon can be tolerated", cluster: cordons, pod: pod("p", "", tolerating(corev1.TaintNodeUnschedulable, hard)), want: "ok ok ok"},
		{name: "a node that is not Ready is as good as tainted", cluster: unwell, pod: pod("p", ""), want: "ok taint taint"},
		{name: "the default tolerations do not open it", cluster: unwell, pod: pod("p", "", tolerating(corev1.TaintNodeNotReady, execute)), want: "ok taint taint"},
		{name: "one for NoSchedule does", cluster: unwell, pod: pod("p", "", tolerating(corev1.TaintNodeNotReady, hard)), want: "ok ok taint"},
	})
}

func TestNodeNameMeetsOnlyTheKubelet(t *testing.T) {
	web := pod("web", "a", labelled("app=web"), requesting("cpu=3"), listening("", 80, ""))
	expectRefusals(t, []refusalCase{
		{name: "past NoSchedule and a cordon", cluster: objects{node("a", "", tainted("k", hard), cordoned), node("b", "")}, pod: pod("p", "a"), want: "ok node-name"},
		{name: "not past NoExecute", cluster: objects{node("a", "", tainted("k", execute))}, pod: pod("p", "a"), want: "taint"},
		{name: "past anti-affinity and spread", cluster: objects{node("a", ""), web}, pod: pod("p", "a", withAntiAffinity(of("app=web", host)), spreading("app=web", zone)), want: "ok"},
		{name: "not past the rest", cluster: objects{node("a", ""), web}, pod: pod("p", "a", selecting("x=y"), requesting("cpu=2"), listening("", 80, "")), want: "selector+host-port+no-room"},
	})
}

func TestSelectors(t *testing.T) {
	nodes := objects{node("a", "pool=batch,cores=8"), node("b", "pool=web,cores=32"), node("c", "")}
	cases := []refusalCase{
		{name: "nodeSelector", pod: pod("p", "", selecting("pool=batch")), want: "ok selector selector"},
		{name: "an empty value needs the label", pod: pod("p", "", selecting("pool=")), want: "selector selector selector"},
		{name: "In", pod: pod("p", "", requiring(nodesWith("pool", "In", "web", "db"))), want: "node-affinity ok node-affinity"},
		{name: "NotIn takes a node without the label", pod: pod("p", "", requiring(nodesWith("pool", "NotIn", "web"))), want: "ok node-affinity ok"},
		{name: "Gt", pod: pod("p", "", requiring(nodesWith("cores", "Gt", "16"))), want: "node-affinity ok node-affinity"},
		{name: "either term", pod: pod("p", "", requiring(nodesWith("pool", "DoesNotExist"), nodesWith(metav1.ObjectNameField, "In", "a"))), want: "ok node-affinity ok"},
		{name: "no terms", pod: pod("p", "", requiring()), want: "node-affinity node-affinity node-affinity"},
		{name: "a term that does not parse", pod: pod("p", "", requiring(nodesWith("cores", "Gt", "many"), nodesWith("pool", "In", "web"))), want: "node-affinity ok node-affinity"},
	}
	s := cluster.FromObjects(nodes...)
	for i, c := range cases {
		cases[i].cluster = nodes
		spec := fromTemplate(c.pod).Spec
		for j, want := range strings.Fields(c.want) {
			n := s.Nodes()[j]
			if got := Selects(spec, n); got != (want == "ok") {
				t.Errorf("%s: Selects(%s) = %t, want %s", c.name, n.Name, got, want)
			}
		}
	}
	expectRefusals(t, cases)
}

func TestResourcesAndPorts(t *testing.T) {
	done := func(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded }
	busy := objects{
		node("a", ""), pod("a", "a", requesting("cpu=3")),
		node("b", ""), pod("b", "b", requesting("cpu=3"), terminating),
		node("c", ""), pod("c", "c", requesting("cpu=3"), done),
		node("d", "", offering("cpu=1")), pod("d", "d", requesting("cpu=3")),
	}
	ports := objects{
		node("a", ""), pod("a", "a", listening("", 53, "TCP")),
		node("b", ""), pod("b", "b", listening("", 53, "UDP")),
		node("c", ""), pod("c", "c", listening("10.0.0.1", 53, "TCP")),
	}
	expectRefusals(t, []refusalCase{
		{name: "an exact fit", cluster: busy, pod: pod("p", "", requesting("cpu=1")), want: "ok ok ok no-room"},
		{name: "a terminating pod holds its room and a finished one does not", cluster: busy, pod: pod("p", "", requesting("cpu=1001m")), want: "no-room no-room ok too-small"},
		{name: "an overcommitted node takes a request of zero", cluster: busy, pod: pod("p", "", requesting("cpu=0,memory=1Gi")), want: "ok ok ok ok"},
		{name: "a running pod is not in its own way", cluster: objects{node("a", "")}, pod: pod("p", "a", requesting("cpu=4"), listening("", 80, "")), stored: true, want: "ok"},
		{name: "pod slots", cluster: objects{node("a", "", offering("pods=1")), pod("a", "a")}, pod: pod("p", ""), want: "no-room"},
		{name: "an extended resource", cluster: objects{node("a", "", offering("example.com/gpu=1")), node("b", "")}, pod: pod("p", "", requesting("example.com/gpu=1")), want: "ok too-small"},
		{name: "a port on every address", cluster: ports, pod: pod("p", "", listening("", 53, "")), want: "host-port ok host-port"},
		{name: "a port on another address", cluster: ports, pod: pod("p", "", listening("10.0.0.2", 53, "TCP")), want: "host-port ok ok"},
	})
}
