package placement

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/taintctl/taintctl/internal/cluster"
)

// generator draws nodes and pods from a vocabulary so small that constraints often collide.
type generator struct{ *rand.Rand }

func pick[T any](d generator, options ...T) T { return options[d.IntN(len(options))] }

func (d generator) node(name string) *corev1.Node {
	nothing := func(*corev1.Node) {}
	return node(name, pick(d, "zone=1", "zone=1,pool=x", "zone=2,pool=x", "zone=2,pool=y", "zone=3", "pool=y"),
		pick(d, nothing, nothing, nothing, cordoned, tainted("k", hard), tainted("k", soft), tainted("j", execute)))
}

func (d generator) term() term {
	t := of(pick(d, "app=a", "app=b", "app in (a,c)", "app notin (a)", "app=b,v=1", "v"), pick(d, host, host, zone, "pool"))
	switch d.IntN(6) {
	case 0:
		t.Namespaces = []string{"bank", "shop"}
	case 1:
		t.NamespaceSelector = selector(pick(d, "", "team=blue"))
	}
	return t
}

func (d generator) pod(name, on string) *corev1.Pod {
	nothing := func(*constraint) {}
	spread := func(key string) edit {
		return spreading(pick(d, "app=a", "app=b", "v"), key, pick(d, nothing, honouringTaints), pick(d, nothing, ignoringSelectors),
			pick(d, nothing, nothing, func(c *constraint) { c.MinDomains = new(int32(3)) }))
	}
	edits := []edit{labelled(pick(d, "app=a", "app=a,v=1", "app=b,v=1", "app=b,v=2", "app=c")), priority(pick[int32](d, 0, 0, 1, 2))}
	for _, e := range []edit{
		requesting(pick(d, "cpu=500m", "cpu=1,memory=3Gi", "cpu=3", "memory=9Gi")), requesting("cpu=2"),
		selecting(pick(d, "pool=x", "zone=2")), requiring(nodesWith("pool", "NotIn", "x")),
		tolerating(pick(d, "k", ""), ""), listening(pick(d, "", "10.0.0.1"), 80, ""), terminating,
		withAffinity(d.term()), withAntiAffinity(d.term()), spread(zone), spread(host), mounting(pick(d, "x", "y", "z")),
	} {
		if d.IntN(5) == 0 {
			edits = append(edits, e)
		}
	}
	return pod(pick(d, "shop/", "shop/", "bank/")+name, on, edits...)
}

// randomCluster is a model under random change, beside the plain objects that it should amount to.
type randomCluster struct {
	generator
	model *Model
	fixed objects
	nodes []*corev1.Node
	pods  []*cluster.Pod
	api   map[*cluster.Pod]*corev1.Pod
}

func newRandomCluster(seed uint64) *randomCluster {
	w := &randomCluster{generator: generator{rand.New(rand.NewPCG(seed, 0))}, api: map[*cluster.Pod]*corev1.Pod{}}
	w.fixed = slices.Concat(bound("x"), bound("y", reachableFrom(nodesWith(zone, "In", "1", "2"))), bound("z", exclusive),
		objects{namespace("shop", "team=red"), namespace("bank", "team=blue")})
	// One size needs more than a word for a set of nodes.
	for i := range pick(w.generator, 2, 3, 4, 5, 6, 7, 8, 70) {
		w.nodes = append(w.nodes, w.node(fmt.Sprintf("n%02d", i)))
		w.fixed = append(w.fixed, limit(w.nodes[i].Name, testDriver, pick[int32](w.generator, 1, 2)))
	}
	all := w.objects(nil)
	var pods []*corev1.Pod
	for i := range 10 {
		pods = append(pods, w.pod(fmt.Sprint("old", i), pick(w.generator, w.nodes...).Name))
		all = append(all, pods[i])
	}
	s := cluster.FromObjects(all...)
	for _, p := range pods {
		w.pods = append(w.pods, s.Pod(p.Namespace, p.Name))
		w.api[s.Pod(p.Namespace, p.Name)] = p
	}
	w.model = New(s)
	return w
}

func (w *randomCluster) objects(leaveOut func(*corev1.Pod) bool) objects {
	all := slices.Clone(w.fixed)
	for _, n := range w.nodes {
		all = append(all, n)
	}
	for _, p := range w.pods {
		if api := w.api[p]; api.Spec.NodeName != "" && (leaveOut == nil || !leaveOut(api)) {
			all = append(all, api)
		}
	}
	return all
}

func (w *randomCluster) change(step int) {
	p := pick(w.generator, w.pods...)
	switch w.IntN(5) {
	case 0:
		i := w.IntN(len(w.nodes))
		w.nodes[i] = w.node(w.nodes[i].Name)
		w.model.SetNode(w.nodes[i])
	case 1:
		w.model.Remove(p)
		w.api[p].Spec.NodeName = ""
	case 2:
		w.api[p].Spec.NodeName = pick(w.generator, w.nodes...).Name
		w.model.Bind(p, w.api[p].Spec.NodeName)
	case 3:
		w.api[p].Spec.NodeName = placeOne(w.model, p).Node
	default:
		api := w.pod(fmt.Sprint("new", step), "")
		p = fromTemplate(api)
		w.pods, w.api[p] = append(w.pods, p), api
		api.Spec.NodeName = placeOne(w.model, p).Node
	}
}

func TestIncrementalModelEqualsAFreshOne(t *testing.T) {
	seen := map[Cause]bool{}
	for seed := range uint64(60) {
		w := newRandomCluster(seed)
		var probes []*cluster.Pod
		for range 6 {
			probes = append(probes, fromTemplate(w.pod("probe", "")))
		}
		for step := range 25 {
			w.change(step)
			fresh := New(cluster.FromObjects(w.objects(nil)...))
			for _, probe := range probes {
				got, want := w.model.Fit(probe), fresh.Fit(probe)
				if !reflect.DeepEqual(got, want) {
					t.Fatalf("seed %d, step %d: got %+v, a fresh model gives %+v", seed, step, got, want)
				}
				for _, n := range w.nodes {
					got, want := w.model.Refusals(probe, n.Name), fresh.Refusals(probe, n.Name)
					if !slices.Equal(got, want) {
						t.Fatalf("seed %d, step %d, node %s: got %v, a fresh model gives %v", seed, step, n.Name, got, want)
					}
					for _, r := range got {
						seen[r.Cause] = true
					}
				}
			}
		}
	}
	for _, cause := range []Cause{Selector, NodeAffinity, Volume, Taint, Cordon, TooSmall, HostPort, PodAffinity, AntiAffinity, Spread, AttachLimit, NoRoom} {
		if !seen[cause] {
			t.Errorf("no probe was refused for %s", cause)
		}
	}
}

func TestFitsAgreeWithRefusals(t *testing.T) {
	preempting := 0
	for seed := range uint64(400) {
		w := newRandomCluster(seed)
		probe := fromTemplate(w.pod("probe", ""))
		v := w.model.Fit(probe)
		if v.Node != "" {
			if refusals := w.model.Refusals(probe, v.Node); len(refusals) > 0 {
				t.Fatalf("seed %d: Fit chose %s, which refuses for %v", seed, v.Node, refusals)
			}
			continue
		}
		grouped, preempts := 0, false
		for _, g := range v.Groups {
			for _, name := range g.Nodes {
				grouped++
				if refusals := w.model.Refusals(probe, name); len(refusals) == 0 || refusals[0] != g.Refusal {
					t.Fatalf("seed %d: %s is under %v, but refuses for %v", seed, name, g.Refusal, refusals)
				}
				cleared := New(cluster.FromObjects(w.objects(func(p *corev1.Pod) bool {
					return p.Spec.NodeName == name && *p.Spec.Priority < probe.Spec.Priority
				})...))
				// The scheduler does not preempt on a node that fails for pod affinity.
				lonely := slices.ContainsFunc(w.model.Refusals(probe, name), func(r Refusal) bool { return r.Cause == PodAffinity })
				preempts = preempts || !lonely && len(cleared.Refusals(probe, name)) == 0
			}
		}
		if grouped != len(w.nodes) || v.Preempts != preempts {
			t.Fatalf("seed %d: got %+v, want %d nodes and Preempts %t", seed, v, len(w.nodes), preempts)
		}
		if preempts {
			preempting++
		}
	}
	if preempting == 0 {
		t.Error("no probe could preempt")
	}
}

func TestNodeSetGoesRound(t *testing.T) {
	s := newNodeSet(130)
	members := []int{0, 5, 63, 64, 100, 129}
	for _, i := range members {
		s.put(i, true)
	}
	for start := range 130 {
		at, _ := slices.BinarySearch(members, start)
		if got, want := slices.Collect(s.from(start)), slices.Concat(members[at:], members[:at]); !slices.Equal(got, want) {
			t.Errorf("from %d: got %v, want %v", start, got, want)
		}
	}
}
