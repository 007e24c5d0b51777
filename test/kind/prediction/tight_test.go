package prediction_test

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	"github.com/taintctl/taintctl/internal/cluster/clustertest"
	"github.com/taintctl/taintctl/test/kind/harness"
)

// go test keeps -trace for itself.
var trace = flag.String("openb", "", "a folder with the openb trace, to draw the sizes of tight clusters' nodes and pods from")

// way is one way to drain a tight cluster. Its steps are empty for kubectl.
type way struct{ name, steps string }

const (
	inOneWave = "one wave"
	withSteer = "node by node, steer"
	inAnEach  = "each"
	// drainLimit ends a drain that is stuck, and leaves a busy machine time for one that is not.
	drainLimit = "timeout: 1m"
)

func ways() []way {
	return []way{
		{"kubectl drain", ""},
		{inOneWave, "drain: {batch: all, " + drainLimit + "}"},
		{"node by node", "drain: {" + drainLimit + "}"},
		{withSteer, "drain: {steer: true, " + drainLimit + "}"},
		{inAnEach, "each: {steps: [drain: {" + drainLimit + "}, untaint]}"},
	}
}

// trial is one way tried on its own copy of a cluster.
type trial struct {
	way
	cell      string
	cluster   clustertest.Tight
	drainable bool

	// blocked and warned are what check said. pending says that the scheduler refused a pod at some moment.
	blocked, warned, finished, pending bool
	output                             string
}

func TestDrainsTightClusters(t *testing.T) {
	rounds, each, sizes := 1, 2, clustertest.UsualSizes()
	if *full {
		rounds, each = 20, 5
	}
	if *trace != "" {
		sizes = readTrace(t, *trace)
	}
	var all []*trial
	for round := range rounds {
		var trials []*trial
		for i := round * each; i < (round+1)*each; i++ {
			c := clustertest.NewTight(sizes, *seed, i)
			drainable := c.Drainable()
			for j, w := range ways() {
				trials = append(trials, &trial{way: w, cell: fmt.Sprintf("c%d-%d", i, j), cluster: c, drainable: drainable})
			}
		}
		t.Run(fmt.Sprint("round ", round+1), func(t *testing.T) { runTrials(t, trials) })
		all = append(all, trials...)
	}
	judgeTrials(t, all, *full)
}

func runTrials(t *testing.T, trials []*trial) {
	s := &testCluster{Cluster: harness.Dedicated(t, harness.WithoutAudit), t: t}
	var refused sync.Map
	s.watched = informers.NewSharedInformerFactory(s.Client, 0)
	_, err := s.watched.Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{UpdateFunc: func(_, object any) {
		if pod := object.(*corev1.Pod); harness.PodCondition(pod, corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable {
			refused.Store(pod.Labels["cell"], true)
		}
	}})
	if err != nil {
		t.Fatal(err)
	}
	s.watched.Start(t.Context().Done())
	t.Cleanup(s.watched.Shutdown)
	s.createTight(trials)

	t.Run("drains", func(t *testing.T) {
		for _, tr := range trials {
			// Two cores cannot start many at once, so a few run side by side: as many as go test's -parallel.
			t.Run(tr.cell, func(t *testing.T) {
				t.Parallel()
				tr.run(t, s.For(t))
			})
		}
	})
	// The scheduler has answered for every pod once none is left that it has neither bound nor refused.
	s.awaitReplicas()
	awaitAll(s, "the scheduler's answers", func() ([]*corev1.Pod, error) { return s.pods(), nil }, func(pod *corev1.Pod) bool {
		_, known := refused.Load(pod.Labels["cell"])
		return pod.Spec.NodeName == "" && !known
	})
	for _, tr := range trials {
		_, tr.pending = refused.Load(tr.cell)
		onTarget := func(pod *corev1.Pod) bool {
			return pod.Labels["cell"] == tr.cell && pod.Spec.NodeName != "" && pod.Spec.NodeName < clustertest.NodeName(tr.cell, tr.cluster.Targets)
		}
		if tr.finished && tr.name != inAnEach && slices.ContainsFunc(s.pods(), onTarget) {
			t.Errorf("%s, %s: exit 0, with a pod still on a target", tr.cell, tr.name)
		}
		tr.finished = tr.finished && !tr.pending
	}
}

func (tr *trial) run(t *testing.T, c *harness.Cluster) {
	targets := "cell=" + tr.cell + ",pool=target"
	if tr.steps == "" {
		_, err := c.TryKubectl("drain", "-l", targets, "--timeout=25s")
		tr.finished = err == nil
		return
	}
	plan := c.Plan(fmt.Sprintf("name: %s\ntaint: retired\nnodes: {selector: %q}\ngates: {soak: 0s}\nsteps:\n  - %s", tr.cell, targets, tr.steps))
	report := c.Check(plan)
	for _, f := range report.Findings {
		room := f.Code == "no-capacity" || f.Code == "stranded"
		tr.blocked, tr.warned = tr.blocked || f.Severity == "blocker", tr.warned || room && f.Severity == "warning"
		if f.Severity == "blocker" && !room {
			t.Errorf("only room is short here, but check says: %s", f.Raw)
		}
		if room {
			tr.output += f.Raw + "\n"
		}
	}
	if !tr.blocked {
		result := c.Run("rollout", plan, "--yes")
		tr.finished, tr.output = result.Code == 0, result.Output()
	}
}

// createTight returns once every pod runs where its cluster put it, under its owner and its budget.
func (s *testCluster) createTight(trials []*trial) {
	var objects []runtime.Object
	for _, tr := range trials {
		objects = append(objects, tr.cluster.Objects(tr.cell)...)
	}
	s.Namespace(home)
	nodes := ofType[*corev1.Node](objects)
	for i, sketched := range nodes {
		nodes[i] = harness.NewNode(sketched.Name)
		nodes[i].Labels, nodes[i].Status.Capacity, nodes[i].Status.Allocatable = sketched.Labels, sketched.Status.Allocatable, sketched.Status.Allocatable
	}
	createAll(s, nodes, s.Client.CoreV1().Nodes().Create)
	awaitAll(s, "nodes to be open", func() ([]*corev1.Node, error) { return pointers(s.Nodes()), nil }, func(node *corev1.Node) bool {
		return !harness.NodeReady(node) || len(node.Spec.Taints) > 0
	})

	pods := ofType[*corev1.Pod](objects)
	each(s, pods, func(ctx context.Context, pod *corev1.Pod) error {
		pod.OwnerReferences = nil // Its ReplicaSet adopts it.
		_, err := s.Client.CoreV1().Pods(home).Create(ctx, pod, metav1.CreateOptions{})
		return err
	})
	s.Eventually("every pod to be seen", func() bool { return len(s.pods()) == len(pods) })
	createAll(s, ofType[*appsv1.ReplicaSet](objects), s.Client.AppsV1().ReplicaSets(home).Create)
	createAll(s, ofType[*policyv1.PodDisruptionBudget](objects), s.Client.PolicyV1().PodDisruptionBudgets(home).Create)
	awaitAll(s, "pods to run under their owners", func() ([]*corev1.Pod, error) { return s.pods(), nil }, func(pod *corev1.Pod) bool {
		return !harness.PodReady(pod) || pod.Labels["app"] != "" && len(pod.OwnerReferences) == 0
	})
	awaitAll(s, "budgets to count their pods", func() ([]*policyv1.PodDisruptionBudget, error) {
		list, err := s.Client.PolicyV1().PodDisruptionBudgets(home).List(s.t.Context(), metav1.ListOptions{})
		return pointers(list.Items), err
	}, func(b *policyv1.PodDisruptionBudget) bool { return b.Status.DisruptionsAllowed != 1 })
}

// awaitReplicas waits until every evicted pod has been made again.
func (s *testCluster) awaitReplicas() {
	awaitAll(s, "ReplicaSets to have their pods", func() ([]*appsv1.ReplicaSet, error) {
		list, err := s.Client.AppsV1().ReplicaSets(home).List(s.t.Context(), metav1.ListOptions{})
		return pointers(list.Items), err
	}, func(set *appsv1.ReplicaSet) bool {
		own := slices.DeleteFunc(s.pods(), func(pod *corev1.Pod) bool {
			return pod.DeletionTimestamp != nil || !strings.HasPrefix(pod.Name, set.Name+"-")
		})
		return len(own) != int(*set.Spec.Replicas)
	})
}

func ofType[T runtime.Object](objects []runtime.Object) (those []T) {
	for _, object := range objects {
		if o, ok := object.(T); ok {
			those = append(those, o)
		}
	}
	return those
}
