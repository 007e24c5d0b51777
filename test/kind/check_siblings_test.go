package kind_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestCheckFindsReplicasThatCannotLeaveOneAtATime(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.Deployment("shop/web", 2, h.On("n1"), h.PodLabels("group=web"), h.Spec(func(spec *corev1.PodSpec) {
		spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
			{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"group": "web"}}},
		}}}
	}))

	fitCheck(t, c, "last-replica shop/web", "stranded shop/web")

	restartOnTaintedNode(c)
	c.DeletePod("shop/" + c.Pods("shop/web")[0].Name)
	expectSchedulerRefuses(t, c, "shop/web", "pod affinity")
}

func TestCheckFindsAPodThatItsStatefulSetWouldNotMakeAgain(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.StatefulSet("shop/db", 3, h.On("n1"), h.ReadyOnlyOn("n1"))
	restartOnTaintedNode(c)
	c.DeletePod("shop/db-0")
	c.Eventually("db-0 to be stuck on n2", func() bool { return len(c.PodsOn("n2")) == 1 })

	// A pod counts as stuck once it is older than the gates' timeout.
	plan := c.Plan(`
		name: reserve
		taint: dedicated=batch
		nodes: {names: [n1]}
		gates: {soak: 0s, timeout: 1s, pendingGrace: 1s}
		steps: [drain]`)
	c.Eventually("the check to block", func() bool { return slices.Contains(c.Check(plan).Codes("blocker"), "stranded shop/db") })
	c.Check(plan).Expect("blocker", "stranded", "shop/db").Mentions("not Ready: db-0")

	// The controller writes the status after it has made what pods it will.
	c.DeletePod("shop/db-2")
	c.Eventually("the StatefulSet to settle for two pods", func() bool {
		set, err := c.Client.AppsV1().StatefulSets("shop").Get(t.Context(), "db", metav1.GetOptions{})
		return err == nil && set.Status.Replicas == 2
	})
	h.Equal(t, "the number of pods", len(c.Pods("shop/db")), 2)
}
