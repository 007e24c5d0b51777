package drain

import (
	"cmp"
	"errors"
	"io"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/taintctl/taintctl/executor/event"
	"github.com/taintctl/taintctl/executor/internal/state"
	"github.com/taintctl/taintctl/internal/cluster"
	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/internal/conventions"
	"github.com/taintctl/taintctl/internal/move"
	"github.com/taintctl/taintctl/internal/retry"
	"github.com/taintctl/taintctl/test/plantest"
)

type app = clustertest.App

// The plans of a scene. One that is given none evicts first.
const (
	evictFirst   = "steps: [drain: {surge: false}]"
	jobsGoAtOnce = "steps: [drain: {waitForJobs: 0s}]"
	surgeFirst   = "steps: [drain]"
)

// scene is a drain of n1, with a clock that the test moves.
type scene struct {
	t        *testing.T
	nodes    []string
	pods     *Pods
	snapshot *cluster.Snapshot
	excused  map[cluster.Ref]int
	ahead    map[string]string
	now      time.Time
	version  int
	// edit changes each object that is shown, unless it is nil.
	edit func(runtime.Object)
	// others are shown beside the workloads.
	others []runtime.Object
	// states has what the drain has said of its pods.
	states []event.PodState
}

func newScene(t *testing.T, fields string, apps ...app) *scene {
	return newSceneOn(t, []string{"n1", "n2 cpu:16"}, fields, apps...)
}

func newSceneOn(t *testing.T, nodes []string, fields string, apps ...app) *scene {
	s := &scene{t: t, nodes: nodes, now: clustertest.Now()}
	p, record := plantest.Parse(t, cmp.Or(fields, evictFirst)), &state.Record{Targets: []string{"n1"}}
	s.pods = NewPods(move.RulesOf(p, p.Waves(record.Targets)[0], move.Refusals{}), Start{At: s.now}, record, func(data event.Data) {
		if change, ok := data.(event.PodChanged); ok {
			s.states = append(s.states, change.State)
		}
	})
	s.show(apps...)
	return s
}

// show has the watch bring these workloads, and a new version of every budget.
func (s *scene) show(apps ...app) {
	s.version++
	objects := append(clustertest.Sketch(s.t, s.nodes, apps), s.others...)
	for _, o := range objects {
		if b, ok := o.(*policyv1.PodDisruptionBudget); ok {
			b.ResourceVersion = strconv.Itoa(s.version)
		}
		if s.edit != nil {
			s.edit(o)
		}
	}
	s.snapshot = cluster.FromObjects(objects...)
	if s.version == 1 {
		s.pods.record.Begin("test", s.snapshot, s.now.Add(-time.Minute))
	}
	s.pods.update(s.snapshot)
}

func (s *scene) after(d time.Duration) { s.now = s.now.Add(d) }

// send commits one decision, and has the API server give every request this reply.
func (s *scene) send(err error) (failed error) {
	for _, t := range s.commit() {
		failed = cmp.Or(failed, s.pods.takeReply(reply{task: t, err: err, class: (&retry.Policy{}).Classify(err)}, s.now))
	}
	return failed
}

// commit carries out one decision, and returns the pods that then have a request in flight.
func (s *scene) commit() (sent []*task) {
	next := s.decide()
	s.pods.memory = next.memory
	s.pods.bar(next.barred)
	s.pods.coverServices(s.snapshot, next.due)
	for _, m := range next.due {
		if s.pods.begin(s.snapshot, m, s.now) != nil {
			sent = append(sent, m.task)
		}
	}
	return sent
}

func (s *scene) decide() decision {
	return choose(s.pods, s.snapshot, outside{excused: s.excused, ahead: s.ahead}, s.now)
}

func budgetRefusal() error {
	err := apierrors.NewTooManyRequests("cannot evict", 0)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: "needs 2 healthy pods"}}
	return err
}

func denial(code int32) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Code: code, Message: `admission webhook "guard" denied the request: not yet`}}
}

func TestChoose(t *testing.T) {
	three, oneAtATime := app{On: "n1 n1 n1"}, app{On: "n1 n1 n1", Budgets: []string{"max 1"}}
	held := app{On: "n1 n2", Budgets: []string{"min 2"}}
	timed := app{On: "n1 n2", Spec: "tolerations: [{key: dedicated, operator: Exists, effect: NoExecute, tolerationSeconds: 60}]"}
	for name, c := range map[string]struct {
		plan string
		apps []app
		then func(*scene)
		// due names the pods to move now. waits is part of what the others wait for, and wakes is when to look again.
		due, waits string
		wakes      time.Duration
	}{
		"without a budget, at the pace of the rolling update": {apps: []app{three}, due: "web-0", waits: "Ready again (2 of 3)"},
		"a quarter of eight is two":                           {apps: []app{{On: "n1 n1 n1 n1 n2 n2 n2 n2"}}, due: "web-0 web-1"},
		"an eviction that the watch does not show yet counts": {apps: []app{three}, then: func(s *scene) { _ = s.send(nil) }, waits: "Ready again (2 of 3)"},
		"a replacement that is starting does not": {
			apps: []app{three}, then: func(s *scene) { _ = s.send(nil); s.show(app{On: "n1! n1 n1 n2*"}) }, waits: "Ready again (2 of 3)",
		},
		"one that is Ready does": {apps: []app{three}, then: func(s *scene) { _ = s.send(nil); s.show(app{On: "n1! n1 n1 n2"}) }, due: "web-1"},
		"the last pods of a deploy that began before the run are waited for": {
			apps: []app{{On: "n1 n1 n2? n2?"}}, then: func(s *scene) { s.show(app{On: "n1 n1 n2* n2*"}) }, waits: "Ready again (2 of 4)",
		},
		"an excused replica is not waited for": {
			apps: []app{three}, due: "web-1",
			then: func(s *scene) {
				s.show(app{On: "- n1 n1"})
				s.excused = map[cluster.Ref]int{{Kind: "Deployment", Namespace: "shop", Name: "web"}: 1}
			},
		},
		"a single replica goes":                  {apps: []app{{On: "n1"}}, due: "web-0"},
		"the last Ready one of several stays":    {apps: []app{{On: "n1 n2?"}}, waits: "web-0 is its last"},
		"even if its budget allows":              {apps: []app{{On: "n1 n1", Budgets: []string{"max 2"}}}, due: "web-0"},
		"but not if the plan waives that":        {plan: "allow: [{finding: last-replica}]\n" + evictFirst, apps: []app{{On: "n1 n2?"}}, due: "web-0"},
		"pods that are not Ready have no pace":   {apps: []app{{On: "n1? n1? n2"}}, due: "web-0 web-1"},
		"nor have those of a Job":                {plan: jobsGoAtOnce, apps: []app{{Kind: "Job", On: "n1 n1"}}, due: "web-0 web-1"},
		"a Job's pod that has just started goes": {apps: []app{{Kind: "Job", On: "n1+"}}, due: "web-0"},
		"but not if it would fail its Job":       {apps: []app{{Kind: "Job", On: "n1+ n1+"}}, waits: "to finish"},
		"one that is safe to evict goes":         {apps: []app{{Kind: "Job", On: "n1", Annotations: map[string]string{conventions.SafeToEvict: "true"}}}, due: "web-0"},
		"so does one under a waiver":             {plan: "allow: [finding: job-interrupted]\n" + evictFirst, apps: []app{{Kind: "Job", On: "n1"}}, due: "web-0"},
		"by default a Job's pods get to finish":  {apps: []app{{Kind: "Job", On: "n1 n1"}}, waits: "of Job shop/web to finish"},
		"DaemonSet pods and tolerant pods stay":  {apps: []app{{Kind: "DaemonSet", Name: "agent", On: "n1"}, {On: "n1", Spec: "tolerations: [{operator: Exists}]"}}},
		"a blocked workload holds up no other":   {apps: []app{held, {Name: "worker", On: "n1 n2"}}, due: "worker-0", waits: "2 healthy, 2 needed, 0 allowed"},
		"system-critical pods go last": {
			apps: []app{{Name: "dns", On: "n1 n2", Spec: "priorityClassName: system-cluster-critical, priority: 2000000000"}, {On: "n1 n2"}}, due: "web-0", waits: "before the system-critical ones",
		},

		"one eviction for each version of a budget": {apps: []app{{On: "n1 n1 n1 n2", Budgets: []string{"max 2"}}}, due: "web-0", waits: "to catch up"},
		"the next version allows the next": {
			apps: []app{oneAtATime}, then: func(s *scene) { _ = s.send(nil); s.show(app{On: "n1! n1 n1 n2", Budgets: oneAtATime.Budgets}) }, due: "web-1",
		},
		"a held budget is not asked at once":   {apps: []app{held}, then: func(s *scene) { _ = s.send(nil); s.after(askEvery - 1) }, waits: "0 allowed"},
		"but the API server has the last word": {apps: []app{held}, then: func(s *scene) { _ = s.send(nil); s.after(askEvery) }, due: "web-0"},
		"a refusal starts that time again": {
			apps: []app{held}, waits: "0 allowed",
			then: func(s *scene) { _ = s.send(nil); s.after(askEvery); _ = s.send(budgetRefusal()); s.after(askEvery - 1) },
		},
		"a budget that the drain itself uses is asked less often": {apps: []app{oneAtATime}, then: func(s *scene) { _ = s.send(nil); s.after(askAnyway - 1) }, waits: "to catch up"},
		"but it is asked":                         {apps: []app{oneAtATime}, then: func(s *scene) { _ = s.send(nil); s.after(askAnyway) }, due: "web-1"},
		"two budgets":                             {apps: []app{{On: "n1 n2", Budgets: []string{"max 1", "max 1"}}}, waits: "web and web-too both do"},
		"a pod that is not Ready is asked for":    {apps: []app{{On: "n1? n2", Budgets: []string{"min 2"}}}, due: "web-0"},
		"once for each version":                   {apps: []app{{On: "n1? n2", Budgets: []string{"min 2"}}}, then: func(s *scene) { _ = s.send(budgetRefusal()) }, waits: "0 allowed"},
		"a budget that the watch has yet to show": {apps: []app{{On: "n1 n2"}}, then: func(s *scene) { _ = s.send(budgetRefusal()) }, waits: "needs 2 healthy pods"},

		"a pod gets its tolerationSeconds": {plan: "steps: [drain: {effect: NoExecute}]", apps: []app{timed}, then: func(s *scene) { s.after(59 * time.Second) }, waits: "use up its 1m", wakes: time.Second},
		"and no more":                      {plan: "steps: [drain: {effect: NoExecute}]", apps: []app{timed}, then: func(s *scene) { s.after(time.Minute) }, due: "web-0"},
		"throttling is waited out": {
			apps: []app{{On: "n1 n2"}}, then: func(s *scene) { _ = s.send(apierrors.NewTooManyRequests("slow down", 7)) }, waits: "another try", wakes: 7 * time.Second,
		},
		"a denial is quoted, and holds up no other replica": {apps: []app{three}, then: func(s *scene) { _ = s.send(denial(500)); s.pods.present[0].tries.notBefore = s.now.Add(time.Second) }, due: "web-1", waits: "not yet", wakes: time.Second},
		"another run goes first":                            {apps: []app{three}, then: func(s *scene) { s.ahead = map[string]string{"Deployment shop/web": "other"} }, waits: "plan other to finish"},
		"siblings go one at a time":                         {apps: []app{{Name: "a", On: "n1", Under: "Search"}, {Name: "b", On: "n1", Under: "Search"}}, due: "a-0", waits: "both are part of Search"},
		"a sibling that was not Ready holds up none":        {apps: []app{{Name: "a", On: "n1", Under: "Search"}, {Name: "b", On: "n2?", Under: "Search"}, {Name: "c", On: "n2", Under: "Search"}}, due: "a-0"},
		"a custom resource keeps its last Ready pod":        {apps: []app{{Kind: "Database", On: "n1 n2? n2?"}}, waits: "is its last"},
		"also while its operator restarts the other":        {apps: []app{{Kind: "Database", On: "n1 n2"}}, then: func(s *scene) { s.show(app{Kind: "Database", On: "n1"}) }, waits: "is its last"},
		"but not once it has scaled down": {
			apps: []app{{Kind: "Database", On: "n1 n2"}}, then: func(s *scene) { s.show(app{Kind: "Database", On: "n1"}); _ = s.send(nil); s.after(flapsFor) }, due: "web-0",
		},
		"a pod that became Ready after the baseline counts": {
			apps: []app{{Kind: "Database", On: "n1 n1 n2 n2*"}}, waits: "(3 of 4)",
			then: func(s *scene) {
				s.show(app{Kind: "Database", On: "n1 n1 n2 n2"})
				_ = s.send(nil)
				s.show(app{Kind: "Database", On: "n1! n1 n2 n2 n2*"})
			},
		},
		"a sibling off the targets is waited for": {
			apps: []app{{Name: "a", On: "n1", Under: "Search"}, {Name: "b", On: "n2", Under: "Search"}}, waits: "both are part of",
			then: func(s *scene) {
				s.show(app{Name: "a", On: "n1", Under: "Search"}, app{Name: "b", On: "n2?", Under: "Search"})
			},
		},
		"so is what another run had moved before this one began": {
			apps: []app{{On: "n1 n2 n2*"}}, then: func(s *scene) { s.pods.contended["Deployment shop/web"] = true }, waits: "(2 of 3)",
		},
		"a run-once pod gets its waitForJobs": {
			plan: "steps: [drain: {waitForJobs: 1m}]", apps: []app{{Kind: "TaskRun", On: "n1", Spec: "restartPolicy: Never"}}, waits: "use up its 1m", wakes: time.Minute,
		},
		"a bare one is never evicted without a waiver": {
			plan: "steps: [drain: {waitForJobs: 1m}]", apps: []app{{Kind: "Pod", On: "n1", Spec: "restartPolicy: Never"}}, then: func(s *scene) { s.after(time.Hour) }, waits: "unmanaged-pod",
		},
		"a replica that has just failed is waited for": {
			apps: []app{{On: "n1 n2 n2"}}, then: func(s *scene) { s.show(app{On: "n1 n2? n2"}); s.snapshot.Pod("shop", "web-1").ReadyChanged = s.now }, waits: "Ready again (2 of 3)",
		},
		"but not for ever": {apps: []app{{On: "n1 n2 n2"}}, then: func(s *scene) { s.show(app{On: "n1 n2? n2"}) }, due: "web-0"},
		"a lost reply is asked again, and holds the others": {apps: []app{three}, then: func(s *scene) { _ = s.send(io.EOF); s.after(time.Second) }, due: "web-0", waits: "(2 of 3)"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, c.plan, c.apps...)
			if c.then != nil {
				c.then(s)
			}
			next := s.decide()
			expectDecision(t, next, c.due, c.waits)
			if wakes := max(0, next.wakeAt.Sub(s.now)); wakes != c.wakes {
				t.Errorf("it wakes in %s, want %s", wakes, c.wakes)
			}
			if again := s.decide(); !reflect.DeepEqual(next, again) {
				t.Errorf("choosing changed the drain: then %+v, now %+v", next, again)
			}
		})
	}
}

func TestNoMoreRequestsAreSentThanMayBeInFlight(t *testing.T) {
	s := newScene(t, jobsGoAtOnce, app{Kind: "Job", On: strings.Repeat("n1 ", 40)})
	s.pods.begin(s.snapshot, choose(s.pods, s.snapshot, outside{}, s.now).due[0], s.now)
	if due := choose(s.pods, s.snapshot, outside{}, s.now).due; len(due) != retry.NearInFlight-1 {
		t.Errorf("%d are due beside one in flight", len(due))
	}
}

func TestReplies(t *testing.T) {
	pods := corev1.Resource("pods")
	for name, c := range map[string]struct {
		reply error
		fails bool
		moved int
	}{
		"granted":               {nil, false, 1},
		"refused by a budget":   {budgetRefusal(), false, 0},
		"the pod is gone":       {apierrors.NewNotFound(pods, "web-0"), false, 0},
		"its name is another's": {apierrors.NewConflict(pods, "web-0", nil), false, 0},
		"an expired credential": {apierrors.NewUnauthorized(""), false, 0},
		"denied by a webhook, and moved by its operator": {denial(403), false, 1},
		"denied by a policy":                             {apierrors.NewForbidden(pods, "web-0", errors.New("ValidatingAdmissionPolicy 'p' with binding 'b' denied request: no")), false, 1},
		"forbidden":                                      {apierrors.NewForbidden(pods, "web-0", errors.New("no")), true, 0},
	} {
		s := newScene(t, "", app{On: "n1 n2"})
		err := s.send(c.reply)
		if s.pods.record.Moved != 0 {
			t.Errorf("%s: a pod that is still there counts as moved", name)
		}
		s.show(app{On: "n2 n2"})
		if (err != nil) != c.fails || s.pods.record.Moved != c.moved {
			t.Errorf("%s: %v, with %d moved", name, err, s.pods.record.Moved)
		}
	}
}

func TestTheSnapshotAloneIsTrustedOnlyWhileFresh(t *testing.T) {
	for name, c := range map[string]struct {
		app   app
		age   time.Duration
		stale bool
	}{
		"replicas, just counted":         {app{On: "n1 n2"}, freshFor, false},
		"replicas, counted a while ago":  {app{On: "n1 n2"}, freshFor + 1, true},
		"under a budget that keeps one":  {app{On: "n1 n2", Budgets: []string{"max 1"}}, time.Hour, false},
		"under a budget that keeps none": {app{On: "n1 n2", Budgets: []string{"max 2"}}, time.Hour, true},
		"a single replica":               {app{On: "n1"}, time.Hour, false},
		"a pod that is not Ready":        {app{On: "n1? n2"}, time.Hour, false},
	} {
		s := newScene(t, "", c.app)
		due := choose(s.pods, s.snapshot, outside{}, s.now).due
		if stale := staleScope(due, map[syncKey]time.Time{{namespace: "shop"}: s.now.Add(-c.age)}, s.now); len(due) != 1 || (len(stale) > 0) != c.stale {
			t.Errorf("%s: of %d due, stale is %v", name, len(due), stale)
		}
	}
}

func TestAnEvictionDoesNotRaceItsBudgetsController(t *testing.T) {
	s := newScene(t, "", app{On: "n1 n2 n2", Budgets: []string{"max 2"}})
	s.edit = func(o runtime.Object) {
		if b, ok := o.(*policyv1.PodDisruptionBudget); ok {
			b.Status.CurrentHealthy, b.Status.DisruptionsAllowed = 2, 1
		}
	}
	s.show(app{On: "n1 n2 n2", Budgets: []string{"max 2"}})
	expectDecision(t, s.decide(), "", "to catch up with its pods")

	s.commit()
	s.after(settlesWithin)
	expectDecision(t, s.decide(), "web-0", "")
}

func TestAWithdrawalWaitsForNoNewVersionOfItsBudget(t *testing.T) {
	for budget, due := range map[string]string{"max 2": "web-1", "max 1": ""} {
		s := newScene(t, surgeFirst, app{Kind: "StatefulSet", On: "n1 n1 n2 n2", Service: true, Budgets: []string{budget}})
		s.commit()
		expectDecision(t, s.decide(), due, "")
	}
}
