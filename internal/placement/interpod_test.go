package placement

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func namespace(name, namespaceLabels string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: set(namespaceLabels)}}
}

// zoned has a and b in one zone, c in another, and d in none.
func zoned(more ...runtime.Object) objects {
	return slices.Concat(objects{
		node("a", "zone=1"), node("b", "zone=1"), node("c", "zone=2"), node("d", ""),
		namespace("shop", "team=red"), namespace("bank", "team=blue"),
	}, more)
}

func (c refusalCase) admitted() refusalCase {
	c.stored = true
	return c
}

func TestPodAffinity(t *testing.T) {
	db := pod("db", "a", labelled("app=db"))
	expectRefusals(t, []refusalCase{
		{name: "by zone", cluster: zoned(db), pod: pod("p", "", withAffinity(of("app=db", zone))), want: "ok ok pod-affinity pod-affinity"},
		{name: "with no such pod", cluster: zoned(), pod: pod("p", "", withAffinity(of("app=db", host))), want: "pod-affinity pod-affinity pod-affinity pod-affinity"},
		{name: "the first of its kind needs only the label", cluster: zoned(), pod: pod("p", "", labelled("app=db"), withAffinity(of("app=db", zone))), want: "ok ok ok pod-affinity"},
		{name: "the second follows it", cluster: zoned(db), pod: pod("p", "", labelled("app=db"), withAffinity(of("app=db", host))), want: "ok pod-affinity pod-affinity pod-affinity"},
		{name: "one in no domain does not count", cluster: zoned(pod("db", "d", labelled("app=db"))), pod: pod("p", "", labelled("app=db"), withAffinity(of("app=db", zone))), want: "ok ok ok pod-affinity"},
		{
			name:    "one pod must meet every term",
			cluster: objects{node("a", ""), node("b", ""), db, pod("hot", "a", labelled("hot=yes")), pod("both", "b", labelled("app=db,hot=yes"))},
			pod:     pod("p", "", withAffinity(of("app=db", host), of("hot=yes", host))),
			want:    "pod-affinity ok",
		},
	})
}

func TestAntiAffinity(t *testing.T) {
	const none, a, ab, c = "ok ok ok ok", "anti-affinity ok ok ok", "anti-affinity anti-affinity ok ok", "ok ok anti-affinity ok"
	within := func(names []string, namespaces *metav1.LabelSelector) term {
		return term{LabelSelector: selector("app=db"), TopologyKey: host, Namespaces: names, NamespaceSelector: namespaces}
	}
	twoNamespaces := zoned(pod("db", "a", labelled("app=db")), pod("bank/db", "c", labelled("app=db")))
	versions := zoned(pod("old", "a", labelled("app=db,v=1")), pod("new", "c", labelled("app=db,v=2")))
	same := term{LabelSelector: selector("app=db"), TopologyKey: host, MatchLabelKeys: []string{"v"}}
	other := term{LabelSelector: selector("app=db,v"), TopologyKey: host, MismatchLabelKeys: []string{"v"}}
	folded := same
	folded.LabelSelector = selector("app=db,v in (1)")

	expectRefusals(t, []refusalCase{
		{name: "its own term", cluster: twoNamespaces, pod: pod("p", "", withAntiAffinity(of("app=db", zone))), want: ab},
		{name: "another pod's term", cluster: zoned(pod("db", "a", withAntiAffinity(of("app=web", zone)))), pod: pod("p", "", labelled("app=web")), want: ab},
		{name: "a terminating pod still repels", cluster: zoned(pod("db", "a", labelled("app=db"), terminating)), pod: pod("p", "", withAntiAffinity(of("app=db", host))), want: a},
		{name: "no selector matches nothing", cluster: twoNamespaces, pod: pod("p", "", withAntiAffinity(term{TopologyKey: host})), want: none},
		{name: "an empty one matches all", cluster: twoNamespaces, pod: pod("p", "", withAntiAffinity(of("", host))), want: a},
		{name: "named namespaces replace its own", cluster: twoNamespaces, pod: pod("p", "", withAntiAffinity(within([]string{"bank", "bank"}, nil))), want: c},
		{name: "so does a namespace selector", cluster: twoNamespaces, pod: pod("p", "", withAntiAffinity(within(nil, selector("team=blue")))), want: c},
		{name: "the two add up", cluster: twoNamespaces, pod: pod("p", "", withAntiAffinity(within([]string{"shop"}, selector("team=blue")))), want: "anti-affinity ok anti-affinity ok"},
		{name: "another pod's term stays in its namespace", cluster: zoned(pod("bank/x", "a", withAntiAffinity(of("app=db", host)))), pod: pod("p", "", labelled("app=db")), want: none},
		{name: "unless it selects this one", cluster: zoned(pod("bank/x", "a", withAntiAffinity(within(nil, selector("team=red"))))), pod: pod("p", "", labelled("app=db")), want: a},
		{name: "matchLabelKeys on a template", cluster: versions, pod: pod("p", "", labelled("v=2"), withAntiAffinity(same)), want: c},
		{name: "mismatchLabelKeys on a template", cluster: versions, pod: pod("p", "", labelled("v=2"), withAntiAffinity(other)), want: a},
		{name: "a key that the pod lacks", cluster: versions, pod: pod("p", "", withAntiAffinity(same)), want: "anti-affinity ok anti-affinity ok"},
		refusalCase{name: "an admitted pod keeps the selector it was given", cluster: versions, pod: pod("p", "", labelled("v=2"), withAntiAffinity(folded)), want: a}.admitted(),
	})
}

func TestTopologySpread(t *testing.T) {
	web := labelled("app=web,v=2")
	onA, onC := pod("1", "a", web), pod("2", "c", web)
	byZone := func(edits ...func(*constraint)) edit { return spreading("app=web", zone, edits...) }
	oneTainted := objects{node("a", "zone=1,pool=web"), node("b", "zone=2", tainted("k", hard)), onA}
	oneCordoned := objects{node("a", "zone=1"), node("b", "zone=2", cordoned), onA}
	expectRefusals(t, []refusalCase{
		{name: "towards the emptier zone", cluster: zoned(onA), pod: pod("p", "", web, byZone()), want: "spread spread ok spread"},
		{name: "level zones", cluster: zoned(onA, onC), pod: pod("p", "", web, byZone()), want: "ok ok ok spread"},
		{name: "a pod that does not match adds no skew", cluster: zoned(onA), pod: pod("p", "", byZone()), want: "ok ok ok spread"},
		{name: "ScheduleAnyway", cluster: zoned(onA), pod: pod("p", "", web, byZone(func(c *constraint) { c.WhenUnsatisfiable = corev1.ScheduleAnyway })), want: "ok ok ok ok"},
		{name: "minDomains", cluster: zoned(onA, onC), pod: pod("p", "", web, byZone(func(c *constraint) { c.MinDomains = new(int32(3)) })), want: "spread spread spread spread"},
		{name: "terminating and foreign pods do not count", cluster: zoned(pod("1", "a", web, terminating), pod("bank/2", "a", web)), pod: pod("p", "", web, byZone()), want: "ok ok ok spread"},
		{name: "an empty selector counts none", cluster: zoned(onA), pod: pod("p", "", web, spreading("", zone)), want: "ok ok ok spread"},
		{name: "matchLabelKeys", cluster: zoned(pod("1", "a", labelled("app=web,v=1")), onC), pod: pod("p", "", web, byZone(func(c *constraint) { c.MatchLabelKeys = []string{"v"} })), want: "ok ok spread spread"},
		{name: "a tainted zone still counts", cluster: oneTainted, pod: pod("p", "", web, byZone()), want: "spread taint"},
		{name: "unless taints are honoured", cluster: oneTainted, pod: pod("p", "", web, byZone(honouringTaints)), want: "ok taint"},
		{name: "a cordon is a taint too", cluster: oneCordoned, pod: pod("p", "", web, byZone(honouringTaints)), want: "ok cordon"},
		{name: "a zone that is not selected does not count", cluster: oneTainted, pod: pod("p", "", web, selecting("pool=web"), byZone()), want: "ok selector+taint"},
		{name: "unless selectors are ignored", cluster: oneTainted, pod: pod("p", "", web, selecting("pool=web"), byZone(ignoringSelectors)), want: "spread selector+taint"},
		{name: "a node needs the labels of all the constraints to count", cluster: objects{node("a", "zone=1"), node("b", ""), onA}, pod: pod("p", "", web, byZone(), spreading("app=web", host)), want: "ok spread"},
	})
}
