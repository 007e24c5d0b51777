package kind_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

// evictionReply asks once, and returns the reply as "429 DisruptionBudget" or "201".
func evictionReply(t *testing.T, c *h.Cluster, pod corev1.Pod, options metav1.DeleteOptions) string {
	t.Helper()
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, DeleteOptions: &options}
	err := c.Client.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).
		SubResource("eviction").MaxRetries(0).Body(eviction).Do(t.Context()).Error()
	if err == nil {
		return "201"
	}
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		t.Fatal(err)
	}
	reply := []string{fmt.Sprint(refusal.Status().Code)}
	if details := refusal.Status().Details; details != nil {
		for _, cause := range details.Causes {
			reply = append(reply, string(cause.Type))
		}
		if details.RetryAfterSeconds > 0 {
			reply = append(reply, fmt.Sprintf("Retry-After=%d", details.RetryAfterSeconds))
		}
	}
	return strings.Join(reply, " ")
}

func TestKubernetesRepliesToEvictions(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	plain, dryRun := metav1.DeleteOptions{}, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}
	first := func(workload string) corev1.Pod { return c.Pods(workload)[0] }

	c.Deployment("facts/exhausted", 1)
	c.PDB("facts/exhausted", h.MinAvailable("1"))
	h.Equal(t, "budget exhausted", evictionReply(t, c, first("facts/exhausted"), plain), "429 DisruptionBudget")

	c.Deployment("facts/twice", 2)
	c.Deployment("facts/pending", 1, h.ReadyOnlyOn(), h.NoWait())
	c.Eventually("the pod that stays Pending", func() bool { return len(c.Pods("facts/pending")) == 1 })
	for _, name := range []string{"twice", "pending"} {
		c.PDB("facts/"+name, h.MaxUnavailable("1"))
		c.PDB("facts/"+name+"-again", h.MaxUnavailable("1"), h.Covering(name))
	}
	h.Equal(t, "two budgets", evictionReply(t, c, first("facts/twice"), plain), "500")
	h.Equal(t, "a Pending pod under two budgets", evictionReply(t, c, first("facts/pending"), plain), "201")

	c.Deployment("facts/web", 2)
	c.PDB("facts/web", h.MaxUnavailable("1"))
	pods := c.Pods("facts/web")
	for _, pod := range pods {
		h.Equal(t, "a dry run", evictionReply(t, c, pod, dryRun), "201")
	}
	wrongUID := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(types.UID("another"))}}
	h.Equal(t, "the wrong UID", evictionReply(t, c, pods[0], wrongUID), "409")
	h.Equal(t, "another pod, after the wrong UID used up the budget", evictionReply(t, c, pods[1], plain), "429 DisruptionBudget")

	// The finalizer keeps the pod, and so its namespace, from going.
	c.Pod("closing/web", h.Edit(func(p *corev1.Pod) { p.Finalizers = []string{"example.com/keep"} }))
	if err := c.Client.CoreV1().Namespaces().Delete(t.Context(), "closing", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	c.Eventually("a terminating namespace to refuse evictions", func() bool {
		return evictionReply(t, c, first("closing/web"), dryRun) == "403 NamespaceTerminating"
	})
}

func TestKubernetesAsksForPatienceUntilABudgetIsObserved(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1)
	c.Deployment("facts/web", 1)
	c.PDB("facts/web", h.MinAvailable("1"))
	pod, needed := c.Pods("facts/web")[0], 1

	// The controller catches up with an edit in milliseconds, so it may take several to get in between.
	c.Eventually("a reply from before the controller has seen an edit", func() bool {
		needed++
		edit := fmt.Appendf(nil, `{"spec":{"minAvailable":%d}}`, needed)
		if _, err := c.Client.PolicyV1().PodDisruptionBudgets("facts").Patch(t.Context(), "web", types.MergePatchType, edit, metav1.PatchOptions{}); err != nil {
			t.Fatal(err)
		}
		return evictionReply(t, c, pod, metav1.DeleteOptions{}) == "429 DisruptionBudget Retry-After=10"
	})
}

func TestKubernetesCountsAnEvictionAgainstAJobsRetries(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1)
	noRetries := h.Edit(func(j *batchv1.Job) { j.Spec.BackoffLimit = new(int32(0)) })
	c.Job("facts/counts", noRetries)
	c.Job("facts/ignores", noRetries, h.Edit(func(j *batchv1.Job) {
		j.Spec.PodFailurePolicy = &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
			Action:          batchv1.PodFailurePolicyActionIgnore,
			OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue}},
		}}}
	}))

	for _, pod := range c.PodsOn("n1") {
		h.Equal(t, "reply", evictionReply(t, c, pod, metav1.DeleteOptions{}), "201")
	}

	c.AwaitKubectl("wait", "--namespace=facts", "job/counts", "--for=condition=Failed")
	c.AwaitReady("facts/ignores", 1)
}

func TestKubernetesRepliesToTheEvictionOfAnUnreadyPod(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(2)
	alwaysAllow := func(b *policyv1.PodDisruptionBudget) { b.Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow) }
	cases := map[string]struct {
		budget []h.BudgetOption
		reply  string
	}{
		"met":          {[]h.BudgetOption{h.MinAvailable("1")}, "201"},
		"unmet":        {[]h.BudgetOption{h.MinAvailable("2")}, "429 DisruptionBudget"},
		"always-allow": {[]h.BudgetOption{h.MinAvailable("2"), alwaysAllow}, "201"},
	}
	for name := range cases {
		c.StatefulSet("facts/"+name, 2, h.On("n1", "n2"))
	}
	c.KillKubelet("n1")

	for name, test := range cases {
		c.PDB("facts/"+name, test.budget...)
		h.Equal(t, "allowed disruptions of "+name, c.Budget("facts/"+name).Status.DisruptionsAllowed, 0)
		h.Equal(t, "reply for "+name, evictionReply(t, c, c.Pods("facts/" + name)[0], metav1.DeleteOptions{}), test.reply)
	}
}

func TestKubernetesPutsAPodThatToleratesEverythingBackOnACordonedNode(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	c.AddNodes(1)
	c.Deployment("facts/cache", 1, h.Tolerates(""))
	c.EditNode("n1", h.Cordoned())
	evicted := c.Pods("facts/cache")[0]

	h.Equal(t, "reply", evictionReply(t, c, evicted, metav1.DeleteOptions{}), "201")

	c.Eventually("a replacement to run on n1", func() bool {
		pods := c.PodsOn("n1")
		return len(pods) == 1 && pods[0].UID != evicted.UID && h.PodReady(&pods[0])
	})
}
