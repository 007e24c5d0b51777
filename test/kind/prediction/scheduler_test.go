package prediction_test

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/taintctl/taintctl/test/kind/harness"
)

// sentinel is a node that belongs to no scenario.
const sentinel = "sentinel"

// outcome is what the scheduler did with a workload's replacements.
type outcome struct {
	pending   int
	preempted bool
	// message is the scheduler's, about a Pending pod.
	message string
}

// recreate taints the targets, deletes the workloads' pods there, and lets
// the scheduler place the replacements, in a seeded random order.
func (s *testCluster) recreate(seed uint64) map[*workload]outcome {
	targets := gather(s, func(c *scenario) []*corev1.Node { return c.targets })
	each(s, targets, func(ctx context.Context, node *corev1.Node) error {
		patch := `{"spec":{"taints":[{"key":"dedicated","value":"batch","effect":"NoSchedule"}]}}`
		_, err := s.Client.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
		return err
	})

	pods, before := s.Client.CoreV1().Pods(home), map[types.UID]bool{}
	var displaced []*corev1.Pod
	for _, pod := range s.pods() {
		before[pod.UID] = true
		if pod.Labels["app"] != "" && slices.ContainsFunc(targets, func(node *corev1.Node) bool { return node.Name == pod.Spec.NodeName }) {
			displaced = append(displaced, pod)
		}
	}
	each(s, displaced, func(ctx context.Context, pod *corev1.Pod) error {
		return pods.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))
	})
	replacements := func() []*corev1.Pod {
		return slices.DeleteFunc(s.pods(), func(pod *corev1.Pod) bool { return before[pod.UID] || pod.Labels["app"] == "" })
	}
	var queue []*corev1.Pod
	s.Eventually("a replacement for each pod", func() bool {
		queue = replacements()
		return len(queue) == len(displaced)
	})
	s.awaitScheduler()

	slices.SortFunc(queue, func(a, b *corev1.Pod) int { return cmp.Compare(a.Labels["app"], b.Labels["app"]) })
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(queue), func(i, j int) { queue[i], queue[j] = queue[j], queue[i] })
	each(s, queue, func(ctx context.Context, pod *corev1.Pod) error {
		_, err := pods.Patch(ctx, pod.Name, types.MergePatchType, []byte(`{"spec":{"schedulingGates":null}}`), metav1.PatchOptions{})
		return err
	})
	// A refusal is final, because no pod that is bound later makes a place for another.
	awaitAll(s, "the scheduler's answers", func() ([]*corev1.Pod, error) { return replacements(), nil }, func(pod *corev1.Pod) bool {
		refused := harness.PodCondition(pod, corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable
		return pod.Spec.NodeName == "" && (!refused || pod.Status.NominatedNodeName != "")
	})
	return s.outcomes()
}

// awaitScheduler returns once the scheduler has seen every change so far. Its watches deliver in
// order, so it is enough that it binds the newest pod on the strength of the newest node label.
func (s *testCluster) awaitScheduler() {
	s.EditNode(sentinel, func(node *corev1.Node) { node.Labels["seen"] = "all" })
	s.Pod(home+"/probe", harness.NodeSelector("seen=all"))
}

func (s *testCluster) outcomes() map[*workload]outcome {
	byWorkload, present := map[string][]*corev1.Pod{}, map[string]bool{}
	for _, pod := range s.pods() {
		byWorkload[pod.Labels["app"]] = append(byWorkload[pod.Labels["app"]], pod)
		present[pod.Name] = pod.DeletionTimestamp == nil
	}
	outcomes := map[*workload]outcome{}
	for _, w := range s.workloads {
		if got, want := len(byWorkload[w.name]), int(*w.replicas()); got != want {
			s.t.Fatalf("%s has %d pods, want %d", w.name, got, want)
		}
		f := outcome{preempted: slices.ContainsFunc(w.victims, func(name string) bool { return !present[name] })}
		for _, pod := range byWorkload[w.name] {
			if pod.Spec.NodeName == "" {
				f.pending++
				f.message = harness.PodCondition(pod, corev1.PodScheduled).Message
			}
		}
		outcomes[w] = f
	}
	return outcomes
}
