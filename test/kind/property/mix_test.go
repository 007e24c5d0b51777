package property_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// app is what a case must keep of one workload, or of the single-replica siblings of one owner.
type app struct {
	kind  string
	names []string
	// pace is how many of the replicas may be down at once.
	replicas, pace int
	minReady       time.Duration
	runsOnce       bool
	// surges says that nothing keeps its replacements from starting first.
	surges   bool
	maxSurge intstr.IntOrString
	change   change
	// scalesTo has the counts that its autoscaler asks for, in turn.
	scalesTo []int
	// lost is what its replacements need, and is taken away before the run. It may be nil.
	lost *need
}

// paceFloor is how many available pods the pace keeps of so many.
func (a app) paceFloor(replicas int) int { return max(replicas-a.pace, min(replicas-1, 1)) }

// mixer builds one random case. Each workload has a namespace of its own.
type mixer struct {
	c              *h.Cluster
	random         *rand.Rand
	nodes, targets []string
	// returns says that the plan gives its nodes back.
	returns bool
	surge   bool
	// deprives says that one workload loses something that its replacements need.
	deprives bool
}

func oneOf[T any](m *mixer, choices ...T) T { return choices[m.random.IntN(len(choices))] }

type builder func(name string, options ...h.Option) app

func (m *mixer) workloads(broken bool) (apps []app) {
	replicated := []builder{m.deployment, m.statefulSet, m.operator, m.siblings, m.rollout}
	for i := range 3 + m.random.IntN(3) {
		name, build := fmt.Sprintf("team%d/app", i), oneOf(m, append(replicated, m.deployment, m.deployment, m.deploying, m.updated, m.updated, m.scaledDown, m.autoscaled, m.pipeline,
			m.groups, m.groups, m.blueGreen, m.labelledLater, m.strangers)...)
		on := []string{oneOf(m, m.targets...), oneOf(m, m.targets...), oneOf(m, m.nodes...), oneOf(m, m.nodes...)}
		options := []h.Option{h.On(on...), h.StartsIn(oneOf(m, 0, 300*time.Millisecond, time.Second)), h.StopsIn(oneOf(m, 0, 0, time.Second))}
		if broken && i == 0 {
			build, options = oneOf(m, replicated...), append(options, h.On("n1"), h.ReadyOnlyOn("n1"))
		}
		var lost *need
		if m.deprives && i == 1 {
			// Off the targets, its loss is no reason to refuse the drain.
			lost = new(m.need(name))
			build, options = oneOf(m, replicated...), append(options, lost.option, h.On(oneOf(m, "n1", "n3"), "n4"))
		} else if m.random.IntN(3) == 0 {
			options = append(options, m.need(name).option)
		}
		a := build(name, options...)
		a.lost = lost
		if m.random.IntN(3) > 0 {
			m.c.Service(a.names[0])
		}
		apps = append(apps, a)
	}
	return apps
}

func (m *mixer) plan(broken bool) string {
	batch := oneOf(m, "1", "all")
	options := oneOf(m, "evict: all", "evict: intolerant", "effect: NoExecute") + ", waitForJobs: 90s"
	if m.surge {
		options += ", endpointDelay: 500ms"
	} else {
		options += ", surge: false"
	}
	steps, timeout := "drain: {batch: "+batch+", "+options+"}", "1m"
	m.returns = m.random.IntN(3) == 0
	if m.returns {
		steps = "each: {batch: " + batch + ", steps: [drain: {" + options + "}, untaint]}"
	}
	if broken {
		timeout = "6s"
	}
	return fmt.Sprintf("name: random\ntaint: maintenance\nnodes: {names: [%s]}\ngates: {soak: 0s, timeout: %s}\nsteps: [%s]", strings.Join(m.targets, ", "), timeout, steps)
}

// budget may put the workload under one, which then sets its pace.
func (m *mixer) budget(a app, scalable bool) app {
	if a.replicas < 2 && !a.surges || m.random.IntN(2) == 0 {
		return a
	}
	if a.replicas == 1 {
		m.c.PDB(a.names[0], h.MinAvailable("1"))
		return a
	}
	spare := 1 + m.random.IntN(min(a.replicas-1, 2))
	// A scale-down could leave fewer replicas than a minimum asks for.
	if a.change == scaledInMidMove || scalable && m.random.IntN(2) == 0 {
		m.c.PDB(a.names[0], h.MaxUnavailable(strconv.Itoa(spare)))
	} else {
		m.c.PDB(a.names[0], h.MinAvailable(strconv.Itoa(a.replicas-spare)))
	}
	// A deploy takes what its own pace allows, whatever the budget says.
	if !a.change.updates() || spare > a.pace {
		a.pace = spare
	}
	return a
}

func (m *mixer) statefulSet(name string, options ...h.Option) app {
	a := app{kind: "StatefulSet", names: []string{name}, replicas: 1 + m.random.IntN(3), pace: 1, minReady: oneOf(m, 0, 0, time.Second)}
	policy := oneOf(m, appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement)
	m.c.StatefulSet(name, a.replicas, append(options, h.Edit(func(s *appsv1.StatefulSet) {
		s.Spec.MinReadySeconds, s.Spec.PodManagementPolicy = int32(a.minReady.Seconds()), policy
	}))...)
	return m.budget(a, true)
}

func (m *mixer) operator(name string, options ...h.Option) app {
	a := app{kind: "Database", names: []string{name}, replicas: 1 + m.random.IntN(3), pace: 1}
	m.c.Operator(a.kind, name, a.replicas, options...)
	if code, denials := oneOf[int32](m, 403, 429, 500), m.random.IntN(3); denials > 0 {
		namespace, _, _ := strings.Cut(name, "/")
		m.c.EvictionWebhook(namespace, func(string) (int32, string) {
			denials--
			if denials < 0 {
				return 0, ""
			}
			return code, "not yet"
		})
	}
	return m.budget(a, false)
}

func (m *mixer) siblings(name string, options ...h.Option) app {
	a := app{kind: "Search", names: []string{name + "-a", name + "-b"}, replicas: 2, pace: 1}
	owner := h.OwnedBy(m.c.CustomResource(a.kind, name))
	for _, member := range a.names {
		m.c.StatefulSet(member, 1, append(options, owner)...)
	}
	return a
}

func (m *mixer) rollout(name string, options ...h.Option) app {
	a := app{kind: "Rollout", names: []string{name}, replicas: 2 + m.random.IntN(2), pace: 1, minReady: oneOf(m, 0, time.Second)}
	m.c.ReplicaSet(name, a.replicas, append(options, h.OwnedBy(m.c.CustomResource(a.kind, name)),
		h.Edit(func(s *appsv1.ReplicaSet) { s.Spec.MinReadySeconds = int32(a.minReady.Seconds()) }))...)
	return m.budget(a, false)
}

// pipeline is a step that finishes a few seconds after its node has been tainted.
func (m *mixer) pipeline(name string, options ...h.Option) app {
	m.c.Operator("TaskRun", name, 1, append(options, h.RunsOnce())...)
	pod := m.c.Pods(name)[0]
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"sandbox/run-seconds":"%d"}}}`, 1+m.random.IntN(3))
	m.c.Reconcile(func(ctx context.Context) {
		node, err := m.c.Client.CoreV1().Nodes().Get(ctx, pod.Spec.NodeName, metav1.GetOptions{})
		if err == nil && len(h.TaintsOf(node)) > 0 {
			_, _ = m.c.Client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		}
	})
	return app{kind: "TaskRun", names: []string{name}, replicas: 1, runsOnce: true}
}
