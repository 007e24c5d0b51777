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
	replicas, pace    int
	minReady          time.Duration
	deploys, runsOnce bool
}

func (a app) floor() int { return max(a.replicas-a.pace, min(a.replicas-1, 1)) }

// mixer builds one random case. Each workload has a namespace of its own.
type mixer struct {
	c              *h.Cluster
	random         *rand.Rand
	nodes, targets []string
	// returns says that the plan gives its nodes back.
	returns bool
}

func oneOf[T any](m *mixer, choices ...T) T { return choices[m.random.IntN(len(choices))] }

type builder func(name string, options ...h.Option) app

func (m *mixer) workloads(broken bool) (apps []app) {
	replicated := []builder{m.deployment, m.statefulSet, m.operator, m.siblings, m.rollout}
	for i := range 3 + m.random.IntN(3) {
		name, build := fmt.Sprintf("team%d/app", i), oneOf(m, append(replicated, m.deployment, m.deploying, m.deploying, m.pipeline)...)
		on := []string{oneOf(m, m.targets...), oneOf(m, m.targets...), oneOf(m, m.nodes...), oneOf(m, m.nodes...)}
		options := []h.Option{h.On(on...), h.StartsIn(oneOf(m, 0, 300*time.Millisecond, time.Second)), h.StopsIn(oneOf(m, 0, 0, time.Second))}
		if broken && i == 0 {
			build, options = oneOf(m, replicated...), append(options, h.On("n1"), h.ReadyOnlyOn("n1"))
		}
		apps = append(apps, build(name, options...))
	}
	return apps
}

func (m *mixer) plan(broken bool) string {
	batch := oneOf(m, "1", "all")
	options := oneOf(m, "evict: all", "evict: intolerant", "effect: NoExecute", "surge: true") + ", waitForJobs: 90s"
	// A surge whose new pod never starts hurts nothing, and so lasts until the drain's timeout.
	if broken {
		options += ", timeout: 2m"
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
	if a.replicas < 2 || m.random.IntN(2) == 0 {
		return a
	}
	spare := 1 + m.random.IntN(min(a.replicas-1, 2))
	if scalable && m.random.IntN(2) == 0 {
		m.c.PDB(a.names[0], h.MaxUnavailable(strconv.Itoa(spare)))
	} else {
		m.c.PDB(a.names[0], h.MinAvailable(strconv.Itoa(a.replicas-spare)))
	}
	// A deploy takes what its own pace allows, whatever the budget says.
	if !a.deploys || spare > a.pace {
		a.pace = spare
	}
	return a
}

func (m *mixer) newDeployment(a app, options []h.Option) app {
	unavailable := m.random.IntN(min(a.replicas, 3))
	a.pace, a.minReady = max(1, unavailable), oneOf(m, 0, 0, time.Second, 2*time.Second)
	m.c.Deployment(a.names[0], a.replicas, append(options, h.Edit(func(d *appsv1.Deployment) {
		d.Spec.MinReadySeconds = int32(a.minReady.Seconds())
		d.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.FromInt(unavailable))}
	}))...)
	return m.budget(a, true)
}

func (m *mixer) deployment(name string, options ...h.Option) app {
	return m.newDeployment(app{kind: "Deployment", names: []string{name}, replicas: 1 + m.random.IntN(5)}, options)
}

func (m *mixer) deploying(name string, options ...h.Option) app {
	return m.newDeployment(app{kind: "Deployment", names: []string{name}, replicas: 2 + m.random.IntN(5), deploys: true}, options)
}

func (m *mixer) deploy(a app) {
	namespace, name, _ := strings.Cut(a.names[0], "/")
	m.c.Kubectl("set", "image", "--namespace="+namespace, "deployment/"+name, "main=busybox:next")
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
