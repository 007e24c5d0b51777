package kind_test

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

func TestKubernetesBlamesATaintForAPodThatCouldNeverRun(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1, h.Tainted("retired:NoSchedule"))
	c.Pod("tainted/web", h.NoWait())
	c.Pod("impossible/web", h.NodeSelector("pool=none"), h.NoWait())

	tainted := awaitClusterEvent(t, c, "tainted", "FailedScheduling")
	impossible := awaitClusterEvent(t, c, "impossible", "FailedScheduling")

	for _, event := range []corev1.Event{tainted, impossible} {
		if !strings.Contains(event.Message, "untolerated taint") || strings.Contains(event.Message, "retired") {
			t.Errorf("the event of %s should blame a taint without naming it: %s", event.Namespace, event.Message)
		}
		if event.Count != 0 || !event.LastTimestamp.IsZero() || event.EventTime.IsZero() {
			t.Errorf("the event should have an eventTime, and no count or lastTimestamp: %+v", event)
		}
	}
}

func TestKubernetesFoldsRepeatedRefusalsIntoASeries(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1)
	c.Pod("facts/greedy", h.Requests("cpu=10"), h.On("n1"))
	c.Pod("facts/refused", h.Requests("cpu=10"), h.NoWait())

	c.Eventually("an event with a series", func() bool {
		// Room that comes free has the scheduler try again.
		c.Pod("facts/passing", h.Requests("cpu=1"), h.On("n1"), h.NoWait())
		c.DeletePod("facts/passing")
		return slices.ContainsFunc(clusterEvents(t, c, "facts", "FailedScheduling"), func(e corev1.Event) bool {
			return e.Count == 0 && e.Series != nil && e.Series.LastObservedTime.After(e.EventTime.Time)
		})
	})
}

func TestKubernetesCallsAPodOnABrokenNodeScheduled(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1)
	c.Pod("facts/stuck", h.ReadyOnlyOn(), h.NoWait())

	c.Eventually("the pod to be bound", func() bool { return len(c.PodsOn("n1")) == 1 })
	pod := c.PodsOn("n1")[0]
	h.Equal(t, "phase", pod.Status.Phase, corev1.PodPending)
	h.Equal(t, "PodScheduled", h.PodCondition(&pod, corev1.PodScheduled).Status, corev1.ConditionTrue)
}

func TestKubernetesRestartsADaemonSetOffATaintedNodeAndReportsSuccess(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	c.DaemonSet("facts/agent")
	c.EditNode("n1", h.Tainted("retired:NoSchedule"))

	// The controller watches nodes and DaemonSets apart, so it may meet a restart before the taint.
	c.Eventually("a restart to leave n1 without the pod", func() bool {
		c.Kubectl("set", "env", "--namespace=facts", "daemonset/agent", "RESTART="+rand.Text())
		c.AwaitKubectl("rollout", "status", "--namespace=facts", "daemonset/agent")
		return slices.Equal(c.ReadyOn("facts/agent"), []string{"n2"})
	})
}

func TestKubernetesShowsNoHarmFromATaintUntilAPodIsCreated(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1, h.Tainted("soft:PreferNoSchedule"))
	c.AddNodes(1, h.Tainted("elsewhere:NoSchedule"))
	c.Deployment("facts/web", 1)
	c.DaemonSet("facts/agent", h.Tolerates("elsewhere"))

	seen := c.Observe()
	c.EditNode("n1", h.Tainted("hard:NoSchedule"))
	c.Pod("facts/late", h.NoWait())
	c.AwaitUnschedulable("facts/late")
	h.Equal(t, "pods that NoSchedule moved", seen.Departures(), nil)

	for _, pod := range c.PodsOn("n1") {
		c.DeletePod("facts/" + pod.Name)
	}
	c.AwaitUnschedulable("facts/web")
	c.Eventually("the DaemonSet to give n1 up", func() bool {
		agent, err := c.Client.AppsV1().DaemonSets("facts").Get(t.Context(), "agent", metav1.GetOptions{})
		return err == nil && agent.Status.DesiredNumberScheduled == 1 && agent.Status.NumberMisscheduled == 0
	})
	h.Equal(t, "nodes of the DaemonSet", c.ReadyOn("facts/agent"), []string{"n2"})
}

func TestKubernetesCountsTaintedNodesTowardSkewUnlessTold(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1, h.Tainted("retired:NoSchedule"))
	c.AddNodes(1)
	spread := func(app string, policy *corev1.NodeInclusionPolicy) h.Option {
		return h.Spec(func(s *corev1.PodSpec) {
			s.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
				MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.DoNotSchedule, NodeTaintsPolicy: policy,
				LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}},
			}}
		})
	}

	c.Deployment("facts/honours", 2, spread("honours", new(corev1.NodeInclusionPolicyHonor)))
	c.Deployment("facts/ignores", 2, spread("ignores", nil), h.NoWait())

	refused := c.AwaitUnschedulable("facts/ignores")
	if why := h.PodCondition(&refused, corev1.PodScheduled).Message; !strings.Contains(why, "topology spread") {
		t.Errorf("the pod was refused for another reason: %s", why)
	}
}

func TestKubernetesReportsARefusedReplacementOnlyOnItsOwner(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1)
	c.Deployment("quota/web", 1)
	fillQuota(t, c, "quota", 0)

	c.DeletePod("quota/" + c.Pods("quota/web")[0].Name)

	h.Equal(t, "subject of FailedCreate", awaitClusterEvent(t, c, "quota", "FailedCreate").InvolvedObject.Kind, "ReplicaSet")
	h.Equal(t, "pods", len(c.Pods("quota/web")), 0)
}

// fillQuota limits a namespace to so many pods, and waits until admission holds to that.
func fillQuota(t *testing.T, c *h.Cluster, namespace string, pods int) {
	t.Helper()
	c.Apply(fmt.Sprintf(`
		apiVersion: v1
		kind: ResourceQuota
		metadata: {name: pods, namespace: %s}
		spec: {hard: {pods: "%d"}}`, namespace, pods))
	probe := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "probe"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "none"}}}}
	c.Eventually("the quota to refuse a pod", func() bool {
		_, err := c.Client.CoreV1().Pods(namespace).Create(t.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota")
	})
}

func clusterEvents(t *testing.T, c *h.Cluster, namespace, reason string) []corev1.Event {
	t.Helper()
	list, err := c.Client.CoreV1().Events(namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "reason=" + reason})
	if err != nil {
		t.Fatal(err)
	}
	return list.Items
}

func awaitClusterEvent(t *testing.T, c *h.Cluster, namespace, reason string) corev1.Event {
	t.Helper()
	var events []corev1.Event
	c.Eventually("an event with the reason "+reason, func() bool {
		events = clusterEvents(t, c, namespace, reason)
		return len(events) > 0
	})
	return events[0]
}
