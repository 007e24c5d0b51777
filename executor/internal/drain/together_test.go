package drain

import (
	"reflect"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/taintctl/taintctl/internal/cluster"
)

const (
	rolling = "steps: [each: {steps: [drain: {surge: false}, untaint]}]"
	closed  = "n1 +dedicated:NoSchedule"
)

// moment is a drain of n1, what has happened to it, and the decision that must follow.
type moment struct {
	plan  string
	nodes []string
	apps  []app
	then  func(*scene)
	// due names the pods to move now, and waits is part of what the others wait for.
	due, waits string
	steers     []string
}

func runMoments(t *testing.T, moments map[string]moment) {
	t.Helper()
	for name, m := range moments {
		t.Run(name, func(t *testing.T) {
			if m.nodes == nil {
				m.nodes = []string{closed, "n2 cpu:16", "n3"}
			}
			s := newSceneOn(t, m.nodes, m.plan, m.apps...)
			if m.then != nil {
				m.then(s)
			}
			next := s.decide()
			expectDecision(t, next, m.due, m.waits)
			if got := next.memory.room.steering(next.due); !slices.Equal(got, m.steers) {
				t.Errorf("it steers pods off %v, want %v", got, m.steers)
			}
			if again := s.decide(); !reflect.DeepEqual(next, again) {
				t.Errorf("choosing changed the drain: then %+v, now %+v", next, again)
			}
		})
	}
}

// thenReplaces is thenShows for a cluster in which the named pod is a new one.
func thenReplaces(pod string, apps ...app) func(*scene) {
	return func(s *scene) { _ = s.send(nil); s.renew(pod); s.show(apps...) }
}

// thenShows has the due requests granted, and the watch bring these workloads.
func thenShows(apps ...app) func(*scene) {
	return func(s *scene) { _ = s.send(nil); s.show(apps...) }
}

func TestAServiceKeepsAPod(t *testing.T) {
	halves := func(on, roles string) app {
		return app{On: on, Roles: roles, Deployment: "replicas: 4, strategy: {rollingUpdate: {maxUnavailable: 3}}"}
	}
	active := halves("n1 n1 n2 n2", "active active preview preview")
	one := func(name, on string) app { return app{Kind: "StatefulSet", Name: name, On: on, Roles: "db"} }
	without := func(a app) app { a.Deployment, a.On = "replicas: 1", ""; return a }
	runMoments(t, map[string]moment{
		"the other colour does not stand in": {apps: []app{active}, due: "web-0", waits: "another pod of Service shop/active to be Ready: web-1 is its last"},
		"nor a replacement that the Service does not select": {
			apps: []app{active}, then: thenReplaces("web-0", halves("n2 n1 n2 n2", "- active preview preview")), waits: "web-1 is its last",
		},
		"one that it selects does": {apps: []app{active}, then: thenReplaces("web-0", halves("n2 n1 n2 n2", "active active preview preview")), due: "web-1"},
		"unless the plan accepts the outage": {
			plan: evictFirst + "\nallow: [{finding: last-replica}]", apps: []app{active},
			then: thenReplaces("web-0", halves("n2 n1 n2 n2", "- active preview preview")), due: "web-1",
		},
		"it gets its share of the pace": {
			apps: []app{{On: "n1 n1 n1 n1 n2 n2 n2 n2", Roles: "a a a a", Deployment: "strategy: {rollingUpdate: {maxUnavailable: 4}}"}},
			due:  "web-0 web-1", waits: "Service shop/a to have its pods again (2 of 4)",
		},
		"one that has the whole workload changes nothing": {apps: []app{{On: "n1 n1 n1 n1 n2 n2 n2 n2", Service: true}}, due: "web-0 web-1"},
		"nor does it for a custom controller":             {apps: []app{{Kind: "Database", On: "n1 n1 n2", Service: true}}, due: "web-0"},
		"a primary's is no reason to wait":                {apps: []app{{Kind: "StatefulSet", On: "n1 n2 n2", Roles: "primary replica replica"}}, due: "web-0"},
		"workloads of any owner go in turn":               {apps: []app{one("a", "n1"), one("b", "n1"), one("c", "n2")}, due: "a-0", waits: "Service shop/db to have its pods again (2 of 3)"},
		"also while the replacement has yet to be made": {
			apps: []app{one("a", "n1"), one("b", "n1")}, then: thenShows(without(one("a", "")), one("b", "n1")), waits: "b-0 is its last",
		},
		"or when another has deleted it": {
			apps: []app{one("a", "n2"), one("b", "n1")}, then: func(s *scene) { s.show(without(one("a", "")), one("b", "n1")) }, waits: "b-0 is its last",
		},
		"but not for a workload that is scaled away": {apps: []app{one("a", "n1"), one("b", "n1")}, then: thenShows(one("a", ""), one("b", "n1")), due: "b-0"},
		"pods that surge are not paced": {
			plan: surgeFirst, apps: []app{{Name: "a", On: "n1", Labels: map[string]string{"role": "db"}, Roles: "db"}, {Name: "b", On: "n1", Labels: map[string]string{"role": "db"}}}, due: "a-0 b-0",
		},
		"unless their replacements lack its label": {plan: surgeFirst, apps: []app{{Name: "a", On: "n1", Roles: "db"}, {Name: "b", On: "n1", Roles: "db"}}, due: "a-0", waits: "b-0 is its last"},
		"a pod that would stay down goes last": {
			plan: rolling, apps: []app{{Kind: "StatefulSet", Name: "a", On: "n1", Roles: "db", LocalVolumes: true}, one("b", "n1")},
			due: "b-0", waits: "the other pods of Service shop/db to move first",
		},
		"and a system-critical one does not wait for it": {
			plan: rolling, due: "b-0", apps: []app{
				{Kind: "StatefulSet", Name: "a", On: "n1", Roles: "db", LocalVolumes: true},
				{Kind: "StatefulSet", Name: "b", On: "n1", Roles: "db", Spec: "priorityClassName: system-cluster-critical, priority: 2000000000"},
			},
		},
		"its template has a label that an operator changes": {
			apps:  []app{{Kind: "StatefulSet", On: "n2 n1 n1", Labels: map[string]string{"role": "replica"}, Roles: "primary replica replica", Budgets: []string{"min 1"}}},
			then:  thenShows(app{Kind: "StatefulSet", On: "n2 n1! n1", Deployment: "replicas: 3", Labels: map[string]string{"role": "replica"}, Roles: "primary replica replica", Budgets: []string{"min 1"}}),
			waits: "web-2 is its last",
		},
		"a released pod stays if it has become the last": {
			plan: surgeFirst, apps: []app{{Name: "a", On: "n1", Roles: "db"}, {Name: "b", On: "n2", Roles: "db"}},
			then: thenShows(app{Name: "a", On: "n1^ n2", Roles: "db"}, app{Name: "b", On: "n2?", Roles: "db"}), waits: "a-0 is its last",
		},
		"a primary's had two pods for a moment": {
			apps: []app{{Kind: "Database", On: "n1 n2? n2", Roles: "primary primary"}},
			then: thenShows(app{Kind: "Database", On: "n1 n2 n2", Roles: "primary"}), due: "web-0",
		},
		"another run goes first": {
			apps: []app{one("a", "n1"), one("b", "n2")}, then: func(s *scene) { s.ahead = map[string]string{"Service shop/db": "other"} }, waits: "plan other to finish moving Service shop/db",
		},
	})
}

func TestMembersGoOneAtATime(t *testing.T) {
	shard := func(name, on string) app { return app{Kind: "Shard", Name: name, On: on} }
	pinned := func(name, on string) app {
		return app{Kind: "StatefulSet", Name: name, On: on, Under: "Store", LocalVolumes: true}
	}
	exporter := func(on string) app {
		return app{Name: "exporter", On: on, Under: "Store", Spec: "containers: [{name: main, image: exporter}]"}
	}
	excuse := func(kind, name string, apps ...app) func(*scene) {
		return func(s *scene) {
			s.excused = map[cluster.Ref]int{{Kind: kind, Namespace: "shop", Name: name}: 1}
			s.show(apps...)
		}
	}
	instance := func(a app, name string) app {
		a.Labels = map[string]string{"app.kubernetes.io/instance": name}
		return a
	}
	runMoments(t, map[string]moment{
		"each under an owner that could not be read": {apps: []app{shard("a", "n1"), shard("b", "n1")}, due: "a-0", waits: "could not be read"},
		"one that has no pod is still a member":      {apps: []app{shard("a", "n1"), shard("b", "n1")}, then: thenShows(shard("b", "n1")), waits: "Shard shop/a to be Ready again"},
		"the next goes once it is back":              {apps: []app{shard("a", "n1"), shard("b", "n1")}, then: thenReplaces("a-0", shard("a", "n2"), shard("b", "n1")), due: "b-0"},
		"the last that is up stays":                  {apps: []app{shard("a", "n2?"), shard("b", "n1")}, waits: "Shard shop/a to be Ready again"},
		"one that was down before does not hold two": {apps: []app{shard("a", "n2?"), shard("b", "n1"), shard("c", "n2")}, due: "b-0"},
		"a sibling with other images that fails is not waited for long": {
			apps: []app{pinned("a", "n1"), exporter("n2")}, plan: rolling, then: func(s *scene) { s.show(pinned("a", "n1"), exporter("n2?")) }, due: "a-0",
		},
		"two installations are not members": {apps: []app{instance(shard("a", "n1"), "x"), instance(shard("b", "n1"), "y")}, due: "a-0 b-0"},
		"nor are other images":              {apps: []app{shard("a", "n1"), {Kind: "Shard", Name: "b", On: "n1", Spec: "containers: [{name: main, image: proxy}]"}}, due: "a-0 b-0"},
		"one that waits for another node holds the next": {
			plan: rolling, apps: []app{pinned("a", "n3"), pinned("b", "n1")},
			then: excuse("StatefulSet", "a", app{Kind: "StatefulSet", Name: "a", On: "-", Under: "Store"}, pinned("b", "n1")), waits: "both are part of Store shop/main",
		},
		"one that waits for the same node does not": {
			plan: rolling, apps: []app{pinned("a", "n1"), pinned("b", "n1")},
			then: excuse("StatefulSet", "a", app{Kind: "StatefulSet", Name: "a", On: "-", Under: "Store"}, pinned("b", "n1")), due: "b-0",
		},
	})
}

func TestAGroupIsOneReplica(t *testing.T) {
	llm := func(on string) app { return app{Kind: "LeaderWorkerSet", Name: "llm", On: on} }
	racks := []string{closed + " rack=a", "n2 rack=a", "n3 rack=b", "n4 rack=b"}
	two := llm("n2 n1 n2 | n2 n1 n2")
	rack := func(on string) app {
		return app{Kind: "LeaderWorkerSet", Name: "llm", On: on, CPU: "3", Exclusive: "rack=a"}
	}
	after := func(on string) func(*scene) { return thenReplaces("llm-0-1", llm(on)) }
	runMoments(t, map[string]moment{
		"one goes at a time":                        {apps: []app{two}, due: "llm-0-1"},
		"whatever its budget allows":                {apps: []app{{Kind: "LeaderWorkerSet", Name: "llm", On: "n2 n1 | n2 n1 | n2 n2", Budgets: []string{"max 4"}}}, then: func(s *scene) { _ = s.send(nil); s.after(time.Minute) }, waits: "before its next group goes"},
		"the last stays while the other stops":      {apps: []app{two}, then: thenShows(llm("n2! n1! n2! | n2 n1 n2")), waits: "another group of LeaderWorkerSet shop/llm to be Ready: llm-1 is its last"},
		"while only its leader is back":             {apps: []app{two}, then: after("n2 x x | n2 n1 n2"), waits: "llm-1 is its last"},
		"and while a worker starts":                 {apps: []app{two}, then: after("n2 n2* n2 | n2 n1 n2"), waits: "llm-1 is its last"},
		"it goes once the other is whole":           {apps: []app{two}, then: after("n2 n2 n2 | n2 n1 n2"), due: "llm-1-1"},
		"the rest of a group that is going is free": {apps: []app{llm("n2 n1 n1 | n2 n2 n2")}, then: thenShows(llm("n2 n1! n1 | n2 n2 n2")), due: "llm-0-2"},
		"and so is one that is broken":              {apps: []app{llm("n2 n1 n2? | n2 n2 n2")}, due: "llm-0-1"},
		"a broken one does not stand in":            {apps: []app{llm("n2 n1 n2 | n2 n2? n2")}, waits: "llm-0 is its last"},
		"a leader goes before its workers":          {apps: []app{llm("n1 n1 n2 | n2 n2 n2")}, due: "llm-0"},
		"no other pod takes its room":               {apps: []app{two, {On: "n1 n2"}}, then: thenShows(llm("n2! n1! n2! | n2 n1 n2"), app{On: "n1 n2"}), waits: "the new pods of group llm-0"},
		"until it has its nodes":                    {apps: []app{two, {On: "n1 n2"}}, then: thenReplaces("llm-0-1", llm("n2* n2* n2* | n2 n1 n2"), app{On: "n1 n2"}), due: "web-0"},
		"it stays if one member would have no room": {
			nodes: []string{"n1 rack=a +dedicated:NoSchedule", "n2 rack=a", "n3 rack=b"}, apps: []app{rack("n2 n1")}, waits: "room for all the pods of group llm-0 of LeaderWorkerSet shop/llm",
		},
		"a member that has no node now need have none": {nodes: []string{closed, "n2", "n3"}, apps: []app{{Kind: "LeaderWorkerSet", Name: "llm", CPU: "3", On: "n2 n1 -"}}, due: "llm-0-1"},
		"nor need one that does not exist":             {nodes: []string{closed, "n2", "n3"}, apps: []app{{Kind: "LeaderWorkerSet", Name: "llm", CPU: "3", On: "n2 n1 x"}}, due: "llm-0-1"},
		"a pod with fewer nodes to choose from goes first": {
			nodes: []string{closed + " cpu:8", "n2 disk=ssd", "n3", "n4"}, due: "web-0",
			apps: []app{{Kind: "LeaderWorkerSet", Name: "llm", CPU: "3", On: "n4 n1"}, {Kind: "StatefulSet", On: "n1", CPU: "3", Spec: "nodeSelector: {disk: ssd}"}},
		},
		"one that is scaled away holds no pod": {
			apps: []app{llm("n2 n2 | n2 n2 | n2 n1"), {On: "n1 n2"}}, then: thenShows(llm("n2 n2 | n2 n2"), app{On: "n1 n2"}), due: "web-0",
		},
		"to is not for its members elsewhere": {
			plan: "steps: [drain: {to: pool=new}]", nodes: []string{closed, "n2", "n3 pool=new"},
			apps: []app{{Kind: "LeaderWorkerSet", Name: "llm", CPU: "3", On: "n2 n1"}}, due: "llm-0-1", steers: []string{"n2"},
		},
		"no node is asked for in its old domain": {plan: "steps: [drain: {scaleUp: true}]", nodes: racks, apps: []app{rack("n2 n1")}, due: "llm-0-1", steers: []string{"n2"}},
		"a resumed run goes on steering":         {nodes: racks, apps: []app{rack("n2! n1!")}, waits: "the new pods of group llm-0", steers: []string{"n2"}},
		"one that waits for its node keeps its domain": {
			plan: rolling, nodes: racks, apps: []app{{Kind: "LeaderWorkerSet", Name: "llm", On: "n2 n1", Exclusive: "rack=a", LocalVolumes: true}},
			due: "llm-0-1", steers: []string{"n3", "n4"},
		},
		"its leader is kept out of domains that are too small": {
			nodes: []string{"n1 rack=a +dedicated:NoSchedule", "n2 rack=a", "n3 rack=b", "n4 rack=c", "n5 rack=c"}, apps: []app{rack("n2 n1")}, due: "llm-0-1", steers: []string{"n2", "n3"},
		},
	})
}

// renew has the named pod be a new one from now on.
func (s *scene) renew(name string) {
	s.edit = func(o runtime.Object) {
		if pod, ok := o.(*corev1.Pod); ok && pod.Name == name {
			pod.UID += "-again"
		}
	}
}

func TestAnEvictionIsCalledOffWhenItsPremiseBreaks(t *testing.T) {
	groups := func(on string) app { return app{Kind: "LeaderWorkerSet", On: on} }
	for name, c := range map[string]struct {
		plan          string
		before, after app
		says          string
	}{
		"nothing changes":           {before: app{On: "n1 n2"}, after: app{On: "n1 n2"}},
		"the other replica fails":   {before: app{On: "n1 n2"}, after: app{On: "n1 n2?"}, says: "Deployment shop/web has no other Ready replica any more"},
		"one of two others fails":   {before: app{On: "n1 n2 n2"}, after: app{On: "n1 n2? n2"}},
		"the outage is accepted":    {plan: evictFirst + "\nallow: [{finding: last-replica}]", before: app{On: "n1 n2"}, after: app{On: "n1 n2?"}},
		"it has taken effect":       {before: app{On: "n1 n2"}, after: app{On: "n1! n2?"}},
		"an only replica has none":  {before: app{On: "n1"}, after: app{On: "n1"}},
		"its Service's other fails": {before: app{On: "n1 n2 n2", Roles: "a a"}, after: app{On: "n1 n2? n2", Roles: "a a"}, says: "Service shop/a has no other Ready pod any more"},
		"the other group breaks":    {before: groups("n2 n1 | n2 n2"), after: groups("n2 n1 | n2 n2?"), says: "LeaderWorkerSet shop/web has no other Ready group any more"},
	} {
		s := newScene(t, c.plan, c.before)
		due := s.decide().due[0]
		s.show(c.after)
		if err := due.premise.broken(s.snapshot, due.task.move); (err == nil) != (c.says == "") || err != nil && err.Error() != c.says {
			t.Errorf("%s: got %v, want %q", name, err, c.says)
		}
	}
}

func TestAGroupThatLandsOutsideItsDestinationEndsTheDrain(t *testing.T) {
	llm := func(on string) app { return app{Kind: "LeaderWorkerSet", Name: "llm", On: on} }
	// The second worker has yet to move.
	for on, strays := range map[string]bool{"n2 n2 n1 | n3 n3 n3": true, "n2 n3 n1 | n3 n3 n3": false} {
		s := newSceneOn(t, []string{closed, "n2", "n3 pool=new"}, "steps: [drain: {to: pool=new}]", llm("n3 n1 n1 | n3 n3 n3"))
		thenReplaces("llm-0-1", llm(on))(s)
		if err := s.decide().memory.room.offTarget(); (err != nil) != strays {
			t.Errorf("on %s: %v", on, err)
		}
	}
}

func TestTheLastPodOfAGangIsWaitedFor(t *testing.T) {
	gang := func(on string) app {
		return app{Kind: "VolcanoJob", On: on, Spec: "restartPolicy: Never", Annotations: map[string]string{"scheduling.k8s.io/group-name": "train"}}
	}
	succeeded := func(o runtime.Object) {
		if pod, ok := o.(*corev1.Pod); ok && pod.Name == "web-1" {
			pod.Status.Phase = corev1.PodSucceeded
		}
	}
	runMoments(t, map[string]moment{
		"once the other has been deleted": {apps: []app{gang("n1 n2")}, then: thenShows(gang("n1")), waits: "to finish"},
		"or has succeeded, in a new process": {
			apps: []app{{Name: "other", On: "n2"}}, then: func(s *scene) { s.edit = succeeded; s.show(gang("n1 n2")) }, waits: "to finish",
		},
	})
}

func TestAPodThatWaitsForATurnHoldsNoneThatSortsAfterIt(t *testing.T) {
	const owner, service = "Database shop/web", "Service shop/replica"
	for awaited, want := range map[string][]string{"": {owner, service}, owner: {owner}, service: {owner, service}} {
		s := newScene(t, "", app{Kind: "Database", On: "n1 n2 n2", Roles: "replica replica"})
		if got := s.pods.turnsWanted(nil, map[string]string{awaited: "other"}, false); !slices.Equal(got, want) {
			t.Errorf("waiting for %q, it wants %v", awaited, got)
		}
	}
}
