package kind_test

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/taintctl/taintctl/test/kind/harness"
)

const keptForData = "\nintended: [data/*]\nsteps: [taint: {effect: NoSchedule}]"

func TestFixPolicyAndAuditAgreeOnADaemonSet(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	c.Namespace("ops")
	c.File("deploy/agent.yaml", "{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent, namespace: ops}, spec: {selector: {matchLabels: {app: agent}}, "+
		"template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: app, image: app}]}}}}")
	apply := func(components string) {
		c.File("deploy/kustomization.yaml", "resources: [agent.yaml]\n"+components)
		c.Kubectl("apply", "-k", c.Path("deploy"))
		c.AwaitKubectl("rollout", "status", "-n", "ops", "daemonset/agent")
	}
	apply("")
	c.Run("fix", reservePool(c.CLI, keptForData), "--out", "deploy/reserve").ExpectExit(0).ExpectOutput("it gets no toleration", "nothing to write")

	plan := reservePool(c.CLI, keptForData+"\nexceptions: [ops/agent]")
	c.Run("fix", plan, "--out", "deploy/reserve").ExpectExit(0).ExpectOutput("DaemonSet ops/agent gets the toleration")
	denyBy(t, c, plan)
	// The rollout ends only if admission takes the new template, and then each new pod.
	apply("components: [reserve]")
	c.Run("rollout", plan, "--yes").ExpectExit(0)
	c.Run("policy", plan, "--check").ExpectExit(0)
	c.Run("audit", "--fail-on", "warning").ExpectExit(0)

	_, err := c.Client.AppsV1().DaemonSets("shop").Create(t.Context(), &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Name: "agent"},
		Spec:       agentSpec(t, c),
	}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	h.Equal(t, "refusal of a tenant's copy of the DaemonSet", refused(t, err), true)
}

func agentSpec(t *testing.T, c *h.Cluster) appsv1.DaemonSetSpec {
	t.Helper()
	agent, err := c.Client.AppsV1().DaemonSets("ops").Get(t.Context(), "agent", metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return agent.Spec
}

func TestPolicyCheckListsAnAgentThatIsMadeWithNodeName(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	c.Namespace("storage")
	owners := []metav1.OwnerReference{c.CustomResource("Engine", "storage/engine")}
	c.Pod("storage/engine-n1", h.On("n1"), h.Edit(func(pod *corev1.Pod) { pod.OwnerReferences = owners }))
	nextIsRefused := func() bool {
		_, err := c.Client.CoreV1().Pods("storage").Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "next-n1", OwnerReferences: owners},
			Spec:       corev1.PodSpec{NodeName: "n1", Containers: []corev1.Container{{Name: "app", Image: "app"}}},
		}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return refused(t, err)
	}

	plan := reservePool(c.CLI, keptForData)
	c.Run("policy", plan, "--check").ExpectExit(3).ExpectOutput("makes a pod with the nodeName n1", "- storage/engine")
	denyBy(t, c, plan)
	h.Equal(t, "refusal of its next pod", nextIsRefused(), true)

	plan = reservePool(c.CLI, keptForData+"\nexceptions: [storage/engine]")
	c.Run("policy", plan, "--check").ExpectExit(0)
	denyBy(t, c, plan)
	c.Eventually("its next pod to be admitted", func() bool { return !nextIsRefused() })
}

func TestFixKnowsAHelmReleaseByTheWorkloadsOwnMetadata(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	c.Deployment("data/etl", 1)
	c.Kubectl("label", "deployment", "-n", "data", "etl", "app.kubernetes.io/managed-by=Helm")
	c.Kubectl("annotate", "deployment", "-n", "data", "etl", "meta.helm.sh/release-name=nightly")
	c.Run("fix", reservePool(c.CLI, keptForData), "--out", "deploy/reserve").ExpectExit(0).
		ExpectOutput("Helm values for Deployment data/etl, of the release nightly", "nodeSelector: {pool: batch}")
}

func TestPolicyCheckDoesNotPassWhatItMayNotRead(t *testing.T) {
	t.Parallel()
	c := h.New(t)
	poolOfOne(c)
	plan := reservePool(c.CLI, keptForData)
	c.Run("policy", plan, "--check").ExpectExit(0)

	limited := underRoles(t, c, strings.ReplaceAll(printedRoles(c.CLI, plan), "cronjobs", "nothing"))
	limited.Run("policy", plan, "--check").ExpectExit(3).ExpectOutput("could not be read", "cronjobs")
}
